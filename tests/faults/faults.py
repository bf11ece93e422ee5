"""The faults. Each returns whether it met something to strike; one that did not is not counted."""

import queue
import threading
import time
from contextlib import suppress

import psutil

from tests.faults.bot import UnreliableBot
from tests.faults.raters import Connection

SECONDS_FROZEN = 16  # long enough to be taken for dead, and to come back with a stale job

EVERYWHERE = (
    *("kill_web_process", "kill_web_host", "kill_worker", "freeze_worker", "drop_message", "repeat_message"),
    *("drop_request", "drop_response", "repeat_request", "replay_old_requests"),
    *("hang_bot", "hang_bot_for_good", "fail_bot"),
)
ON_SERVERS = ("kill_redis", "kill_postgres")


class Faults:
    def __init__(self, deployment, crowd, bot, chance):
        self.deployment, self.crowd, self.bot, self.chance = deployment, crowd, bot, chance

    def kill_web_process(self):
        return self._signal(self.deployment.web_processes(), psutil.Process.kill)

    def kill_web_host(self):
        self.chance.choice(self.deployment.web_hosts).kill()
        return True

    def kill_worker(self):
        return self._signal(self.deployment.workers(), psutil.Process.kill)

    def freeze_worker(self):
        def freeze(process):
            process.suspend()
            try:
                time.sleep(SECONDS_FROZEN)
            finally:
                process.resume()

        return self._signal(self.deployment.workers(), freeze)

    def _signal(self, processes, send):
        position = self.chance.random()
        with suppress(psutil.NoSuchProcess, IndexError):
            send(processes[int(position * len(processes))])
            return True

    def kill_redis(self):
        return self._crash(self.deployment.broker)

    def kill_postgres(self):
        return self._crash(self.deployment.postgres)

    def _crash(self, server):
        server.kill()
        time.sleep(self.chance.uniform(0, 4))
        return server.start()

    def drop_message(self):
        return self.deployment.queue.steal()

    def repeat_message(self):
        if message := self.deployment.queue.steal():
            for _ in range(4):
                self.deployment.queue.put(message)
        return message

    def drop_request(self):
        return _befall(self.crowd, Connection.drop_request)

    def drop_response(self):
        return _befall(self.crowd, Connection.drop_response)

    def repeat_request(self):
        return _befall(self.crowd, Connection.repeat_request)

    def replay_old_requests(self):
        return _befall(self.crowd, Connection.replay_old_requests)

    def hang_bot(self):
        return _befall(self.bot, UnreliableBot.hang)

    def hang_bot_for_good(self):
        return _befall(self.bot, UnreliableBot.hang_for_good)

    def fail_bot(self):
        return _befall(self.bot, UnreliableBot.fail)


def _befall(victims, mishap):
    """Have the mishap strike the next request, if there is one soon."""
    has_struck = threading.Event()
    victims.mishaps.put((mishap, has_struck))
    if not has_struck.wait(4):
        with suppress(queue.Empty):
            victims.mishaps.get_nowait()
            return False
    return True
