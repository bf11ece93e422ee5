"""Whether raters have changed since a study's first labels, seen on items that were rated again."""

from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd

from annotation.questions import Question
from annotation.stats.comparisons import compare, holm
from annotation.stats.intervals import ERROR_RATE, Sample
from annotation.stats.majority import RERATED
from annotation.stats.results import Row
from annotation.stats.scores import Metric, build_metrics
from annotation.stats.votes import split_by_question


def measure_drift(votes: pd.DataFrame, questions: Sequence[Question]) -> list[Row]:
    """Compare the votes left out as `RERATED` with those that count, on the same items rated in full.

    It compares mean votes, which unlike majorities do not depend on the number of raters.
    """
    votes = votes[votes["in_full"] & votes["once"]]
    later = votes[votes["left_out"] == RERATED]
    if later.empty:
        return []
    earlier = votes[(votes["left_out"] == "") & votes["unit"].isin(later["unit"])]
    before, after = (
        {metric.name: metric for metric in build_metrics(split_by_question(own, questions))}
        for own in (earlier, later)
    )
    names = [name for name, metric in before.items() if name in after and not metric.is_derived]
    rows = [row for name in names for row in _compare_rounds(before[name], after[name])]
    adjusted = holm(np.array([row["p"] for row in rows]))
    return [row | {"p": p, "drifted": bool(p < ERROR_RATE)} for row, p in zip(rows, adjusted, strict=True)]


def _compare_rounds(before: Metric, after: Metric) -> Iterator[Row]:
    shared = np.intersect1d(before.votes["unit"], after.votes["unit"])
    if not len(shared):
        return
    rounds = (metric.votes[metric.votes["unit"].isin(shared)] for metric in (before, after))
    earlier, later = (Sample.of(own["vote"], own["context"], own["rater"], own["weight"]) for own in rounds)
    change = compare("later", "earlier", later, earlier, before.step).estimate
    low, high = change.interval()
    figures = {
        "earlier": earlier.mean,
        "later": later.mean,
        "difference": change.value,
        "low": low,
        "high": high,
    }
    scaled = {name: before.scale * figure for name, figure in figures.items()}
    yield {"metric": before.name, "items": len(shared), **scaled, "p": change.p_value()}
