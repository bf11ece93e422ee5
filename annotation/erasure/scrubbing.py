"""Clearing what was erased out of SQLite's files, where a deleted row can outlast its deletion."""

from typing import Any

from django.db import connection

from annotation.models import Assignment, Rater

# A file of this size is rewritten in about the time that a page takes to load.
SMALL_FILE_BYTES = 10_000_000
WAIT_FOR_READERS_MS = 50


def scrub_database() -> None:
    """Empty the log and rewrite the file, if anyone has been erased since that was last done.

    Deleted rows are overwritten at once, but copies can be left where SQLite once moved them from. Only
    rewriting clears those, and as it holds up every writer, a large file waits until nobody is at work.
    """
    if connection.vendor != "sqlite" or connection.in_atomic_block:
        return
    erased = Rater.objects.exclude(erased_at=None).count()
    if erased == _pragma("user_version") or not _empty_log():
        return
    is_small = _pragma("page_count") * _pragma("page_size") <= SMALL_FILE_BYTES
    if is_small or not Assignment.objects.filter(ended_at=None).exists():
        with connection.cursor() as cursor:
            cursor.execute("VACUUM")
        if _empty_log():
            _pragma(f"user_version = {erased}")


def _empty_log() -> bool:
    """Writers wait while this waits for readers, so it soon gives up. The sweep tries again."""
    usual_wait = _pragma("busy_timeout")
    _pragma(f"busy_timeout = {WAIT_FOR_READERS_MS}")
    try:
        return not _pragma("wal_checkpoint(TRUNCATE)")
    finally:
        _pragma(f"busy_timeout = {usual_wait}")


def _pragma(command: str) -> Any:
    with connection.cursor() as cursor:
        row = cursor.execute(f"PRAGMA {command}").fetchone()
    return row and row[0]
