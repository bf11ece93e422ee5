"""What a file may hold. Each limit lies well above real use."""

from pathlib import Path

from botrunner.errors import InputError

MAX_BYTES = 200_000_000  # also after decompression
MAX_ROWS = 3_000_000
MAX_COLUMNS = 2_000
MAX_CELLS = 30_000_000
MAX_CELL_LENGTH = 1_000_000  # a scraped page can hold an inline image
MAX_NESTING = 20
MAX_CONTAINERS = 5_000_000  # JSON lists and objects, each of which takes far more memory than text


def check_size(path: Path, count: int, limit: int, unit: str) -> None:
    if count > limit:
        raise InputError(f"{path} has more than {limit:,} {unit}, which is the limit. Split the file.")
