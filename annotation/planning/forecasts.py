"""What a study of a given size can detect, and what share of the full protocol's labels it takes."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace
from statistics import NormalDist

import numpy as np
import pandas as pd

from annotation.extensions.tasks import TASK_TYPES, Size
from annotation.planning.assumptions import scores_ssa
from annotation.spec.rules import Rules
from annotation.stats import planning
from annotation.stats.intervals import ERROR_RATE
from annotation.stats.simulation import Crowd, System
from annotation.stats.trials import Design, Stop
from botrunner.errors import InputError

# Beyond these, a plan would take long and change little.
MOST_BOTS, MOST_PILOT_BOTS, MOST_PILOT_RATERS = 20, 4, 15
# Meena's alpha for sensibleness, taken as the correlation between two raters' choices of side.
PAIRWISE_AGREEMENT = 0.42


class Forecast:
    """For a campaign that compares nothing. A `gap` lies between neighbours among evenly spaced bots."""

    metric: str | None = None
    scores: Sequence[float] = ()

    def share_of_labels(self, stop: Stop, units: float, gap: float | None = None) -> float:
        return 1

    def detectable_gap(self, stop: Stop, units: float) -> float:
        return math.nan

    def power(self, stop: Stop, units: float, gap: float) -> float:
        return math.nan

    def units_needed(self, stop: Stop, gap: float) -> int | None:
        return None


class ScoresForecast(Forecast):
    """For bots that are scored one reply at a time."""

    def __init__(
        self, rules: Rules, size: Size, systems: Mapping[str, System], pilot: pd.DataFrame | None
    ) -> None:
        self.bots = min(len(systems), MOST_BOTS)
        self.design = Design(
            raters_per_item=min(rules.raters_per_item, MOST_PILOT_RATERS),
            items_per_rater=rules.items_per_rater * len(size.labels_each),
            chat=bool(size.replies_in_chat),
            chat_replies=size.labels_each,
            margin=rules.margin,
            questions=rules.questions,
        )
        ranked = sorted(systems.values(), key=lambda system: -system.ssa)
        if pilot is None:
            few = {str(place): ranked[place] for place in _spread_out(len(ranked), MOST_PILOT_BOTS)}
            self.pilot = planning.Pilot.like_meena(self.design, few)
        else:
            self.pilot = planning.Pilot.measure(_on_same_questions(pilot, rules), self.design)
        self.metric, scores = self.pilot.metric, self.pilot.scores
        if pilot is None and (scores_ssa(rules.questions) or rules.questions[0].type == "binary"):
            true = [Crowd().true_score(system, self.design.raters_per_item) for system in ranked]
            scores = tuple(system.ssa if self.metric == "ssa" else system.sensible for system in true)
        self.scores = np.quantile(scores, np.linspace(1, 0, self.bots)).tolist()

    def share_of_labels(self, stop: Stop, units: float, gap: float | None = None) -> float:
        scores = self.scores if gap is None else planning.evenly_spaced(self.bots, gap)
        bought, full = (
            planning.forecast(self._design(rule, units), self.pilot, scores).labels
            for rule in (stop, "never")
        )
        return bought / full

    def detectable_gap(self, stop: Stop, units: float) -> float:
        return planning.detectable_gap(self._design(stop, units), self.pilot, self.bots)

    def power(self, stop: Stop, units: float, gap: float) -> float:
        scores = planning.evenly_spaced(self.bots, gap)
        return planning.forecast(self._design(stop, units), self.pilot, scores).power

    def units_needed(self, stop: Stop, gap: float) -> int | None:
        return planning.contexts_needed(self._design(stop, 1), self.pilot, self.bots, gap)

    def _design(self, stop: Stop, units: float) -> Design:
        return replace(self.design, stop=stop, contexts=max(1, round(units)))


class PairwiseForecast(Forecast):
    """A gap is a win rate's distance from 50%. It assumes no ties, and allows for every pair's test."""

    metric = "win rate above 50%"

    def __init__(self, rules: Rules, bots: int) -> None:
        self.spread = 50 * math.sqrt(PAIRWISE_AGREEMENT + (1 - PAIRWISE_AGREEMENT) / rules.raters_per_item)
        self.threshold = NormalDist().inv_cdf(1 - ERROR_RATE / 2 / math.comb(bots, 2))

    def detectable_gap(self, stop: Stop, units: float) -> float:
        gap = (self.threshold + NormalDist().inv_cdf(planning.POWER)) * self.spread / math.sqrt(units or 1)
        return gap if gap <= 50 else math.nan

    def power(self, stop: Stop, units: float, gap: float) -> float:
        return NormalDist().cdf(gap * math.sqrt(units) / self.spread - self.threshold)

    def units_needed(self, stop: Stop, gap: float) -> int | None:
        many = planning.MOST_CONTEXTS
        ratio = self.detectable_gap(stop, many) / gap
        return math.ceil(many * ratio**2) if ratio <= 1 else None


def choose_forecast(
    rules: Rules, size: Size, systems: Mapping[str, System], pilot: pd.DataFrame | None
) -> Forecast:
    task = TASK_TYPES[rules.task]
    is_scored = not task.raters_write_as and any(question.level for question in rules.questions)
    if is_scored and not task.compares_pairs:
        return ScoresForecast(rules, size, systems, pilot)
    if pilot is not None:
        raise InputError(
            "A pilot informs only campaigns that score single replies. Plan this one without it."
        )
    return PairwiseForecast(rules, len(systems)) if is_scored else Forecast()


def _spread_out(count: int, most: int) -> list[int]:
    return np.linspace(0, count - 1, min(count, most)).round().astype(int).tolist()


def _on_same_questions(pilot: pd.DataFrame, rules: Rules) -> pd.DataFrame:
    scored = [question.name for question in rules.questions if question.level]
    if unasked := [name for name in scored if not (pilot["question"] == name).any()]:
        raise InputError(f"The pilot has no answers to {unasked[0]}. Use one that asked the same questions.")
    return pilot[pilot["question"].isin(scored)]
