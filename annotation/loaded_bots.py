"""The bots that this worker holds in memory, and whose turn it is to use them."""

import threading
import time
from collections import defaultdict
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass, field

from annotation.models import Bot, Job
from botrunner import load_bot, protocol

IDLE_SECONDS = 900
HOSTED_CALLS_AT_ONCE = 16


@dataclass
class _Slot:
    runner: protocol.Bot | None = None
    used_at: float = field(default_factory=time.monotonic)
    loading: threading.Lock = field(default_factory=threading.Lock)


_slots: defaultdict[tuple[int, str], _Slot] = defaultdict(_Slot)
_turns: dict[tuple[int, str], tuple[threading.Lock, threading.Semaphore]] = {}
# One local batch already fills the processor.
_local_bulk, _hosted_bulk = threading.Semaphore(1), threading.Semaphore(HOSTED_CALLS_AT_ONCE)


def loaded(bot: Bot) -> protocol.Bot:
    """Return the bot ready to answer, loading it the first time."""
    slot = _slots[bot.pk, bot.campaign.token]
    with slot.loading:
        slot.runner = slot.runner or load_bot(bot.settings)
        slot.used_at = time.monotonic()
        return slot.runner


def unload_idle(keep: set[int]) -> set[int]:
    """Free the bots that nothing has used for a while, and return the ids of those that stay."""
    for key, slot in list(_slots.items()):
        if key[0] in keep or slot.loading.locked():
            slot.used_at = time.monotonic()
        elif time.monotonic() - slot.used_at > IDLE_SECONDS:
            del _slots[key]
    return {bot_id for (bot_id, _), slot in list(_slots.items()) if slot.runner}


def turn_at(bot: Bot, kind: str) -> AbstractContextManager[bool]:
    """Give whether this thread is to answer the bot's jobs. If not, another will."""
    is_hosted = bot.settings.outside_service
    if kind == Job.Kind.BULK:
        return _bulk_turn(bot, _hosted_bulk if is_hosted else _local_bulk)
    return _queued_turn(bot, kind, HOSTED_CALLS_AT_ONCE if is_hosted else 1)


@contextmanager
def _bulk_turn(bot: Bot, room: threading.Semaphore) -> Iterator[bool]:
    """Bulk work never waits in a thread, which a live turn may need."""
    alone, _ = _turns.setdefault((bot.pk, Job.Kind.BULK), (threading.Lock(), room))
    with _if_free(alone) as is_alone, _if_free(room) as has_room:
        yield is_alone and has_room


@contextmanager
def _if_free(lock: "threading.Lock | threading.Semaphore") -> Iterator[bool]:
    is_ours = lock.acquire(blocking=False)
    try:
        yield is_ours
    finally:
        if is_ours:
            lock.release()


@contextmanager
def _queued_turn(bot: Bot, kind: str, at_once: int) -> Iterator[bool]:
    """Wait until the bot is free, unless another thread is waiting: that one will take our jobs as well.

    So jobs that arrive while a model is busy make up its next batch, and a slow bot ties up few threads.
    """
    waiting, running = _turns.setdefault((bot.pk, kind), (threading.Lock(), threading.Semaphore(at_once)))
    if not waiting.acquire(blocking=False):
        yield False
        return
    with running:
        waiting.release()
        yield True
