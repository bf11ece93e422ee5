"""GloVe's text format (Pennington, Socher and Manning, 2014): a word, then its numbers."""

import gzip
import zlib
from collections.abc import Container, Iterable
from pathlib import Path

import numpy as np

from botrunner.errors import InputError

EXPECTED = (
    "Give --glove an unzipped GloVe text file, such as glove.6B.50d.txt: a word and its numbers per line."
)


def read_glove(path: Path, words: Container[str]) -> dict[str, np.ndarray]:
    """Return the vectors of the given words. The file is streamed, since the larger ones hold gigabytes."""
    try:
        with (gzip.open if path.suffix.lower() == ".gz" else open)(path, "rt", encoding="utf-8-sig") as lines:
            vectors = parse_vectors(lines, words, path)
    except (OSError, UnicodeError, EOFError, zlib.error) as error:
        raise InputError(f"{path} cannot be read ({error}). {EXPECTED}") from error
    if not vectors:
        raise InputError(f"{path} has none of the corpus's words. {EXPECTED}")
    return vectors


def parse_vectors(lines: Iterable[str], words: Container[str], path: Path) -> dict[str, np.ndarray]:
    vectors, width = {}, 0
    for number, line in enumerate(lines, 1):
        fields = line.split(maxsplit=1)
        if len(fields) < 2 or fields[0] not in words or (number == 1 and fields[1].strip().isdigit()):
            continue  # the last is word2vec's header, which gives the sizes
        numbers = fields[1].split()
        width = width or len(numbers)
        if len(numbers) > width:
            continue  # the Common Crawl files have entries such as ". . ."
        try:
            vectors[fields[0]] = np.asarray_chkfinite(numbers, dtype=np.float32).reshape(width)
        except ValueError as error:
            raise InputError(f"{path}, line {number}: this is not a word's vector. {EXPECTED}") from error
    return vectors
