"""Bots that were rated at different times. The raters of a later round may be stricter or kinder.

Items that were rated again bridge the rounds: their change in score is the raters', not the bots'.
"""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from annotation.stats.intervals import Floats
from annotation.stats.log_odds import LogOdds
from annotation.stats.majority import FEWEST_RERATINGS, RERATED
from annotation.stats.scores import Metric

_NEGLIGIBLE_SHARE = 0.02


def infer_rounds(votes: pd.DataFrame) -> pd.DataFrame:
    """Give rounds to a table that has re-rated items but names none.

    A bot came later if none of its own replies was rated again, and those who rated again also rated it.
    """
    again = votes["left_out"] == RERATED
    if not again.any() or votes["rating_round"].nunique() > 1:
        return votes
    is_shared = votes["judgement"].isin(votes["judgement"][~votes["once"]])
    by_later_raters = votes["rater"].isin(votes["rater"][again])[~is_shared].groupby(votes["bot"]).mean()
    later_bots = by_later_raters.index[by_later_raters > 0.25].difference(
        [*votes["bot"][again & ~is_shared].unique()]
    )
    has_old_bot = votes["judgement"].isin(votes["judgement"][is_shared & ~votes["bot"].isin(later_bots)])
    return votes.assign(rating_round=1.0 + (again | (votes["bot"].isin(later_bots) & ~has_old_bot)))


@dataclass(frozen=True)
class _Bridge:
    change: LogOdds
    shift: Floats
    """The share of the votes in each round now, less that at the first rating."""


class Rounds:
    """Takes a metric's votes to the raters of the first round in which a bot was mainly rated."""

    def __init__(self, metric: Metric, again: Metric | None) -> None:
        self._metric = metric
        every = [each.votes["rating_round"].unique() for each in (metric, again) if each]
        self._numbers = np.unique(np.concatenate(every))
        self.are_several = metric.votes["rating_round"].nunique() > 1
        self._bridges: list[_Bridge] = []
        if not self.are_several:
            return
        self._reference = min(self._shares(own).argmax() for own in metric.by_bot.values())
        if again:
            later = again.votes[again.votes["once"] & again.votes["unit"].isin(metric.votes["unit"])]
            groups = later.groupby(later.groupby("unit")["rating_round"].transform("max"))
            self._bridges = [bridge for _, own in groups if (bridge := self._bridge(own))]
        self._shifts = np.array([bridge.shift for bridge in self._bridges]).reshape(
            -1, len(self._numbers) - 1
        )

    def drift(self, votes: pd.DataFrame) -> list[LogOdds]:
        """Return what later raters added to these votes' score, by each bridge that bears on them."""
        if not self._bridges:
            return []
        factors = zip(self._factors(votes), self._bridges, strict=True)
        return [bridge.change * factor for factor, bridge in factors if abs(factor) > _NEGLIGIBLE_SHARE]

    def are_comparable(self, first: pd.DataFrame, second: pd.DataFrame) -> bool:
        """Whether the bridges span all the difference between the rounds of two sets of votes."""
        gaps = [self._later(own) - self._factors(own) @ self._shifts for own in (first, second)]
        return bool(np.abs(gaps[0] - gaps[1]).sum() <= _NEGLIGIBLE_SHARE)

    def in_one_round(self, first: pd.DataFrame, second: pd.DataFrame) -> list[pd.DataFrame]:
        """Keep the items that were rated wholly in the round that the two have most in common."""
        number = self._numbers[np.minimum(self._shares(first), self._shares(second)).argmax()]
        return [own[~own["unit"].isin(own["unit"][own["rating_round"] != number])] for own in (first, second)]

    def _bridge(self, later: pd.DataFrame) -> _Bridge | None:
        if later["context"].nunique() < FEWEST_RERATINGS:
            return None
        earlier = self._metric.votes[self._metric.votes["unit"].isin(later["unit"])]
        shift = self._later(later) - self._later(earlier)
        change = LogOdds.of(later, self._metric.ends) - LogOdds.of(earlier, self._metric.ends)
        return _Bridge(change, shift) if np.abs(shift).max() >= 0.5 else None

    def _factors(self, votes: pd.DataFrame) -> Floats:
        return self._later(votes) @ np.linalg.pinv(self._shifts, rcond=0.1) if self._bridges else np.zeros(0)

    def _shares(self, votes: pd.DataFrame) -> Floats:
        place = np.searchsorted(self._numbers, votes["rating_round"])
        return np.bincount(place, votes["weight"], len(self._numbers)) / votes["weight"].sum()

    def _later(self, votes: pd.DataFrame) -> Floats:
        return np.delete(self._shares(votes), self._reference)
