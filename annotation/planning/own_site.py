"""Making this process, and those that it starts, into a site that shares nothing with the user's real one.

Models can be imported only afterwards.
"""

import os
import socket
import tempfile
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

import django
from django.conf import settings
from django.db import connections

from annotation.schema import migrate
from annotation.workers.processes import Child, interrupt_on_signals, running
from botrunner.errors import InputError

HOST = "127.0.0.1"
SECONDS_TO_START = 120
# How the names begin of the variables that lead to a real site's data, queue or money.
REAL_SITE_VARIABLES = ("DATABASE_URL", "CELERY_", "PROLIFIC_", "EVALSITE_SECRET_KEY", "EVALSITE_PROXIES")


def free_port(wanted: int = 0) -> int:
    """Return the port that is wanted or, if it is in use, another."""
    with suppress(OSError, OverflowError), socket.create_server((HOST, wanted)) as trial:
        return trial.getsockname()[1]
    with socket.create_server((HOST, 0)) as trial:
        return trial.getsockname()[1]


def become_site(home: Path, port: int) -> None:
    if settings.configured:
        raise InputError("A site's settings are loaded already. Run this with the `evalsite` command.")
    for name in [name for name in os.environ if name.startswith(REAL_SITE_VARIABLES)]:
        del os.environ[name]
    os.environ.update(
        DJANGO_SETTINGS_MODULE="evalsite.settings",
        EVALSITE_HOME=str(home),
        EVALSITE_URL=f"http://{HOST}:{port}",
        EVALSITE_PROLIFIC_URL="",
    )
    os.environ.setdefault("EVALSITE_LOG_LEVEL", "warning")
    # So that being ended clears up as Ctrl-C does.
    interrupt_on_signals()
    django.setup()
    migrate()


@contextmanager
def throwaway_site(port: int = 0) -> Iterator[None]:
    with tempfile.TemporaryDirectory(prefix="evalsite-throwaway-") as home:
        become_site(Path(home), port)
        try:
            yield
        finally:
            connections.close_all()


@contextmanager
def serving(port: int) -> Iterator[Sequence[Child]]:
    """Run the web server and a worker, and wait until both are up."""
    from annotation.models import Worker

    Worker.objects.all().delete()
    with running("web", HOST, str(port), "1") as web, running("worker") as worker:
        deadline = time.monotonic() + SECONDS_TO_START
        while not (_is_listening(port) and Worker.objects.exists()):
            if time.monotonic() > deadline or any(
                child.process.poll() is not None for child in (web, worker)
            ):
                raise InputError("The web server or the worker did not start. Their messages are above.")
            time.sleep(0.1)
        yield web, worker


def _is_listening(port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex((HOST, port)) == 0
