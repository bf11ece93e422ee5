"""The sites that faults are aimed at. Every process and server in them is started here."""

import time
from contextlib import ExitStack, contextmanager, suppress

import httpx
import psutil
import redis

from evalsite.services import broker_settings
from tests.servers import Program, addresses, real_servers
from tests.site import Site, free_port, wait_for


class Deployment:
    """Two web hosts and two worker hosts that share only the servers; without those, `evalsite serve`."""

    def __init__(self, folder, postgres=None, broker=None):
        self.postgres, self.broker = postgres, broker
        if postgres:
            self.site = Site(folder, **addresses(postgres, broker))
            self.ports = [self.site.port, free_port()]
            self.web_hosts = [
                self._host(f"web-{port}", "serve", "--port", port, "--no-worker") for port in self.ports
            ]
            self.worker_hosts = [self._host(f"worker-{number}", "worker") for number in (1, 2)]
            self.queue = RedisQueue(broker.url, self.site)
        else:
            self.site = Site(folder, DATABASE_URL="", CELERY_BROKER_URL="")
            self.ports = [self.site.port]
            self.web_hosts, self.worker_hosts = [self._host("home", "serve", "--port", self.site.port)], []
            self.queue = FolderQueue(self.site.home / "queue")
        self.hosts = self.web_hosts + self.worker_hosts

    def _host(self, name, *arguments):
        env = self.site.env | {"EVALSITE_HOME": str(self.site.folder / name)}
        return Program(self.site.command(*arguments), self.site.folder / f"{name}.log", env=env)

    def revive(self):
        """Do what systemd or Compose would."""
        for host in self.hosts:
            if host.has_ended:
                host.start()

    def wait_until_whole(self):
        wait_for(lambda: self.revive() or (all(map(_is_healthy, self.ports)) and self.workers()))

    def workers(self):
        return self._processes(lambda process: "worker" in process.cmdline())

    def web_processes(self):
        """Those that `serve` has started, directly or not."""
        return self._processes(lambda process: "web" in process.cmdline())

    def _processes(self, is_wanted):
        found = []
        for process in (process for host in self.hosts for process in host.family()):
            with suppress(psutil.NoSuchProcess):
                found += [process] * is_wanted(process)
        return found

    @property
    def logs(self):
        return "".join(host.log.read_text() for host in self.hosts)


def _is_healthy(port):
    with suppress(httpx.TransportError):
        return httpx.get(f"http://127.0.0.1:{port}/health/", timeout=30, verify=False).is_success
    time.sleep(0.2)
    return False


class FolderQueue:
    def __init__(self, folder):
        self.folder = folder

    def steal(self):
        """Take a message before a worker does, if one comes soon."""
        for _ in range(1_000):
            for path in self.folder.glob("*.msg"):
                with suppress(FileNotFoundError):
                    message = path.read_bytes()
                    path.unlink()
                    return message
            time.sleep(0.003)
        return None

    def put(self, message):
        draft = self.folder / str(time.time_ns())
        draft.write_bytes(message)
        draft.rename(f"{draft}.default.msg")


class RedisQueue:
    def __init__(self, url, site):
        self.client = redis.from_url(url)
        database = site.env["DATABASE_URL"].rpartition("/")[2]
        self.key = broker_settings(url, site.home, database)[2]["global_keyprefix"] + "default"

    def steal(self):
        found = self.client.brpop(self.key, timeout=3)
        return found and found[1]

    def put(self, message):
        self.client.lpush(self.key, message)


@contextmanager
def deployed(folder, on_servers):
    with ExitStack() as stack:
        deployment = Deployment(folder, *(stack.enter_context(real_servers()) if on_servers else ()))
        for host in deployment.hosts:
            stack.callback(host.start().stop)
        deployment.wait_until_whole()
        yield deployment
