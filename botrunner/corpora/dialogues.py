"""From the files and folders given as `--data` to threads, whichever corpus each holds."""

import re
from collections.abc import Iterable, Iterator
from pathlib import Path

from botrunner.corpora.aligned import read_aligned
from botrunner.corpora.cornell import SEPARATOR, read_cornell
from botrunner.corpora.counselchat import read_counselchat
from botrunner.corpora.dailydialog import END_OF_TURN, parse_dailydialog
from botrunner.corpora.json_dialogues import parse_json_dialogues
from botrunner.corpora.plain_text import parse_utterances
from botrunner.corpora.threads import Thread
from botrunner.errors import InputError
from botrunner.files.tables import holds_json, read_text, split_lines

FORMATS = (
    "Dialogues can be JSON Lines (`turns`, `messages`, or `id`, `text` and `reply_to`), text with one "
    "utterance per line, DailyDialog's __eou__ lines, Cornell's movie_lines.txt with "
    "movie_conversations.txt, NAME.enc with NAME.dec, or CounselChat's table."
)
TABLES = (".csv", ".tsv", ".xlsx")
CORPUS_SUFFIXES = (".txt", ".jsonl", ".enc", *TABLES)
# What comes in a corpus's folder beside its dialogues. Cornell's lines are read with its conversations.
COMPANION = re.compile(
    r"\.|readme|licen[cs]e|glove\.|movie_lines|raw_script_urls|movie_\w+_metadata|dialogues_(act|emotion|topic)"
)


def read_dialogues(paths: Iterable[Path]) -> list[Thread]:
    """Return the threads of all the files. One that several files hold counts once, as it first came."""
    threads: dict[object, Thread] = {}
    for file in dict.fromkeys(file for path in paths for file in corpus_files(path)):
        found = read_file(file)
        if not found:
            raise InputError(f"{file} holds no turn that answers another. {FORMATS}")
        for thread in found:
            threads.setdefault(thread.messages, thread)
    return list(threads.values())


def corpus_files(path: Path) -> list[Path]:
    if not path.is_dir():
        return [leading_file(path)]
    if not (files := list(search_folder(path))):
        raise InputError(f"{path} holds no dialogues. {FORMATS}")
    return files


def search_folder(folder: Path) -> Iterator[Path]:
    for path in sorted(folder.rglob("*")):
        hidden = any(part.startswith(".") for part in path.relative_to(folder).parts)
        wanted = kind_of(path) in CORPUS_SUFFIXES and not COMPANION.match(path.name.lower())
        if wanted and path.is_file() and not hidden:
            yield path


def kind_of(path: Path) -> str:
    return Path(path.name.lower().removesuffix(".gz")).suffix


def leading_file(path: Path) -> Path:
    """Two corpora come as a pair of files. Either file names the corpus; it is read from this one."""
    if kind_of(path) == ".dec":
        return partner(path, ".dec", ".enc")
    if path.name.startswith("movie_lines"):
        return partner(path, "movie_lines", "movie_conversations")
    return path


def partner(path: Path, own: str, other: str) -> Path:
    name = other.join(path.name.removesuffix(".gz").rsplit(own, 1))
    for candidate in (path.with_name(name), path.with_name(f"{name}.gz")):
        if candidate.is_file() and candidate != path:
            return candidate
    raise InputError(f"{path} is one half of a corpus. Put {name} beside it.")


def read_file(path: Path) -> list[Thread]:
    if kind_of(path) == ".enc":
        return read_aligned(path, partner(path, ".enc", ".dec"))
    if path.name.startswith("movie_conversations"):
        return read_cornell(partner(path, "movie_conversations", "movie_lines"), path)
    if kind_of(path) in TABLES:
        return read_counselchat(path, FORMATS)
    text = read_text(path)
    if holds_json(text) or kind_of(path) in (".json", ".jsonl"):
        return parse_json_dialogues(text, path)
    if END_OF_TURN in text:
        return parse_dailydialog(split_lines(text))
    if SEPARATOR in text or not is_prose(text):
        raise InputError(f"{path} does not hold dialogues. {FORMATS}")
    return parse_utterances(split_lines(text))


def is_prose(text: str) -> bool:
    """Files of labels or word vectors are also lines of text, but mostly digits."""
    opening = text[:100_000]
    return sum(map(str.isalpha, opening)) > sum(map(str.isdigit, opening))
