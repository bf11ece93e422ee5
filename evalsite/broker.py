"""The queue in a folder, for a site without Redis.

Kombu's own writes messages and its table of queues in place. A kill or a full disk then leaves an empty file,
which ends every worker that reads it.
"""

import time
import uuid
from contextlib import suppress
from pathlib import Path
from queue import Empty
from typing import Any

from kombu.transport import filesystem, virtual
from kombu.utils.json import dumps, loads


class Channel(filesystem.Channel):
    # A message names its queue, so the table of queues can stay in memory.
    supports_fanout = False
    get_table = virtual.Channel.get_table
    _delete = virtual.Channel._delete

    def _put(self, queue: str, payload: Any, **kwargs: Any) -> None:  # type: ignore[override]
        draft = Path(self.data_folder_out, f"{time.time_ns()}_{uuid.uuid4()}")
        try:
            draft.write_text(dumps(payload), encoding="utf-8")
            draft.rename(f"{draft}.{queue}.msg")
        finally:
            draft.unlink(missing_ok=True)

    def _get(self, queue: str, timeout: float | None = None) -> dict[str, Any]:
        """The message goes to whichever worker deletes its file. One that a power cut damaged is dropped."""
        for path in sorted(Path(self.data_folder_in).iterdir()):
            if path.name.partition(".")[2] == f"{queue}.msg":
                with suppress(FileNotFoundError, ValueError):
                    payload = path.read_bytes()
                    path.unlink()
                    return loads(payload)
        raise Empty


class Transport(filesystem.Transport):
    Channel = Channel
