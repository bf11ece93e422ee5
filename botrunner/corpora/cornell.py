"""The Cornell Movie-Dialogs Corpus (Danescu-Niculescu-Mizil and Lee, 2011), as first published."""

import re
from pathlib import Path

from botrunner.corpora.threads import Thread, dialogue, hold_out
from botrunner.errors import InputError
from botrunner.files.tables import read_lines

SEPARATOR = "+++$+++"
MARKUP = re.compile(r"</?[biu]>", re.IGNORECASE)


def read_cornell(lines_path: Path, conversations_path: Path) -> list[Thread]:
    lines = {fields[0]: tidy_line(fields[-1]) for _, fields in read_records(lines_path, 5)}
    threads = []
    for number, fields in read_records(conversations_path, 4):
        names = re.findall(r"L\d+", fields[-1])
        if missing := [name for name in names if name not in lines]:
            raise InputError(
                f"{conversations_path}, line {number}: {missing[0]} is not in {lines_path.name}. "
                "Take both files from the same copy of the corpus."
            )
        threads.append(dialogue(lines[name] for name in names))
    return hold_out(threads)


def read_records(path: Path, width: int) -> list[tuple[int, list[str]]]:
    records = [
        (number, [field.strip() for field in line.split(SEPARATOR, width - 1)])
        for number, line in enumerate(read_lines(path), 1)
        if line.strip()
    ]
    for number, fields in records:
        if len(fields) != width:
            raise InputError(
                f"{path}, line {number}: Cornell's format has {width} fields, separated by {SEPARATOR}. "
                "Use the file as it was published."
            )
    return records


def tidy_line(text: str) -> str:
    """Remove the scripts' underlining and double spaces."""
    return " ".join(MARKUP.sub("", text).split())
