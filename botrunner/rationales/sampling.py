"""Choosing the rationales that people rate, and the interpretations shown beside them."""

import hashlib
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Literal

from botrunner.corpora.nli import INTERPRETATIONS
from botrunner.rationales.files import Rationale

PER_CELL = 15
EXTRA = 41


@dataclass(frozen=True)
class Showing:
    """A rationale with one interpretation: the model's prediction, the gold label, or what is both."""

    rationale: Rationale
    shown: Literal["prediction", "gold", "both"]
    label: str
    cell_share: float  # in percent, of all the rationales that could have been drawn


def why_unfit(rationale: Rationale) -> str | None:
    """Return what keeps a rationale from being rated, as a key of `FAULTS`."""
    if rationale.dialogue.gold not in INTERPRETATIONS:
        return rationale.fault or "gold_none"
    return rationale.fault or ("garbled" if rationale.dialogue.garbled else None)


def cell_of(rationale: Rationale) -> tuple[bool | None, bool]:
    return rationale.leaked, rationale.correct


def draw_sample(rationales: Sequence[Rationale], per_cell: int, extra: int, seed: int) -> Iterator[Showing]:
    """Draw equally from each cell of leaked × correct, and then more at random.

    The order of the draw depends on the dialogues' ids alone, so models share dialogues where they can.
    """
    fit = [rationale for rationale in rationales if not why_unfit(rationale)]
    sizes = Counter(map(cell_of, fit))
    met: Counter[tuple[bool | None, bool]] = Counter()
    drawn: list[Rationale] = []
    rest: list[Rationale] = []
    for rationale in _shuffled(fit, f"{seed}"):
        met[cell := cell_of(rationale)] += 1
        (drawn if met[cell] <= per_cell else rest).append(rationale)
    # Shuffled anew, as the rest begins with the commonest cell.
    for rationale in drawn + _shuffled(rest, f"{seed} extra")[:extra]:
        share = 100 * sizes[cell_of(rationale)] / len(fit)
        if rationale.correct:
            yield Showing(rationale, "both", rationale.prediction, share)
        else:
            yield Showing(rationale, "prediction", rationale.prediction, share)
            yield Showing(rationale, "gold", rationale.dialogue.gold, share)


def _shuffled(rationales: Sequence[Rationale], salt: str) -> list[Rationale]:
    return sorted(rationales, key=lambda row: hashlib.sha256(f"{salt} {row.dialogue.id}".encode()).digest())
