"""What lies around the site: a clock, bots that fail on cue, and a worker that runs only when told to."""

import itertools
import random
import threading
from collections import deque
from datetime import UTC, datetime, timedelta
from enum import StrEnum, auto
from types import SimpleNamespace

from celery import current_app
from django.conf import settings
from django.core.cache import cache
from django.core.management import call_command
from django.db import connections
from django.db.models import F
from django.utils import timezone

from annotation.models import Worker
from annotation.stats import interims
from annotation.tasks import rounds_of_chores
from annotation.workers import (
    warming,
)
from botrunner.backends.generic import GenericBot
from botrunner.protocol import BotError, Reply

MOST_MESSAGES_AT_ONCE = 500


class Health(StrEnum):
    WELL = auto()
    FLAKY = auto()
    OVERLOADED = auto()
    BROKEN = auto()
    FILTERING = auto()


class AwaitedThread(threading.Thread):
    def start(self):
        super().start()
        self.join()


class World:
    def __init__(self, patch):
        """Empty the site. All chance comes from `random`, so a run can be repeated."""
        call_command("flush", interactive=False, verbosity=0, inhibit_post_migrate=True)
        cache.clear()
        self.time = datetime(2030, 1, 1, tzinfo=UTC)
        self.bots, self.has_worker = Health.WELL, True
        self.has_had_trouble, self.filtered = False, []
        self.computes_results = False  # it takes as long as dozens of steps
        self.messages, self.numbers = deque(), itertools.count(1)
        self.writes = 0
        patch.setattr(connections["default"], "execute_wrappers", [self._count_writes])
        # The models hold `timezone.now` itself as their default.
        patch.setattr(timezone, "datetime", type("Clock", (datetime,), {"now": self._tick}))
        patch.setattr(random, "_urandom", random.randbytes)
        patch.setattr(current_app._get_current_object(), "send_task", self._post)
        patch.setattr(
            GenericBot, "reply_to_all", lambda bot, prompts, *_, **__: list(map(self._reply, prompts))
        )
        patch.setattr(settings, "SESSION_COOKIE_AGE", 10**9)
        patch.setattr(warming, "threading", SimpleNamespace(Thread=AwaitedThread))
        patch.setattr(warming, "SECONDS_BETWEEN_TRIES", 0)
        patch.setattr("annotation.analysis.presentation.drawing.render", lambda *chart: b"<svg/>")
        patch.setattr(interims, "FIRST_INTERIM", 2)  # so that a few contexts make several interim analyses

    def _tick(self, tz=None):
        self.time += timedelta(microseconds=50)
        return self.time

    def _count_writes(self, execute, sql, *rest):
        self.writes += sql.lstrip().startswith(("INSERT", "UPDATE", "DELETE"))
        return execute(sql, *rest)

    def _post(self, name, args=(), **options):
        if self.has_worker and not options.get("countdown"):  # the sweep finds what is put off or lost
            self.messages.append((name, tuple(args)))

    def _reply(self, prompt):
        is_unlucky = random.random() < 0.5
        if self.bots == Health.BROKEN:
            return BotError("The key was refused.")
        if self.bots == Health.OVERLOADED or (self.bots == Health.FLAKY and is_unlucky):
            return BotError("The server is overloaded.", retryable=True)
        if self.bots == Health.FILTERING and is_unlucky:
            self.filtered.append(prompt.turns[-1])
            return BotError("The provider's filter stopped it.", refused=True)
        return Reply("ok" if random.random() < 0.2 else self.unique("Reply"), {})

    def unique(self, word):
        return f"{word} {next(self.numbers)}."

    def set(self, *, bots=None, has_worker=None):
        self.bots = bots or self.bots
        self.has_worker = self.has_worker if has_worker is None else has_worker
        self.has_had_trouble |= self.bots != Health.WELL or not self.has_worker
        if not self.has_worker:
            self.messages.clear()

    def deliver(self):
        """Have the worker run what the broker holds."""
        for _ in range(MOST_MESSAGES_AT_ONCE):
            if not self.messages:
                return
            name, args = self.messages.popleft()
            if self.computes_results or "results" not in args:
                current_app.tasks[name].run(*args)
        raise AssertionError(f"The worker keeps sending itself messages: {self.messages[0]}")

    def sweep(self):
        if self.has_worker:
            for chore in itertools.chain(*rounds_of_chores("default")):
                chore()
                self.deliver()

    def wait(self, seconds):
        self.deliver()
        self.time += timedelta(seconds=seconds)
        if self.has_worker:  # it has gone on giving signs of life
            Worker.objects.update(seen_at=F("seen_at") + timedelta(seconds=seconds))
        self.sweep()
