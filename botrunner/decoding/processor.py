"""Taking turns at the models. One batch already fills the processor, and tokenizers take one caller."""

import math
import threading
import time
from itertools import count


class Processor:
    """A lock that goes to the earliest deadline, so that a live chat need not wait for a bulk run."""

    def __init__(self) -> None:
        self.changed = threading.Condition()
        self.arrivals = count()
        self.claims: dict[int, tuple[float, int]] = {}  # by thread: its deadline and place in line
        self.holder: int | None = None

    def acquire(self, deadline: float = math.inf) -> bool:
        """Wait for a turn, and say whether it came before `deadline`, a time on `time.monotonic`."""
        with self.changed:
            self.claims[threading.get_ident()] = (deadline, next(self.arrivals))
            try:
                return self._take_turn(None if deadline == math.inf else deadline - time.monotonic())
            finally:
                if self.holder != threading.get_ident():
                    self.release()

    def release(self) -> None:
        with self.changed:
            del self.claims[threading.get_ident()]
            if self.holder == threading.get_ident():
                self.holder = None
            self.changed.notify_all()

    def give_way(self) -> None:
        """Pause for any caller with an earlier deadline. Does nothing in a thread that has no turn."""
        with self.changed:
            if self.holder == threading.get_ident() and not self._is_first():
                self.holder = None
                self.changed.notify_all()
                self._take_turn(None)

    def __enter__(self) -> None:
        self.acquire()

    def __exit__(self, *error: object) -> None:
        self.release()

    def _is_first(self) -> bool:
        return self.claims[threading.get_ident()] == min(self.claims.values())

    def _take_turn(self, patience: float | None) -> bool:
        if taken := self.changed.wait_for(lambda: self.holder is None and self._is_first(), patience):
            self.holder = threading.get_ident()
        return taken


COMPUTE = Processor()
