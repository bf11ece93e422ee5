"""The bots that this worker holds in memory, and whose turn it is to use them."""

import threading
import time
from collections import defaultdict
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass, field
from queue import SimpleQueue

from annotation.models import Bot, Job
from botrunner import load_bot, protocol

IDLE_SECONDS = 900


@dataclass
class _Slot:
    runner: protocol.Bot | None = None
    used_at: float = field(default_factory=time.monotonic)
    loading: threading.Lock = field(default_factory=threading.Lock)


Answer = tuple[Job, protocol.Reply | protocol.BotError]


class Inbox(SimpleQueue[Answer | None]):
    """What a hosted bot has answered. None says that new jobs may be waiting."""

    def wait(self) -> list[Answer]:
        news = [self.get(), *(self.get() for _ in range(self.qsize()))]
        return [answer for answer in news if answer]


_slots: defaultdict[tuple[int, str], _Slot] = defaultdict(_Slot)
_turns: dict[tuple[int, str], tuple[threading.Lock, threading.Lock]] = {}
_inboxes: dict[tuple[int, str], Inbox] = {}
_local_bulk = threading.Lock()  # one batch already fills the processor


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


@contextmanager
def inbox_of(bot: Bot, kind: str) -> Iterator[Inbox | None]:
    """Give an inbox if this thread is to answer the hosted bot's jobs. If another does, that one is told."""
    ours = Inbox()
    if (inbox := _inboxes.setdefault((bot.pk, kind), ours)) is not ours:
        inbox.put(None)
        yield None
        return
    try:
        yield ours
    finally:
        del _inboxes[bot.pk, kind]


def turn_at(bot: Bot, kind: str) -> AbstractContextManager[bool]:
    """Give whether this thread is to answer a batch of the bot's jobs. If not, another will."""
    return _bulk_turn() if kind == Job.Kind.BULK else _queued_turn(bot, kind)


@contextmanager
def _bulk_turn() -> Iterator[bool]:
    """Bulk work never waits in a thread, which a live turn may need."""
    is_ours = _local_bulk.acquire(blocking=False)
    try:
        yield is_ours
    finally:
        if is_ours:
            _local_bulk.release()


@contextmanager
def _queued_turn(bot: Bot, kind: str) -> Iterator[bool]:
    """Wait until the bot is free, unless another thread is waiting: that one will take our jobs as well.

    So jobs that arrive while a model is busy make up its next batch, and a slow bot ties up two threads.
    """
    waiting, running = _turns.setdefault((bot.pk, kind), (threading.Lock(), threading.Lock()))
    if not waiting.acquire(blocking=False):
        yield False
        return
    with running:
        waiting.release()
        yield True
