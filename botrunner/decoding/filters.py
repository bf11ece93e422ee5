"""The filters of Meena's full decoding. The paper gives no thresholds, so these are ours."""

import re
from collections.abc import Sequence

SHARED_RUN = 5
SHORTEST_PARAPHRASE = 4
SHARED_SHARE = 0.8


def repeats_a_turn(text: str, turns: Sequence[str]) -> bool:
    """Whether `text` shares five words in a row, or most of its words in order, with an earlier turn."""
    words = split_words(text)
    if len(words) < SHORTEST_PARAPHRASE:
        return False
    runs = word_runs(words)
    return any(
        runs & word_runs(earlier) or common_subsequence(words, earlier) / len(words) >= SHARED_SHARE
        for earlier in map(split_words, turns)
    )


def split_words(text: str) -> list[str]:
    return re.findall(r"[^\W_]+", re.sub("['’]", "", text.lower()))


def word_runs(words: list[str]) -> set[tuple[str, ...]]:
    return {tuple(words[start : start + SHARED_RUN]) for start in range(len(words) - SHARED_RUN + 1)}


def common_subsequence(first: list[str], second: list[str]) -> int:
    """The length of the longest common subsequence."""
    above = [0] * (len(second) + 1)
    for word in first:
        row = [0]
        for place, other in enumerate(second):
            row.append(above[place] + 1 if word == other else max(above[place + 1], row[-1]))
        above = row
    return above[-1]
