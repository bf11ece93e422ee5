"""Child processes that are restarted if they die, and that never outlive their parent."""

import logging
import os
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress

SECONDS_TO_STOP = 8

logger = logging.getLogger(__name__)


class Child:
    """Runs `evalsite ARGUMENTS`, in a process group of its own so that it can be ended whole."""

    def __init__(self, *arguments: str) -> None:
        self.arguments = arguments
        self.process = self._start()

    def _start(self) -> subprocess.Popen[bytes]:
        command = [sys.executable, "-P", "-m", "evalsite", *self.arguments, "--supervised"]
        return subprocess.Popen(command, stdin=subprocess.PIPE, stdout=sys.__stderr__, start_new_session=True)

    def keep_alive(self) -> None:
        if (status := self.process.poll()) is not None:
            logger.warning("The %s process ended with status %s; starting another", self.arguments[0], status)
            self._reap(0)
            self.process = self._start()

    def stop(self) -> None:
        self.process.terminate()
        self._reap(SECONDS_TO_STOP)

    def _reap(self, patience: float) -> None:
        with suppress(subprocess.TimeoutExpired):
            self.process.wait(patience)
        with suppress(ProcessLookupError):
            os.killpg(self.process.pid, signal.SIGKILL)
        self.process.communicate()


@contextmanager
def running(*arguments: str) -> Iterator[Child]:
    child = Child(*arguments)
    try:
        yield child
    finally:
        child.stop()


def interrupt_on_signals() -> None:
    """Treat a request to end like Ctrl-C, and heed Ctrl-C also where a script's `&` had it ignored."""
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, signal.default_int_handler)


def supervise(children: Sequence[Child]) -> None:
    """Keep the children alive until Ctrl-C."""
    with suppress(KeyboardInterrupt):
        while True:
            time.sleep(0.5)
            for child in children:
                child.keep_alive()


def end_with_parent() -> None:
    """In a `Child`: end its group when the parent's end of the pipe closes, as it does even on kill -9."""

    def wait() -> None:
        os.read(0, 1)
        os.killpg(0, signal.SIGKILL)

    threading.Thread(target=wait, daemon=True).start()
