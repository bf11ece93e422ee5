"""Real PostgreSQL and Redis on the loopback interface, in a temporary folder.

`python -m tests.servers COMMAND...` runs a command with DATABASE_URL and CELERY_BROKER_URL set to them.
"""

import os
import shutil
import signal
import subprocess
import sys
import tempfile
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from urllib.parse import urlsplit

import psutil
import psycopg
import redis

from tests.site import free_port, wait_for

POSTGRES = shutil.which("postgres") or max(Path("/usr/lib/postgresql").glob("*/bin/postgres"), default=None)
INSTALLED = bool(POSTGRES and shutil.which("redis-server"))
PGBOUNCER = shutil.which("pgbouncer") or shutil.which("pgbouncer", path="/usr/sbin")


class Program:
    """A process that can be killed, with all that it has started, and started again."""

    def __init__(self, command, log, **options):
        self.command, self.log, self.options = [*map(str, command)], log, options
        self.process = None

    def start(self):
        with self.log.open("a") as log:
            self.process = subprocess.Popen(self.command, stdout=log, stderr=log, **self.options)
        return self

    @property
    def has_ended(self):
        return self.process.poll() is not None

    def family(self):
        with suppress(psutil.NoSuchProcess):
            if not self.has_ended:
                parent = psutil.Process(self.process.pid)
                return [parent, *parent.children(recursive=True)]
        return []

    def kill(self):
        for process in self.family():
            with suppress(psutil.NoSuchProcess):
                process.kill()
        self.process.wait()

    def stop(self):
        self.kill()


class Server(Program):
    def start(self):
        super().start()
        wait_for(self._answers_or_starts_again)
        return self

    def _answers_or_starts_again(self):
        if self.has_ended:  # what was killed may not yet have let go of the port or the shared memory
            super().start()
        with suppress(psycopg.OperationalError, redis.ConnectionError):
            return self.ping()


class Postgres(Server):
    def __init__(self, folder):
        port, data = free_port(), folder / "postgres"
        self.url = f"postgres://postgres@127.0.0.1:{port}/postgres"
        user = {"user": "postgres"} if os.geteuid() == 0 else {}  # it refuses to run as root
        data.mkdir()
        if user:
            folder.chmod(0o711)
            shutil.chown(data, "postgres")
        initdb = [Path(POSTGRES).resolve().with_name("initdb"), data, "--username=postgres", "--auth=trust"]
        subprocess.run(
            [*initdb, "--no-sync", "--no-locale", "-EUTF8"], check=True, capture_output=True, cwd=data, **user
        )
        command = [POSTGRES, "-D", data, "-h", "127.0.0.1", "-p", port, "-k", "", "-N", 300]
        super().__init__(command, folder / "postgres.log", cwd=data, **user)

    def ping(self):
        with psycopg.connect(self.url):
            return True

    def stop(self):
        """Unlike a kill, this frees its shared memory."""
        self.process.send_signal(signal.SIGQUIT)
        self.process.wait()


class PgBouncer(Server):
    """It lends a session for one transaction at a time, and a different one wherever it can."""

    def __init__(self, folder, postgres):
        port, config = free_port(), folder / "pgbouncer.ini"
        self.url = f"postgres://postgres@127.0.0.1:{port}/postgres"
        config.write_text(
            f"[databases]\n* = host=127.0.0.1 port={urlsplit(postgres.url).port} user=postgres\n"
            f"[pgbouncer]\nlisten_addr = 127.0.0.1\nlisten_port = {port}\nunix_socket_dir =\n"
            "auth_type = any\npool_mode = transaction\nserver_round_robin = 1\n"
        )
        config.chmod(0o644)
        super().__init__([PGBOUNCER, config], folder / "pgbouncer.log", **postgres.options)

    ping = Postgres.ping


class Redis(Server):
    def __init__(self, folder):
        port = free_port()
        self.url = f"redis://127.0.0.1:{port}/0"
        command = ["redis-server", "--bind", "127.0.0.1", "--port", port, "--save", ""]
        super().__init__(command, folder / "redis.log", cwd=folder)

    def ping(self):
        with redis.from_url(self.url) as client:
            return client.ping()


@contextmanager
def real_servers():
    with tempfile.TemporaryDirectory(prefix="evalsite-servers-") as folder, ExitStack() as stack:
        servers = [kind(Path(folder)) for kind in (Postgres, Redis)]
        for server in servers:
            stack.callback(server.stop)
            server.start()
        yield servers


def addresses(postgres, broker):
    return {"DATABASE_URL": postgres.url, "CELERY_BROKER_URL": broker.url}


if __name__ == "__main__":
    with real_servers() as started:
        status = subprocess.call(sys.argv[1:], env=os.environ | addresses(*started))
    sys.exit(status)
