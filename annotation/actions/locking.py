"""One writer at a time for each campaign, which keeps every cap exact."""

import fcntl
import os
import threading
from collections.abc import Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext
from typing import Any

from django.conf import settings
from django.db import connection, transaction

from annotation import rows
from annotation.models import Campaign

_threads_turn = threading.RLock()


@contextmanager
def locked(**lookup: Any) -> Iterator[Campaign]:
    """Open a transaction that holds the campaign, and give the campaign as it now stands."""
    with _turn_to_write(), transaction.atomic():
        if not (campaign := rows.find(Campaign, lock=True, **lookup)):
            raise Campaign.DoesNotExist
        yield campaign


def alone_in_process() -> AbstractContextManager[Any]:
    """On SQLite, keep this process's other writers waiting, so that they take no time from this one."""
    return _threads_turn if connection.vendor == "sqlite" else nullcontext()


@contextmanager
def _turn_to_write() -> Iterator[None]:
    """SQLite makes rival writers sleep and try again. Those that queue here take turns at once."""
    with ExitStack() as stack:
        if connection.vendor == "sqlite" and not connection.in_atomic_block:
            stack.enter_context(_threads_turn)
            home = os.open(settings.HOME, os.O_RDONLY)
            stack.callback(os.close, home)
            fcntl.flock(home, fcntl.LOCK_EX)
        yield
