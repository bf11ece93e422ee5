"""What every worker does every few seconds: say that it lives, and pick up whatever was dropped."""

import logging
import secrets
import socket
import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import cache

from django.db import close_old_connections
from django.utils import timezone

from annotation.models import Bot, Campaign, Worker
from annotation.models.locking import locked, turn_to_write
from annotation.workers.jobs import due_jobs
from annotation.workers.messages import wake
from botrunner.errors import InputError

INTERVAL_SECONDS = 2

Chore = Callable[[], object]

logger = logging.getLogger(__name__)


@cache
def worker_name() -> str:
    return f"{socket.gethostname()}-{secrets.token_hex(3)}"


@contextmanager
def sweeping(queue: str, rounds: Sequence[Sequence[Chore]]) -> Iterator[None]:
    """Each round has a thread, so that a slow one holds up none of the others."""
    stopped = threading.Event()
    report_alive(queue)
    for chores in rounds:
        threading.Thread(target=_repeat, args=(chores, stopped), daemon=True).start()
    try:
        yield
    finally:
        stopped.set()
        Worker.objects.filter(name=worker_name()).delete()


def _repeat(chores: Sequence[Chore], stopped: threading.Event) -> None:
    while not stopped.is_set():
        for chore in chores:
            try:
                chore()
            except Exception:
                logger.exception("A chore failed, and will be tried again")
            close_old_connections()
        stopped.wait(INTERVAL_SECONDS)


def report_alive(queue: str) -> None:
    with turn_to_write():
        now = timezone.now()
        if not Worker.objects.alive().filter(name=worker_name()).update(seen_at=now):
            Worker.objects.update_or_create(
                {"queue": queue, "seen_at": now, "since": now}, name=worker_name()
            )


def wake_for_due_jobs(queue: str) -> None:
    for bot_id, kind in due_jobs().filter(bot__queue=queue).values_list("bot", "kind").distinct():
        wake(Bot(pk=bot_id, queue=queue), kind)


def in_each(campaign_ids: Iterable[int], chore: Callable[[Campaign], object]) -> None:
    """Do it with each campaign locked. One whose task type is no longer installed holds up no other."""
    for campaign_id in set(campaign_ids):
        with suppress(InputError), locked(pk=campaign_id) as campaign:
            chore(campaign)
