"""Writing a backup while the site runs."""

import base64
import gzip
import json
import os
import tempfile
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

from django.db import connection, transaction
from django.utils import timezone

from annotation.operations.backups.layout import FORMAT, Header, kept, models_at
from annotation.schema import known_history
from botrunner.errors import InputError

ROWS_AT_ONCE = 500


def save_backup(path: Path) -> Counter[str]:
    """Write the site as it stood at one moment, and return the number of rows of each table."""
    loader = known_history().loader
    if not (migrations := sorted(loader.applied_migrations)):
        raise InputError("This site has never been used. Are EVALSITE_HOME and DATABASE_URL right?")
    header = Header(
        format=FORMAT, made_at=timezone.now().isoformat(timespec="seconds"), migrations=migrations
    )
    counts: Counter[str] = Counter()
    with _whole_or_absent(path) as raw, gzip.open(raw, "wt", 4, "ascii") as file, _one_moment():
        _write(file, header.model_dump())
        for label, model in kept(models_at(loader, migrations)).items():
            columns = [field.attname for field in model._meta.concrete_fields]
            _write(file, {"table": label, "columns": columns})
            for row in model._base_manager.order_by("pk").values_list(*columns).iterator(ROWS_AT_ONCE):
                _write(file, row)
                counts[label] += 1
    return counts


def _write(file: IO[str], line: object) -> None:
    file.write(json.dumps(line, default=_as_text) + "\n")


def _as_text(value: Any) -> str:
    """In the form that a field's `to_python` reads. Django's own encoder would cut off microseconds."""
    return base64.b64encode(value).decode() if isinstance(value, bytes | memoryview) else str(value)


@contextmanager
def _one_moment() -> Iterator[None]:
    """Read every table from one snapshot, without holding up any writer."""
    if connection.vendor == "sqlite":
        # `atomic` would take the write lock.
        with connection.cursor() as cursor:
            cursor.execute("BEGIN DEFERRED")
            try:
                yield
            finally:
                cursor.execute("ROLLBACK")
    else:
        with transaction.atomic(), connection.cursor() as cursor:
            cursor.execute("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ READ ONLY")
            yield


@contextmanager
def _whole_or_absent(path: Path) -> Iterator[IO[bytes]]:
    """Give a file that only its owner can read, and that takes the path once it is all on the disk."""
    path.parent.mkdir(parents=True, exist_ok=True)
    descriptor, draft = tempfile.mkstemp(dir=path.parent, prefix=f".{path.name}.")
    try:
        with os.fdopen(descriptor, "wb") as file:
            yield file
            file.flush()
            os.fsync(descriptor)
        Path(draft).replace(path)
    finally:
        Path(draft).unlink(missing_ok=True)
