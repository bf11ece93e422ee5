"""The folder that holds a site's database, secret key and queue."""

import os
import secrets
from pathlib import Path

from filelock import FileLock
from platformdirs import user_data_path


def open_home() -> Path:
    """Return the folder, made if need be so that only its owner can enter."""
    home = Path(os.environ.get("EVALSITE_HOME") or user_data_path("evalsite")).expanduser().resolve()
    home.mkdir(mode=0o700, parents=True, exist_ok=True)
    (home / "queue").mkdir(mode=0o700, exist_ok=True)
    # SQLite would make it readable by all, which matters in a folder that the user made.
    if not (home / "evalsite.sqlite3").exists():
        (home / "evalsite.sqlite3").touch(mode=0o600)
    return home


def read_secret_key(home: Path) -> str:
    path = home / "secret-key"
    with FileLock(home / "secret-key.lock"):
        if not path.exists() or not path.stat().st_size:
            path.touch(mode=0o600)
            path.write_text(secrets.token_urlsafe(50))
        return path.read_text()
