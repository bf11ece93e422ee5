"""Picking one corpus's files out of the files and folders that a user gave."""

import re
from collections.abc import Sequence
from pathlib import Path


def find_files(paths: Sequence[Path], pattern: str) -> list[Path]:
    """Return the files, at any depth, whose whole name matches in any letter case, gzipped or not."""
    wanted = re.compile(rf"({pattern})(\.gz)?", re.IGNORECASE)
    files = (file for path in paths for file in (sorted(path.rglob("*")) if path.is_dir() else [path]))
    return list(dict.fromkeys(file for file in files if wanted.fullmatch(file.name) and file.is_file()))
