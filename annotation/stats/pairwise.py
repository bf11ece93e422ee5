"""Side-by-side judgements: win rates, Bradley-Terry (1952) strengths and side bias. A tie is half a win."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import combinations

import numpy as np
import pandas as pd
from scipy.special import expit

from annotation.stats.comparisons import Comparison, judge
from annotation.stats.intervals import Estimate, Floats, Sample
from annotation.stats.results import Row
from annotation.stats.votes import SIDES, code_answers

_NEWTON_STEPS = 100


def orient(votes: pd.DataFrame, question: str) -> pd.DataFrame:
    """Name each vote's bots `a` and `b` alphabetically, whichever side they were on; `number` is a's win."""
    left, right = votes["bot"].astype(str), votes["opponent"].astype(str)
    left_win = 1 - code_answers(votes, question, SIDES) / 2
    a_is_left = left <= right
    return votes.assign(
        a=left.where(a_is_left, right),
        b=right.where(a_is_left, left),
        a_is_left=a_is_left,
        left_win=left_win,
        number=np.where(a_is_left, left_win, 1 - left_win),
    )


def align_sides(votes: pd.DataFrame, question: str) -> pd.DataFrame:
    """Give each vote the `number` that it would have with its item's bots on their usual sides.

    Chance agreement depends on how the winners are coded, and the bots' names must not decide that.
    """
    oriented = orient(votes, question)
    sides = oriented["a_is_left"].groupby(oriented["unit"])
    share = sides.transform("mean")
    a_is_usually_left = (share > 0.5) | ((share == 0.5) & sides.transform("first"))
    return votes.assign(number=oriented["number"].where(a_is_usually_left, 1 - oriented["number"]))


def _share(votes: pd.DataFrame, won: pd.Series, weight: pd.Series | float = 1.0) -> tuple[Row, Estimate]:
    sample = Sample.of(won, votes["context"], votes["rater"], weight)
    estimate = sample.estimate()
    low, high = estimate.share_interval(len(sample.contexts))
    row = {"value": 100 * estimate.value, "low": 100 * low, "high": 100 * high}
    return row, estimate.at_least(1 / len(sample.contexts))


def win_rates(votes: pd.DataFrame) -> Iterator[Row]:
    """Yield each pair's record, the bot that won more first."""
    for (a, b), games in votes.groupby(["a", "b"]):
        won = games["number"]
        if won.mean() < 0.5:
            a, b, won = b, a, 1 - won
        record = {name: int((won == x).sum()) for name, x in (("wins", 1), ("ties", 0.5), ("losses", 0))}
        yield {"a": a, "b": b, **record, **_share(games, won)[0]}


def overall_win_rates(votes: pd.DataFrame) -> list[Row]:
    """Return each bot's share of wins against all its opponents, best first."""
    both = pd.concat([votes.assign(bot=votes["a"]), votes.assign(bot=votes["b"], number=1 - votes["number"])])
    rows = [
        {"bot": bot, **_share(games, games["number"])[0], "items": games["unit"].nunique(), "unit": "percent"}
        for bot, games in both.groupby("bot")
    ]
    return sorted(rows, key=lambda row: -round(row["value"], 8))


def side_bias(votes: pd.DataFrame) -> Row:
    """Return the left side's win rate, weighted so that each bot of a pair is on the left equally often."""
    votes = votes[votes.groupby(["a", "b"])["a_is_left"].transform("nunique") == 2]
    if votes.empty:
        return {}
    pair, side = (votes.groupby(keys)["number"] for keys in (["a", "b"], ["a", "b", "a_is_left"]))
    row, estimate = _share(votes, votes["left_win"], pair.transform("size") / side.transform("size"))
    return row | {"p": estimate.p_value(0.5)}


class BradleyTerry:
    """Maximum-likelihood strengths, with errors that allow for contexts and raters.

    They exist only if the bots are `connected` by comparisons. If some bots never lost to the rest, no finite
    strengths fit, and each pair that met is `padded` with one tie.
    """

    def __init__(self, votes: pd.DataFrame) -> None:
        self._votes = votes
        codes, bots = pd.factorize(pd.concat([votes["a"], votes["b"]]), sort=True)
        self._a, self._b = codes.reshape(2, -1)
        won = votes["number"].to_numpy()
        wins = np.zeros((len(bots), len(bots)))
        np.add.at(wins, (self._a, self._b), won)
        np.add.at(wins, (self._b, self._a), 1 - won)
        self._met = wins + wins.T > 0
        self.connected, self.padded = _reaches_all(self._met), not _reaches_all(wins > 0)
        self._strength, self._covariance = _fit(wins + self.padded * self._met / 2)
        self._surprise = won - expit(self._strength[self._a] - self._strength[self._b])
        self._unit = dict(zip(bots, np.eye(len(bots)), strict=True))
        scores = dict(zip(bots, self._strength.round(9).tolist(), strict=True))
        self.scores = dict(sorted(scores.items(), key=lambda pair: -pair[1])) if self.connected else {}

    def strengths(self) -> Iterator[Row]:
        for bot in self.scores:
            estimate = self._estimate(self._unit[bot])
            low, high = estimate.interval()
            yield {"bot": bot, "value": estimate.value, "low": low, "high": high}

    def compare(self, metric: str) -> list[Row]:
        """Test each pair. The difference is the expected wins less losses of `a` against `b`, in points."""
        contexts = self._votes["context"].nunique()
        pairs = [
            Comparison(a, b, self._estimate(self._unit[a] - self._unit[b]), paired=True, contexts=contexts)
            for a, b in combinations(self.scores, 2)
        ]
        return [
            row | {name: 100 * np.tanh(row[name] / 2) for name in ("difference", "low", "high")}
            for row in judge(pairs, metric, scale=1)
        ]

    def _estimate(self, contrast: Floats) -> Estimate:
        direction = self._covariance @ contrast
        moves = len(self._surprise) * self._surprise * (direction[self._a] - direction[self._b])
        estimate = Sample.of(moves, self._votes["context"], self._votes["rater"]).estimate()
        # A clean sweep, or nothing but ties, leaves no surprises to measure the error by.
        if self.padded or estimate.error < 1e-9:
            estimate = estimate.at_least(float(contrast @ direction) ** 0.5)
        return replace(estimate, value=float(contrast @ self._strength))


def _reaches_all(edges: np.ndarray) -> bool:
    reach = edges | np.eye(len(edges), dtype=bool)
    for _ in range(len(edges).bit_length()):
        reach = reach @ reach
    return bool(reach.all())


def _fit(wins: Floats) -> tuple[Floats, Floats]:
    """Return strengths that average zero, and the inverse of the information about them."""
    games, strength = wins + wins.T, np.zeros(len(wins))
    for _ in range(_NEWTON_STEPS):
        chance = expit(strength[:, None] - strength)
        curvature = games * chance * (1 - chance)
        covariance = np.linalg.pinv(np.diag(curvature.sum(axis=1)) - curvature, rcond=1e-10, hermitian=True)
        step = covariance @ (wins - games * chance).sum(axis=1)
        strength += step / max(1.0, np.abs(step).max())
        if np.abs(step).max() < 1e-12:
            break
    return strength, covariance
