"""What goes to standard error: one line for each event, and a traceback only for a fault in the code."""

import logging
import re
import time
from typing import Any

from django.core.exceptions import DisallowedHost
from django.db import InterfaceError, OperationalError

from botrunner.errors import InputError

LEVELS = ("debug", "info", "warning", "error")
SECONDS_BETWEEN_REPEATS = 30
OUTAGES = (OperationalError, InterfaceError)

_RESUME_SECRET = re.compile(r"(?<=/resume/)[\w-]+")


def logging_settings(level: str) -> dict[str, Any]:
    if level.lower() not in LEVELS:
        raise InputError(f"EVALSITE_LOG_LEVEL is {level!r}. Use one of: {', '.join(LEVELS)}.")
    layout = "{asctime} {levelname} [{process}] {name}: {message}"
    return {
        "version": 1,
        "disable_existing_loggers": False,
        "formatters": {"timed": {"format": layout, "style": "{"}},
        "filters": {"brief": {"()": Brief}},
        "handlers": {
            "stderr": {"class": "logging.StreamHandler", "formatter": "timed", "filters": ["brief"]}
        },
        # Libraries stay quiet at any level, as their debugging output can quote a request.
        "root": {"handlers": ["stderr"], "level": "WARNING"},
        "loggers": {
            "django": {"handlers": [], "level": "ERROR"},
            "psycopg.pool": {"level": "ERROR"},
            "annotation": {"level": level.upper()},
            "evalsite": {"level": level.upper()},
        },
    }


class Brief(logging.Filter):
    """Cuts an outage down to its cause, and lets the same warning through only now and then."""

    def __init__(self) -> None:
        super().__init__()
        self.said: set[str] = set()
        self.since = time.monotonic()

    def filter(self, record: logging.LogRecord) -> bool:
        error = record.exc_info[1] if record.exc_info else None
        if cause := _cause_outside_the_code(error):
            record.exc_info = record.exc_text = None
        record.msg, record.args = _RESUME_SECRET.sub("…", cause or record.getMessage().strip()), None
        if record.levelno < logging.WARNING or record.exc_info:
            return True
        if time.monotonic() - self.since > SECONDS_BETWEEN_REPEATS:
            self.said, self.since = set(), time.monotonic()
        is_new = record.msg not in self.said
        self.said.add(record.msg)
        return is_new


def _cause_outside_the_code(error: BaseException | None) -> str:
    first_line = str(error).strip().partition("\n")[0]
    if isinstance(error, OUTAGES):
        return f"The database failed: {first_line}"
    if type(error).__module__ == "redis.exceptions":  # importing it would slow every command
        return f"The broker failed: {first_line}"
    if isinstance(error, DisallowedHost):
        return f"{first_line.partition('. You may')[0]}. If raters use that address, set EVALSITE_URL to it."
    return ""
