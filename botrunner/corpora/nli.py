"""The labels and punctuation that Circa and e-SNLI share once both are cast as natural language inference."""

import re

from botrunner.files.tables import Table

YES, NO, MIDDLE, NONE = "entailment", "contradiction", "neutral", "none"
LABELS = (YES, NO, MIDDLE, NONE)
INTERPRETATIONS = {YES: "Yes", NO: "No", MIDDLE: "In the middle, neither yes nor no"}

# Circa's relaxed scheme (Louis et al., 2020), which also takes in the strict scheme's finer labels.
SPELLINGS = {
    YES: ("yes", "probably yes / sometimes yes", "probably yes"),
    NO: ("no", "probably no"),
    MIDDLE: (
        "in the middle, neither yes nor no",
        "in the middle",
        "middle",
        "i am not sure how x will interpret y's answer",
    ),
    NONE: ("yes, subject to some conditions", "other", "na", "n/a"),
}
LABEL_OF = {spelling: label for label, spellings in SPELLINGS.items() for spelling in (label, *spellings)}

TOKENISED_QUOTE = re.compile(r"`` ?| ?''")
SPACE_BEFORE_MARK = re.compile(r" (?=[.,;:?!]( |$)|n't\b|'(s|m|d|re|ve|ll)\b)")


def label_of(text: str) -> str | None:
    """Return the label that a text names, in NLI's words or Circa's."""
    return LABEL_OF.get(" ".join(text.lower().replace("’", "'").split()).removesuffix("."))


def read_label(table: Table, row_number: int, text: str) -> str:
    if label := label_of(text):
        return label
    raise table.error(
        row_number,
        f"“{text[:60]}” is not a label. Write yes, no, in the middle, or one of {', '.join(LABELS)}.",
    )


def detokenise(text: str) -> str:
    """Undo a tokeniser's spacing and quotation marks, so that a model does not learn them."""
    return SPACE_BEFORE_MARK.sub("", TOKENISED_QUOTE.sub('"', " ".join(text.split())))
