"""CSV that Excel opens as UTF-8, and in which no text runs as a formula."""

import csv
import io
import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice
from pathlib import Path

# Apostrophes are included so that text which begins with one of its own comes back whole.
FORMULA = re.compile(r"['\s]*[=+\-@＝＋－＠]")
NUMBER = re.compile(r"[+-]?(\d+(\.\d*)?|\.\d+)([eE][+-]?\d+)?")
ROWS_PER_CHUNK = 1_000


def write_csv(path: Path, header: Sequence[str], rows: Iterable[Iterable[object]]) -> None:
    """Write rows as they come. The file appears only when it is whole."""
    partial = path.with_name(f".{path.name}.partial")
    try:
        with partial.open("w", encoding="utf-8", newline="") as file:
            file.writelines(csv_chunks(header, rows))
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def csv_chunks(header: Sequence[str], rows: Iterable[Iterable[object]]) -> Iterator[str]:
    """Yield a CSV file in pieces, as for a streamed download. None and NaN are empty; booleans are yes/no."""
    yield "\ufeff"  # without it, Excel takes the file for Windows-1252
    remaining = chain([header], rows)
    while chunk := list(islice(remaining, ROWS_PER_CHUNK)):
        text = io.StringIO()
        csv.writer(text).writerows(map(_cell, row) for row in chunk)
        yield text.getvalue()


def restore(cell: str) -> str:
    """Take off the apostrophe that was written before text that looks like a formula."""
    return cell[1:] if cell.startswith("'") and FORMULA.match(cell) else cell


def _cell(value: object) -> object:
    if isinstance(value, str):
        return f"'{value}" if FORMULA.match(value) and not NUMBER.fullmatch(value) else value
    if isinstance(value, bool):
        return "yes" if value else "no"
    return None if value != value else value
