"""From a file to its text."""

import gzip
import re
import unicodedata
import zlib
from pathlib import Path

from botrunner.errors import InputError
from botrunner.files.tables.limits import MAX_BYTES, MAX_ROWS, check_size

GZIP_SIGNATURE = b"\x1f\x8b"
LINE_END = re.compile(r"\r\n|\r|\n")


def read_text(path: Path | str) -> str:
    """Return the text of a file in UTF-8, UTF-16 or Windows-1252, gzipped or not."""
    return decode(read_bytes(Path(path)), Path(path))


def read_lines(path: Path | str) -> list[str]:
    """Return a text file's lines, blank ones included."""
    return split_lines(read_text(path))


def split_lines(text: str) -> list[str]:
    """Split at line ends only; `str.splitlines` also splits at characters that occur within lines."""
    lines = LINE_END.split(text)
    return lines if lines[-1] else lines[:-1]


def read_bytes(path: Path) -> bytes:
    try:
        with path.open("rb") as file:
            source = gzip.GzipFile(fileobj=file) if file.peek().startswith(GZIP_SIGNATURE) else file
            data = source.read(MAX_BYTES + 1)
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise InputError(f"{path} is a damaged gzip file ({error}). Copy or compress it again.") from error
    except OSError as error:
        raise InputError(f"{path} cannot be read: {error.strerror}. Check the path.") from error
    check_size(path, len(data), MAX_BYTES, "bytes")
    return data


def decode(data: bytes, path: Path) -> str:
    from bs4.dammit import UnicodeDammit  # 11 MB, which a web process seldom needs

    if not data:
        return ""  # the library would log that it could not be decoded
    text = UnicodeDammit(data, user_encodings=["utf-8", "windows-1252"]).unicode_markup or ""
    check_size(path, max(text.count("\n"), text.count("\r")), MAX_ROWS, "lines")
    if "\0" in text:
        line = len(split_lines(text[: text.index("\0") + 1]))
        raise InputError(
            f"{path}, line {line}: there is a NUL character, which text cannot hold. "
            "Remove it, or save the file as CSV UTF-8 or xlsx."
        )
    # Files that were joined end to end have byte-order marks within; macOS stores accents apart.
    return unicodedata.normalize("NFC", text.replace("\ufeff", ""))
