"""What a rater's browser counts while they work: never which keys they press, nor what else they look at."""

from collections import Counter
from collections.abc import Mapping

FIELDS = ("pasted", "away", "keystrokes", "text_length")
"""What the page adds to each form: pastes, times that it lost the focus, edits, and characters sent."""


def add_signals(totals: Mapping[str, int], of_form: Mapping[str, int]) -> dict[str, int]:
    """Return an assignment's totals with one more form. Counts of zero are left out."""
    is_text = of_form["text_length"] > 0
    texts = {"texts": int(is_text), "texts_after_leaving": int(is_text and of_form["away"] > 0)}
    return dict(Counter(totals) + Counter(of_form) + Counter(texts))
