"""Keeping the server's folders out of what web users and readers of reports see."""

import re
from collections.abc import Mapping
from pathlib import PurePath
from typing import Any

_FOLDERS = re.compile(r"""(?<![\w:/.~-])/(?:[^\s/'"]+/)+""")


def without_folders(message: str) -> str:
    """Cut each absolute path in a message down to its last part."""
    return _FOLDERS.sub("", message)


def settings_without_folders(settings: Mapping[str, Any]) -> dict[str, Any]:
    """Do the same to a bot's or a reply's settings. A system prompt is never a path."""
    return {
        key: PurePath(value).name if key != "system" and str(value).startswith("/") else value
        for key, value in settings.items()
    }
