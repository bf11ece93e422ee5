"""What every worker does every few seconds: say that it lives, and pick up whatever was dropped."""

import logging
import secrets
import socket
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache, partial

from django.db import close_old_connections
from django.utils import timezone

from annotation.actions.absences import settle_vanished
from annotation.actions.flagging import review_due_flags
from annotation.actions.generation import wake
from annotation.actions.launches import continue_launches
from annotation.actions.leases import expire_overdue
from annotation.actions.locking import locked, turn_to_write
from annotation.actions.looks import wake_for_looks
from annotation.actions.scrubbing import scrub_database
from annotation.actions.snapshots import wake_for_snapshots
from annotation.actions.storage import clear_leftovers
from annotation.jobs import due_jobs, recover_lost_jobs
from annotation.models import Assignment, Bot, Worker
from annotation.models.campaigns import DEFAULT_QUEUE
from annotation.recruiting.prolific.polling import poll_studies
from annotation.warming import keep_warm

INTERVAL_SECONDS = 2

Chore = Callable[[], object]

logger = logging.getLogger(__name__)


@cache
def worker_name() -> str:
    return f"{socket.gethostname()}-{secrets.token_hex(3)}"


@contextmanager
def keeping_up(queue: str) -> Iterator[None]:
    stopped = threading.Event()
    _report_alive(queue)
    for chores in rounds_of_chores(queue):
        threading.Thread(target=_repeat, args=(chores, stopped), daemon=True).start()
    try:
        yield
    finally:
        stopped.set()
        Worker.objects.filter(name=worker_name()).delete()


def rounds_of_chores(queue: str) -> list[list[Chore]]:
    """Each round has a thread, so that a slow one holds up neither the sweep nor the sign of life."""
    sweep: list[Chore] = [
        recover_lost_jobs,
        partial(wake_for_due_jobs, queue),
        partial(keep_warm, queue, worker_name()),
        expire_leases,
        settle_vanished,
        wake_for_snapshots,
        wake_for_looks,
    ]
    rounds: list[list[Chore]] = [[partial(_report_alive, queue)], sweep, [continue_launches], [poll_studies]]
    return (
        [*rounds, [review_due_flags, clear_leftovers, scrub_database]] if queue == DEFAULT_QUEUE else rounds
    )


def _repeat(chores: list[Chore], stopped: threading.Event) -> None:
    while not stopped.is_set():
        for chore in chores:
            try:
                chore()
            except Exception:
                logger.exception("Upkeep failed, and will be tried again")
            close_old_connections()
        stopped.wait(INTERVAL_SECONDS)


def _report_alive(queue: str) -> None:
    with turn_to_write():
        now = timezone.now()
        if not Worker.objects.alive().filter(name=worker_name()).update(seen_at=now):
            Worker.objects.update_or_create(
                {"queue": queue, "seen_at": now, "since": now}, name=worker_name()
            )


def wake_for_due_jobs(queue: str) -> None:
    for bot_id, kind in due_jobs().filter(bot__queue=queue).values_list("bot", "kind").distinct():
        wake(Bot(pk=bot_id, queue=queue), kind)


def expire_leases() -> None:
    overdue = Assignment.objects.filter(ended_at=None, expires_at__lt=timezone.now())
    for campaign_id in set(overdue.values_list("rater__campaign", flat=True)):
        with locked(pk=campaign_id) as campaign:
            expire_overdue(campaign)
