"""CounselChat (Bertagnolli, 2020): questions, and the reflections mined from counsellors' answers."""

import re
from collections import defaultdict
from dataclasses import replace
from pathlib import Path

from bs4 import BeautifulSoup

from botrunner.corpora.threads import Message, Thread, hold_out
from botrunner.files.tables import read_table

EXPECTED = "CounselChat's table has the columns questionText and answerText."
SENTENCE_END = re.compile(r"(?<=[.?!])")
REFLECTING = re.compile(r".{0,49}(seems|sounds) like", re.IGNORECASE)
LONGEST_REFLECTION = 250
BLOCK_TAG = re.compile(r"</?(p|br|div|li|[uo]l|h\d|blockquote)\b[^<>]*>", re.IGNORECASE)
SPLITS = {"train": "train", "val": "val", "validation": "val", "test": "test"}


def read_counselchat(path: Path, advice: str = "") -> list[Thread]:
    """Return a thread per question. Where the file has a split, `val` is held out and `test` left unused."""
    table = read_table(path, ["questiontext", "answertext"], f"{EXPECTED} {advice}".strip())
    reflections: dict[str, list[str]] = defaultdict(list)
    splits: dict[str, str] = {}
    for number, (question, answer, split) in table.records("questiontext", "answertext", "split"):
        if split and split.lower() not in SPLITS:
            raise table.error(number, f"the split is {split!r}. Use train, val or test.")
        if (question := plain(question)) and (reflection := mine_reflection(plain(answer))):
            reflections[question].append(reflection)
            splits.setdefault(question, SPLITS.get(split.lower(), "train"))
    threads = {
        question: Thread((Message(question), *(Message(text, parent=0) for text in texts)))
        for question, texts in reflections.items()
        if splits[question] != "test"
    }
    if "val" not in splits.values():
        return hold_out(threads.values())
    return [replace(thread, held_out=splits[question] == "val") for question, thread in threads.items()]


def plain(text: str) -> str:
    """The earlier of the two releases has its answers in HTML."""
    if BLOCK_TAG.search(text):
        text = BeautifulSoup(BLOCK_TAG.sub(r" \g<0>", text), "html.parser").get_text()
    return " ".join(text.split())


def mine_reflection(answer: str) -> str:
    """Return the first sentence that has "seems like" or "sounds like" near its start, or else the first."""
    sentences = [sentence.strip() for sentence in SENTENCE_END.split(answer)]
    return next(filter(REFLECTING.match, sentences), sentences[0])[:LONGEST_REFLECTION].strip()
