"""Which bots differ, and the ranking that follows."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import combinations

import numpy as np
import pandas as pd

from annotation.stats.intervals import ERROR_RATE, Estimate, Floats, Sample
from annotation.stats.results import Row
from annotation.stats.scores import Metric, sample_of

MOST_BOTS = 100
SPLITS = 100


@dataclass(frozen=True)
class Comparison:
    """Bot `a` minus bot `b`. It is not `testable` before a sequential study's first look."""

    a: str
    b: str
    estimate: Estimate
    paired: bool
    contexts: int
    testable: bool = True


def compare(
    a: str, b: str, first: Sample, second: Sample, step: float = 1.0, is_stratified: bool = False
) -> Comparison:
    """Compare two bots on the contexts that they share, or on all if that is under half of the fewer.

    `step` is how far off one vote might have been. A stratified sample is kept whole, or its weights
    would no longer hold.
    """
    shared = np.intersect1d(first.contexts, second.contexts, assume_unique=True)
    contexts = len(first.contexts) + len(second.contexts) - len(shared)
    paired = len(shared) >= max(2, min(len(first.contexts), len(second.contexts)) / 2)
    if paired and len(shared) < contexts and not is_stratified:
        first, second = (sample.where(np.isin(sample.context, shared)) for sample in (first, second))
        contexts = len(shared)
    # A handful of contexts that all agree show no spread: allow that one of them might not have.
    floor = step / min(len(first.contexts), len(second.contexts))
    return Comparison(a, b, first.estimate(minus=second).at_least(floor), paired, contexts)


def compare_bots(metric: Metric) -> Iterator[Comparison]:
    """Compare every pair. A sequential study's tests hold only at its looks, so any later labels wait."""
    looked = metric.samples
    if metric.looks:
        seen = {bot: votes[votes["look"].notna()] for bot, votes in metric.by_bot.items()}
        looked = {bot: sample_of(votes) for bot, votes in seen.items() if len(votes)}
    for a, b in combinations(metric.samples, 2):
        testable = a in looked and b in looked
        samples = looked if testable else metric.samples
        yield replace(
            compare(a, b, samples[a], samples[b], metric.step, metric.is_stratified), testable=testable
        )


def holm(p_values: Floats) -> Floats:
    """Return Holm's adjusted p-values along the last axis. A test not yet made (NaN) counts in the family."""
    order = np.argsort(p_values, axis=-1)
    steps = np.take_along_axis(p_values, order, axis=-1) * np.arange(p_values.shape[-1], 0, -1)
    adjusted = np.empty_like(p_values)
    np.put_along_axis(adjusted, order, np.maximum.accumulate(steps, axis=-1).clip(max=1), axis=-1)
    return adjusted


def judge(comparisons: Sequence[Comparison], metric: str, scale: float, looks: int = 1) -> list[Row]:
    """Test a family of comparisons, sharing the error rate equally between the planned looks."""
    alone = np.array([pair.estimate.p_value() if pair.testable else math.nan for pair in comparisons])
    rows = []
    for pair, p_unadjusted, p in zip(comparisons, alone, holm(alone * looks), strict=True):
        low, high = pair.estimate.interval(ERROR_RATE / looks)
        if scale == 100:
            low, high = np.clip([low, high], -1, 1)
        rows.append(
            {"a": pair.a, "b": pair.b, "metric": metric, "difference": scale * pair.estimate.value}
            | {"low": scale * low, "high": scale * high, "p": p, "p_unadjusted": p_unadjusted}
            | {"different": bool(p < ERROR_RATE), "paired": pair.paired, "contexts": pair.contexts}
        )
    return rows


def rank(scores: Mapping[str, float], judged: Sequence[Row], metric: str) -> Iterator[Row]:
    """Rank bots by score, with the best and worst place that the significant differences leave to each."""
    beats = {
        (row["a"], row["b"])[:: 1 if row["difference"] > 0 else -1] for row in judged if row["different"]
    }
    for bot, score in scores.items():
        above = {other for other in scores if (other, bot) in beats}
        below = {other for other in scores if (bot, other) in beats}
        yield {
            "bot": bot,
            "metric": metric,
            "rank": 1 + sum(other > score + 1e-10 for other in scores.values()),
            "best_rank": 1 + len(above),
            "worst_rank": len(scores) - len(below),
            "tied_with": [other for other in scores if other not in {bot, *above, *below}],
        }


def split_half(samples: Mapping[str, Sample], rng: np.random.Generator) -> Row:
    """Return the mean Spearman correlation between the rankings of two random halves of the contexts."""
    cells = [samples[bot] for bot in sorted(samples)]
    bot = np.repeat(np.arange(len(cells)), [len(sample.contexts) for sample in cells])
    context = pd.factorize(np.concatenate([sample.contexts for sample in cells]))[0]
    total, weight = np.concatenate([sample.context_sums for sample in cells], axis=1)
    # Contexts are dealt in the order of their contents, so that their names and order make no difference.
    salts = rng.random((2, len(cells)))
    contents = np.bincount(context, salts[0, bot] * total.round(6) + salts[1, bot] * weight.round(6))
    place = np.argsort(np.argsort(contents))[context]
    means = np.empty((SPLITS, 2, len(cells)))
    for split in means:
        side = rng.permutation(len(contents))[place] % 2 * len(cells) + bot
        totals, weights = (np.bincount(side, column, split.size) for column in (total, weight))
        split[:] = (totals / np.where(weights > 0, weights, np.nan)).reshape(split.shape)
    complete = means[~np.isnan(means).any(axis=(1, 2))].round(10)
    one, other = (pd.DataFrame(complete[:, half]).rank(axis="columns") for half in (0, 1))
    one, other = (ranks - (len(cells) + 1) / 2 for ranks in (one, other))
    spearman = (one * other).sum(axis=1) / ((one**2).sum(axis=1) * (other**2).sum(axis=1)) ** 0.5
    same = 100 * (one == other).all(axis=1).mean()
    return {"spearman": spearman.mean(), "same_order": same, "splits": len(complete)}
