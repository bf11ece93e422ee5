"""Chats that were broken off. Raters leave bad chats, so the labels that are missing are not typical."""

from dataclasses import replace

import numpy as np
import pandas as pd

from annotation.stats.comparisons import holm
from annotation.stats.endings import BROKEN_OFF
from annotation.stats.intervals import ERROR_RATE, Sample, Statistic
from annotation.stats.results import Row
from annotation.stats.scores import Metric


def compare_dropout(votes: pd.DataFrame) -> list[Row]:
    """Return each bot's share of chats that were broken off, tested against that of all the others."""
    chats = votes[votes["chat_ending"] != ""].drop_duplicates(["bot", "context"])
    broken = chats["chat_ending"].isin(BROKEN_OFF)
    if not broken.any():
        return []
    rows = []
    for bot in chats["bot"].unique():
        is_own = chats["bot"] == bot
        own, rest = (
            Statistic.of(Sample.of(broken[side], chats["context"][side], chats["rater"][side]))
            for side in (is_own, ~is_own)
        )
        p = np.nan if is_own.all() else (own - rest).cautious_estimate(step=1).p_value()
        counts = {"bot": bot, "chats": int(is_own.sum()), "broken_off": int(broken[is_own].sum())}
        rows.append(counts | Metric("", chats, is_share=True).summarise(own) | {"p": p})
    # With two bots, both rows are one test.
    alone = np.array([row["p"] for row in rows])
    adjusted = holm(alone) if len(rows) > 2 else alone
    rows = [row | {"p": p, "differs": bool(p < ERROR_RATE)} for row, p in zip(rows, adjusted, strict=True)]
    return sorted(rows, key=lambda row: (-row["value"], row["bot"]))


def is_about_whole_chats(votes: pd.DataFrame) -> bool:
    return bool(votes["position"].isna().all() and votes["unit"].nunique() == votes["context"].nunique())


def weigh_broken_chats(metric: Metric) -> Metric:
    """Let the labels of a chat that was broken off stand in for those that it lacks.

    Two weightings bracket the truth. If raters leave for what they have just read, the labels so far say as
    much about the rest as the correlation within chats implies (generalised least squares). If they leave
    for what the whole chat is like, it counts in full, less its last label, which prompted the leaving.
    The weight is midway, and each vote's `leeway` is the distance to either.
    """
    votes = metric.votes
    is_broken = votes["chat_ending"].isin(BROKEN_OFF).to_numpy()
    if not is_broken.any() or is_about_whole_chats(votes):
        return metric
    chat, weight = pd.factorize(votes["context"])[0], votes["weight"].to_numpy()
    rated = np.bincount(chat, weight).round()
    is_whole = np.bincount(chat, is_broken) == 0
    usual = rated[is_whole].mean() if is_whole.any() else rated.max()
    correlation = _correlation_within_chats(votes, chat, rated)
    rated, full = rated[chat], np.maximum(rated[chat], usual)
    by_likeness = (1 + correlation * (full - 1)) / (1 + correlation * (rated - 1))
    is_last = (votes["position"] == votes["position"].groupby(chat).transform("max")).to_numpy()
    is_dropped = is_last & (rated > 1)
    in_full = np.where(is_dropped, 0, full / (rated - (np.bincount(chat, is_dropped) > 0)[chat]))
    factor = np.where(is_broken, (by_likeness + in_full) / 2, 1)
    leeway = weight * is_broken * (in_full - by_likeness) / 2
    return replace(
        metric, votes=votes.assign(weight=weight * factor, pull=votes["pull"] * factor, leeway=leeway)
    )


def slack_of(votes: pd.DataFrame) -> float:
    """Return how far the mean moves under either of the weightings that the votes' own lies between."""
    if "leeway" not in votes:
        return 0.0
    value, weight = votes["value"], votes["weight"]
    return float(np.average(value, weights=weight + votes["leeway"]) - np.average(value, weights=weight))


def _correlation_within_chats(votes: pd.DataFrame, chat: np.ndarray, rated: np.ndarray) -> float:
    """Of the values of two replies in one chat, about their bot's mean."""
    unit = pd.factorize(votes["unit"])[0]
    centred = (votes["value"] - votes["value"].groupby(votes["bot"]).transform("mean")) * votes["weight"]
    squares = (np.bincount(unit, centred) ** 2).sum()
    pairs = (rated * (rated - 1)).sum()
    if not pairs or squares < 1e-12:
        return 0.0
    covariance = ((np.bincount(chat, centred) ** 2).sum() - squares) / pairs
    return float(np.clip(covariance / (squares / rated.sum()), 0, 1))
