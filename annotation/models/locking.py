"""One writer at a time for each campaign, which keeps every cap exact.

On SQLite it is one writer for the whole site, so whatever is slow happens before the lock or after it.
"""

import fcntl
import os
import sys
import threading
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager, suppress
from itertools import islice
from typing import Any, TypeVar

from django.conf import settings
from django.db import connection, transaction
from django.db.models import Model, QuerySet

from annotation.models import Campaign, rows

Row = TypeVar("Row")

ROWS_PER_HOLD = 500
SECONDS_BETWEEN_PROBES, LONGEST_GIVING_WAY = 0.002, 0.25
SHORT_SWITCH_SECONDS = 0.0003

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
    left, is_first = iter(many), True
    while batch := list(islice(left, ROWS_PER_HOLD)):
        if not is_first and connection.vendor == "sqlite" and _this_thread.deferred is None:
            _give_way()
        yield batch
        is_first = False


def _give_way() -> None:
    """A file's lock keeps no order among those who wait. So we join them only once they have gone."""
    deadline = time.monotonic() + LONGEST_GIVING_WAY
    with _home() as home:
        while time.monotonic() < deadline:
            time.sleep(SECONDS_BETWEEN_PROBES)
            with suppress(BlockingIOError):
                fcntl.flock(home, fcntl.LOCK_EX | fcntl.LOCK_NB)
                return


@contextmanager
def sharing_the_interpreter() -> Iterator[None]:
    """For long computing: another thread waits for the GIL after each query, with the lock held."""
    usual = sys.getswitchinterval()
    sys.setswitchinterval(SHORT_SWITCH_SECONDS)
    try:
        yield
    finally:
        sys.setswitchinterval(usual)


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
            fcntl.flock(stack.enter_context(_home()), fcntl.LOCK_EX)
        yield


@contextmanager
def _home() -> Iterator[int]:
    descriptor = os.open(settings.HOME, os.O_RDONLY)
    try:
        yield descriptor
    finally:
        os.close(descriptor)


def _do_deferred() -> None:
    actions, _this_thread.deferred = _this_thread.deferred or [], None
    for action in actions:
        action()


def create_rows(campaign: Campaign, unsaved: Iterable[Model]) -> None:
    """Store rows of one model, but for any that has been stored meanwhile."""
    for batch in in_batches(unsaved):
        with locked(pk=campaign.pk):
            rows.insert_new(batch)


def delete_rows(campaign: Campaign, doomed: QuerySet[Any]) -> None:
    for ids in in_batches(doomed.values_list("pk", flat=True)):
        with locked(pk=campaign.pk):
            doomed.model.objects.filter(pk__in=ids).delete()
