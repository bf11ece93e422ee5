"""The database's and the broker's settings. No message quotes an address, which may hold a password."""

import hashlib
from pathlib import Path
from typing import Any

import environ

from botrunner.errors import InputError

SQLITE = {
    "CONN_MAX_AGE": None,
    "OPTIONS": {
        "transaction_mode": "IMMEDIATE",
        "timeout": 60,
        # With FULL, an acknowledged label outlives a power cut too. Erased text is overwritten.
        "init_command": "PRAGMA journal_mode=WAL; PRAGMA synchronous=FULL; PRAGMA secure_delete=ON",
    },
}
# Each end notices within half a minute that the other's host has gone, which frees any campaign that it had
# locked. A process that is merely stopped keeps its lock for five minutes at most.
_TCP = {"keepalives_idle": 10, "keepalives_interval": 5, "keepalives_count": 3}
_BOTH_ENDS = {"tcp_user_timeout": 30_000}
SERVER_TIMEOUTS = {
    **{f"tcp_{name}": value for name, value in _TCP.items()},
    **_BOTH_ENDS,
    "idle_in_transaction_session_timeout": 300_000,
}
POSTGRESQL_OPTIONS = {
    # The pool gives up early, so that the next request tries afresh and need not wait out a long back-off.
    "pool": {"min_size": 1, "max_size": 12, "timeout": 15, "reconnect_timeout": 5},
    "connect_timeout": 5,
    **_TCP,
    **_BOTH_ENDS,
}


def database_settings(url: str, home: Path) -> dict[str, Any]:
    if not url:
        return {"ENGINE": "django.db.backends.sqlite3", "NAME": home / "evalsite.sqlite3", **SQLITE}
    try:
        given = environ.Env.db_url_config(url) if url.startswith(("postgres://", "postgresql://")) else {}
    except ValueError:
        given = {}
    if not given.get("NAME"):
        raise InputError(
            "DATABASE_URL must have the form postgres://USER:PASSWORD@HOST/NAME, with any of @:/?#% in the "
            "password percent-encoded. Leave it unset for SQLite."
        )
    return given | {"ENGINE": "evalsite.postgresql", "OPTIONS": POSTGRESQL_OPTIONS | given.get("OPTIONS", {})}


def broker_settings(url: str, home: Path, database_name: object) -> tuple[str, str | None, dict[str, Any]]:
    """Return Celery's broker address, transport and transport options."""
    if not url:
        folder = str(home / "queue")
        options = {"data_folder_in": folder, "data_folder_out": folder, "polling_interval": 0.02}
        return "filesystem://localhost", "evalsite.broker:Transport", options
    if not url.startswith(("redis://", "rediss://", "redis+socket://")):
        raise InputError(
            "CELERY_BROKER_URL must have the form redis://:PASSWORD@HOST/0. Leave it unset for a folder."
        )
    # Sites that share a Redis must not take each other's messages. Hosts may know the database's
    # server by different names, so only the database's own name counts.
    prefix = f"evalsite-{hashlib.sha256(str(database_name).encode()).hexdigest()[:12]}:"
    timeouts = {"socket_connect_timeout": 2, "socket_timeout": 5, "max_retries": 0}
    return url, None, {"global_keyprefix": prefix, **timeouts}
