"""The errors of correlations between replies' scores, which share contexts and raters.

A coefficient is nearly the mean of each point's influence on it, so it can be clustered like any mean. A
rater's pull is the change in that influence when their votes are taken out of the point.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd

from annotation.stats.intervals import Codes, Estimate, Floats, Sample

_MOST_LEVELS = 200


def shifts_of(votes: pd.DataFrame, rule: str = "mean") -> pd.DataFrame:
    """Give each vote the `shift` that it makes in its unit's value, against a vote that is merely typical."""
    typical = votes["weight"] * votes["vote"].mean() * (rule == "mean")
    return votes[["unit", "context", "rater"]].assign(shift=votes["pull"] - typical)


@dataclass(frozen=True)
class Labels:
    """An entry for each point and rater, with how far their votes shift the point along each axis."""

    point: Codes
    context: Codes
    rater: Codes
    shifts: Floats

    @classmethod
    def behind(cls, units: pd.Index, x: pd.DataFrame | None, y: pd.DataFrame | None) -> Self:
        """Take the points' units, and the `shifts_of` each axis that raters gave."""
        axes = {"x": x, "y": y}
        votes = pd.concat(
            own.rename(columns={"shift": axis}) for axis, own in axes.items() if own is not None
        )
        votes = votes[votes["unit"].isin(units)].reindex(columns=["unit", "context", "rater", *axes])
        summed = votes.groupby(["unit", "context", "rater"]).sum().reset_index()
        clusters = summed["context"].to_numpy(), summed["rater"].to_numpy()
        return cls(units.get_indexer(pd.Index(summed["unit"])), *clusters, summed[[*axes]].to_numpy().T)


def estimate_errors(x: Floats, y: Floats, labels: Labels) -> dict[str, Estimate]:
    """Return the standard error and degrees of freedom of `pearson`, `spearman` and `kendall`."""
    (row, rows), (column, columns) = _levels(x), _levels(y)
    if len(rows) < 2 or len(columns) < 2:
        return {}
    shares = np.zeros((len(rows), len(columns)))
    np.add.at(shares, (row, column), 1 / len(x))
    point = labels.point
    at = row[point], column[point]
    without = [
        np.interp(levels[place] - shift, levels, np.arange(len(levels)))
        for levels, place, shift in zip((rows, columns), at, labels.shifts, strict=True)
    ]
    weight = 1 / np.bincount(point)[point]
    return {
        name: Sample.of(
            table[at], labels.context, labels.rater, weight, table[at] - _between(table, *without)
        ).estimate()
        for name, table in _influences(shares, rows, columns).items()
    }


def _levels(values: Floats) -> tuple[Codes, Floats]:
    """Return each value's level, and the levels. Many distinct values are pooled with their neighbours."""
    level = np.unique(values, return_inverse=True)[1]
    level = level * min(_MOST_LEVELS, level.max() + 1) // (level.max() + 1)
    return level, np.bincount(level, values) / np.bincount(level)


def _between(table: Floats, row: Floats, column: Floats) -> Floats:
    from scipy.ndimage import map_coordinates

    return map_coordinates(table, [row, column], order=1, mode="nearest")


def _influences(shares: Floats, x: Floats, y: Floats) -> dict[str, Floats]:
    """Return each coefficient's derivative by the share of points in each cell, but for a constant."""
    of_x, of_y = shares.sum(axis=1), shares.sum(axis=0)
    above_x, above_y = (np.sign(levels[:, None] - levels) for levels in (x, y))
    x, y = x - of_x @ x, y - of_y @ y
    u, v = above_x @ of_x, above_y @ of_y  # centred mid-ranks
    concordance = above_x @ shares @ above_y.T

    def ratio(joint: Floats, across: Floats, down: Floats, order: int) -> Floats:
        """Of joint / √(across × down), where each is the derivative of a form of this order in the shares."""
        top, left, right = (shares * joint).sum() / order, of_x @ across / order, of_y @ down / order
        return (joint - top / 2 * (across[:, None] / left + down / right)) / np.sqrt(left * right)

    # A point also moves the ranks of all the others.
    ranked = np.outer(u, v) + (shares @ v @ above_x)[:, None] + u @ shares @ above_y
    return {
        "pearson": ratio(np.outer(x, y), x**2, y**2, order=1),
        "spearman": ratio(ranked, u**2 + 2 * (of_x * u) @ above_x, v**2 + 2 * (of_y * v) @ above_y, order=3),
        "kendall": ratio(2 * concordance, 2 * (1 - of_x), 2 * (1 - of_y), order=2),
    }
