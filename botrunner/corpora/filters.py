"""Meena's data filters (Adiwardana et al., 2020). A dropped message takes its whole subtree with it."""

import re
from collections import Counter
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, field, replace

from botrunner.corpora.threads import Message, Thread

FEWEST_SUBWORDS, MOST_SUBWORDS = 2, 128
LEAST_ALPHABETIC = 0.7
MOST_RECURRENCES = 100
URL = re.compile(r"https?://|\bwww\.", re.IGNORECASE)
QUOTATION = re.compile(r"\s*(?:>|&gt;)+(.*)")


@dataclass
class MeenaFilter:
    count_subwords: Callable[[str], int]
    unsafe: Collection[str] = ()
    dropped: Counter[str] = field(default_factory=Counter)  # messages, by reason

    def apply(self, threads: Sequence[Thread]) -> list[Thread]:
        recurrences = Counter(message.text for thread in threads for message in thread.messages)
        return [self.prune(thread, recurrences) for thread in threads]

    def prune(self, thread: Thread, recurrences: Counter[str]) -> Thread:
        kept: list[Message] = []
        places: dict[int | None, int | None] = {None: None}
        for place, message in enumerate(thread.messages):
            if message.parent not in places:
                self.dropped["below_a_dropped_message"] += 1
                continue
            parent = "" if message.parent is None else thread.messages[message.parent].text
            text = strip_quotations(message.text, parent)
            if reason := self.find_fault(message, text, parent, recurrences[message.text]):
                self.dropped[reason] += 1
                continue
            places[place] = len(kept)
            kept.append(Message(text, places[message.parent], message.author))
        return replace(thread, messages=tuple(kept))

    def find_fault(self, message: Message, text: str, parent: str, recurrences: int) -> str | None:
        """`text` is the message's without its quotations."""
        faults = {
            "length": not FEWEST_SUBWORDS <= self.count_subwords(text) <= MOST_SUBWORDS,
            "url": URL.search(text) is not None,
            "not_alphabetic": sum(map(str.isalpha, text)) < LEAST_ALPHABETIC * len("".join(text.split())),
            "bot_author": "bot" in message.author.lower(),
            "recurring": recurrences > MOST_RECURRENCES,
            "overlaps_parent": overlaps_heavily(text, parent),
            "unsafe": message.text in self.unsafe,
        }
        return next((reason for reason, found in faults.items() if found), None)


def strip_quotations(text: str, parent: str) -> str:
    def quotes_parent(line: str) -> bool:
        return (quotation := QUOTATION.fullmatch(line)) is not None and quotation[1].strip() in parent

    return "\n".join(line for line in text.split("\n") if not quotes_parent(line)).strip()


def overlaps_heavily(text: str, parent: str) -> bool:
    """Whether over half of the message's word trigrams are also its parent's."""
    own = trigrams(text) if parent else set()
    return bool(own) and len(own & trigrams(parent)) > len(own) / 2


def trigrams(text: str) -> set[tuple[str, str, str]]:
    words = re.findall(r"[\w']+", text.lower())
    return set(zip(words, words[1:], words[2:], strict=False))
