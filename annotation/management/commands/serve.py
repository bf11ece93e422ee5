import socket
from contextlib import ExitStack
from ipaddress import ip_address
from typing import Any

from django.conf import settings
from django.core.management.base import CommandParser
from django.db import connection

from annotation.addresses import site_url
from annotation.management.base import SiteCommand
from annotation.workers.processes import interrupt_on_signals, running, supervise
from botrunner.errors import InputError


class Command(SiteCommand):
    help = "Run the web server and a worker, until Ctrl-C."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("--host", default="127.0.0.1", help="the address to listen on (%(default)s)")
        parser.add_argument("--port", type=int, default=8000, help="the port to listen on (%(default)s)")
        parser.add_argument("--processes", type=int, default=2, help="how many answer requests (%(default)s)")
        parser.add_argument("--no-worker", action="store_true", help="leave the worker out")

    def handle(self, *, host: str, port: int, processes: int, no_worker: bool, **options: Any) -> None:
        if processes < 1:
            raise InputError("No request would be answered. Give --processes 1 or more.")
        address = _free_address(host, port)
        settings.LOCAL_URL_FILE.write_text(f"http://{'[::1]' if ':' in address else '127.0.0.1'}:{port}")
        connection.close()
        interrupt_on_signals()
        with ExitStack() as stack:
            children = [stack.enter_context(running("web", address, str(port), str(processes)))]
            if not no_worker:
                children.append(stack.enter_context(running("worker")))
            self.stdout.write(f"Serving {site_url()}/ until Ctrl-C.")
            if not (settings.PUBLIC_URL or ip_address(address).is_loopback):
                self.stdout.write(
                    "Other machines are turned away until EVALSITE_URL gives their address for it."
                )
            self.stdout.flush()
            supervise(children)
            self.stdout.write("Stopping.")


def _free_address(host: str, port: int) -> str:
    """Return the host's numeric address. The web server would share a port that is in use, so try it."""
    try:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        with socket.create_server((host, port), family=family) as trial:
            return trial.getsockname()[0]
    except (OSError, OverflowError) as error:
        raise InputError(
            f"Cannot listen on {host}:{port} ({error}). Choose another --host or --port."
        ) from None
