"""Opening the database from a command."""

from collections.abc import Iterator
from contextlib import contextmanager

from django.conf import settings
from django.core.management import call_command
from django.db import OperationalError, connection
from django.db.migrations.executor import MigrationExecutor
from filelock import FileLock

from botrunner.errors import InputError


def migrate() -> None:
    """Apply any migrations that are due, one process at a time."""
    with FileLock(settings.HOME / "migrate.lock"):
        executor = MigrationExecutor(connection)
        if executor.migration_plan(executor.loader.graph.leaf_nodes()):
            call_command("migrate", verbosity=0)


@contextmanager
def database_errors_explained() -> Iterator[None]:
    try:
        yield
    except OperationalError as error:
        raise InputError(
            f"The database failed: {error}\nCheck that it is running and has disk space, and DATABASE_URL if set."
        ) from None
