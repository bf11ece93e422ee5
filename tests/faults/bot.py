"""A hosted bot that can be made to hang. No two of its replies are alike, so a replaced one would show."""

import itertools
import queue
from contextlib import suppress

from tests.botrunner.chat_server import completion

DEADLINE_SECONDS = 40


class UnreliableBot:
    def __init__(self, server):
        self.server = server
        self.numbers = itertools.count()
        self.mishaps = queue.SimpleQueue()
        self.doomed = set()
        server.answer = self.answer

    def answer(self, request):
        said = request["messages"][-1]["content"]
        if said in self.doomed:
            return self.hang(said)
        with suppress(queue.Empty):
            mishap, has_struck = self.mishaps.get_nowait()
            has_struck.set()
            return mishap(self, said)
        # Slow enough that faults meet jobs under way.
        self.server.closing.wait(0.3 if said.startswith("Message") else 1)
        return completion(f"Reply {next(self.numbers)} to {said}")

    def hang(self, said):
        """For longer than one attempt at a live turn may take."""
        self.server.closing.wait(DEADLINE_SECONDS / 2 + 2)
        return self.fail(said)

    def hang_for_good(self, said):
        if said.startswith("Message"):
            self.doomed.add(said)
        return self.hang(said)

    def fail(self, said):
        return 500, {"error": "overloaded"}, {}
