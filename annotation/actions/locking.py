"""One writer at a time for each campaign, which keeps every cap exact."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from typing import Any

from django.db import connection, transaction

from annotation import rows
from annotation.models import Campaign

# SQLite makes rival writers sleep and try again; threads that queue here take turns at once.
_sqlite_writer = threading.RLock()


@contextmanager
def locked(**lookup: Any) -> Iterator[Campaign]:
    """Open a transaction that holds the campaign, and give the campaign as it now stands."""
    with _sqlite_writer if connection.vendor == "sqlite" else nullcontext(), transaction.atomic():
        if not (campaign := rows.find(Campaign, lock=True, **lookup)):
            raise Campaign.DoesNotExist
        yield campaign
