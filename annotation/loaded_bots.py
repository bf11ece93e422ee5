"""The bots that this worker holds in memory, and whose turn it is to use them."""

import threading
import time
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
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


def loaded(bot: Bot) -> protocol.Bot:
    """Return the bot ready to answer, loading it the first time."""
    slot = _slots[bot.pk, bot.campaign.token]
    with slot.loading:
        slot.runner = slot.runner or load_bot(bot.settings)
        slot.used_at = time.monotonic()
        return slot.runner


def unload_idle() -> None:
    for key, slot in list(_slots.items()):
        if time.monotonic() - slot.used_at > IDLE_SECONDS and not slot.loading.locked():
            del _slots[key]


@contextmanager
def turn_at(bot: Bot, kind: str) -> Iterator[bool]:
    """Wait until the bot is free, unless another thread is waiting: that one will take our jobs as well.

    So jobs that arrive while a model is busy make up its next batch, and a slow bot ties up few threads.
    """
    at_once = HOSTED_CALLS_AT_ONCE if bot.settings.outside_service and kind == Job.Kind.LIVE else 1
    waiting, running = _turns.setdefault((bot.pk, kind), (threading.Lock(), threading.Semaphore(at_once)))
    if not waiting.acquire(blocking=False):
        yield False
        return
    with running:
        waiting.release()
        yield True
