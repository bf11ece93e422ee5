"""One writer at a time for each campaign, which keeps every cap exact.

On SQLite it is one writer for the whole site, so whatever is slow happens before the lock or after it.
"""

import fcntl
import os
import threading
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager
from itertools import islice
from typing import Any, TypeVar

from django.conf import settings
from django.db import connection, transaction

from annotation import rows
from annotation.models import Campaign

Row = TypeVar("Row")

ROWS_PER_HOLD = 500
SECONDS_BETWEEN_HOLDS = 0.003

_threads_turn = threading.RLock()


class _Thread(threading.local):
    deferred: list[Callable[[], object]] | None = None  # None while it holds nothing


_this_thread = _Thread()


@contextmanager
def locked(**lookup: Any) -> Iterator[Campaign]:
    """Open a transaction that holds the campaign, and give the campaign as it now stands."""
    with turn_to_write(), transaction.atomic():
        if not (campaign := rows.find(Campaign, lock=True, **lookup)):
            raise Campaign.DoesNotExist
        yield campaign


def when_unlocked(action: Callable[[], object]) -> None:
    """Do this as soon as the thread keeps nobody waiting."""
    if _this_thread.deferred is None:
        action()
    else:
        _this_thread.deferred.append(action)


def in_batches(many: Iterable[Row]) -> Iterator[list[Row]]:
    """Give as many rows at a time as one hold of the lock may write, and let others write in between."""
    left = iter(many)
    while batch := list(islice(left, ROWS_PER_HOLD)):
        yield batch
        if len(batch) == ROWS_PER_HOLD and _this_thread.deferred is None:
            time.sleep(SECONDS_BETWEEN_HOLDS)


def alone_in_process() -> AbstractContextManager[None]:
    """On SQLite, keep this process's other writers waiting, so that they take no time from this one."""
    return _holding(among_threads=connection.vendor == "sqlite", among_processes=False)


def turn_to_write() -> AbstractContextManager[None]:
    """SQLite makes rival writers sleep and try again. Those that queue here take turns at once."""
    must_queue = connection.vendor == "sqlite" and not connection.in_atomic_block
    return _holding(among_threads=must_queue, among_processes=must_queue)


@contextmanager
def _holding(*, among_threads: bool, among_processes: bool) -> Iterator[None]:
    with ExitStack() as stack:
        if _this_thread.deferred is None:
            _this_thread.deferred = []
            stack.callback(_do_deferred)
        if among_threads:
            stack.enter_context(_threads_turn)
        if among_processes:
            home = os.open(settings.HOME, os.O_RDONLY)
            stack.callback(os.close, home)
            fcntl.flock(home, fcntl.LOCK_EX)
        yield


def _do_deferred() -> None:
    actions, _this_thread.deferred = _this_thread.deferred or [], None
    for action in actions:
        action()
