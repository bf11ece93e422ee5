"""Turning a yes/no question into a statement by the one who answers, as Circa's `canquestion-X` does.

These are a few rules and no parser. Like Circa's own statements, the results are not always grammatical.
"""

import re

AUXILIARIES = {
    *("am", "is", "are", "was", "were", "do", "does", "did", "have", "has", "had"),
    *("can", "could", "will", "would", "shall", "should", "may", "might", "must"),
}
IRREGULAR_NEGATIVES = {"can't": "can", "won't": "will", "shan't": "shall"}
# These open a subject of two words, as in "your job".
DETERMINERS = {"a", "an", "the", "any", "my", "your", "his", "her", "its", "our", "their", "these", "those"}
SWAPS = {
    "you": "me",
    "your": "my",
    "yours": "mine",
    "yourself": "myself",
    "you're": "I'm",
    "you've": "I've",
    "you'd": "I'd",
    "you'll": "I'll",
    "i": "you",
    "me": "you",
    "my": "your",
    "mine": "yours",
    "myself": "yourself",
    "i'm": "you're",
}
# After these words, "you" is a subject.
CLAUSE_OPENERS = {
    "that",
    "if",
    "when",
    "where",
    "while",
    "what",
    "because",
    "think",
    "and",
    "before",
    "after",
}
AGREEMENT = {("I", "are"): "am", ("I", "were"): "was", ("you", "am"): "are", ("you", "was"): "were"}


def declarative(question: str) -> str:
    """Return "I am employed." for "Are you employed?"."""
    words = question.replace("’", "'").rstrip("?!. ").split()
    if not words:
        return ""
    opening = words[0].lower()
    auxiliary = IRREGULAR_NEGATIVES.get(opening, opening.removesuffix("n't"))
    if auxiliary in AUXILIARIES and len(words) > 1:
        end = 3 if words[1].lower() in DETERMINERS else 2
        words = [*words[1:end], *([] if auxiliary == "do" else [auxiliary]), *words[end:]]
    statement = " ".join(swap_person(words))
    return f"{statement[0].upper()}{statement[1:]}."


def swap_person(words: list[str]) -> list[str]:
    swapped: list[str] = []
    for word in words:
        bare, mark = re.fullmatch(r"(.*?)([,;:]?)", word).groups()  # type: ignore[union-attr]
        before = swapped[-1] if swapped else ""
        if bare.lower() == "you" and (not before or before.lower() in CLAUSE_OPENERS or before.endswith(",")):
            swapped.append("I" + mark)
        else:
            swapped.append((AGREEMENT.get((before, bare.lower())) or SWAPS.get(bare.lower(), bare)) + mark)
    return swapped
