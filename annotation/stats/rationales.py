"""Ratings of rationales (Li, Neely and Nolte, 2021): faithfulness, plausibility and what lies behind them.

The votes also carry `shown`, `leaked`, `correct`, `cell_share`, `simulated_xe` and `simulated_x`. A cell is
one combination of `leaked` and `correct`. The sample has far more of the rare cells than the test set does.
"""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from annotation.questions import Question
from annotation.stats.correlation_errors import Labels, shifts_of
from annotation.stats.correlations import correlate
from annotation.stats.intervals import ANONYMOUS, Statistic
from annotation.stats.results import Row
from annotation.stats.scores import Metric, average_items, normalise_per_rater, sample_of, scale_ends
from annotation.stats.votes import RATIONALE_TEXTS, number_answers, number_groups
from botrunner.errors import InputError

CELL = ["leaked", "correct"]
SHOWN = ("both", "prediction", "gold")
METRICS = {"faithfulness": ("prediction", "both"), "plausibility": ("gold", "both")}
TRUTHS = {"yes": "yes", "true": "yes", "1": "yes", "no": "no", "false": "no", "0": "no", "": ""}


@dataclass(frozen=True)
class RationaleFigures:
    metrics: list[Metric] = field(default_factory=list)
    cells: list[Row] = field(default_factory=list)
    simulator: list[Row] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)


def measure_rationales(by_question: Mapping[Question, pd.DataFrame]) -> RationaleFigures:
    """Measure the first scale that was asked about rationales. Other studies get nothing."""
    for question, votes in by_question.items():
        if question.level == "interval" and (votes["shown"] != "").any():
            ratings = read_ratings(votes, question)
            ends = scale_ends(question, ratings["vote"])
            parts = {name: ratings[ratings["shown"].isin(shown)] for name, shown in METRICS.items()}
            return RationaleFigures(
                metrics=[weigh_cells(name, part, ends) for name, part in parts.items() if len(part)],
                cells=list(describe_cells(ratings, ends)),
                simulator=list(relate_to_simulator(parts["faithfulness"])),
                notes=[note for name, part in parts.items() for note in note_gaps(name, part)],
            )
    return RationaleFigures()


def read_ratings(votes: pd.DataFrame, question: Question) -> pd.DataFrame:
    """Return the votes as numbers, raw and normalised, weighted so that each item counts once."""
    ratings = votes.assign(**{name: votes[name].astype(str).str.lower() for name in RATIONALE_TEXTS})
    for name in RATIONALE_TEXTS:
        allowed = dict(zip(SHOWN, SHOWN, strict=True)) if name == "shown" else TRUTHS
        if len(wrong := ratings[~ratings[name].isin(list(allowed))]):
            expected = "prediction, gold or both" if name == "shown" else "yes, no or empty"
            item, given = wrong.iloc[0][["item", name]]
            raise InputError(f"Item {item} has “{given}” for {name}. It must be {expected}.")
        ratings[name] = ratings[name].map(allowed)
    if (ratings["cell_share"].le(0) | ratings["cell_share"].gt(100)).any():
        raise InputError("cell_share must be each cell's share of the test set: above 0, and at most 100.")
    # Only a correct prediction is shown as both, so a file need not say which are correct.
    ratings["correct"] = np.where(ratings["shown"] == "both", "yes", "no")
    vote = pd.Series(number_answers(votes, question.name), index=votes.index)
    is_named = (votes["rater"] != ANONYMOUS).all()
    normalised = normalise_per_rater(vote, votes["rater"]) if is_named else np.nan
    return average_items(ratings, vote).assign(normalised=normalised)


def weigh_cells(name: str, ratings: pd.DataFrame, ends: tuple[float, float]) -> Metric:
    """Return the mean rating that each bot would get on its whole test set."""
    weighted = pd.concat(stratify(own) for _, own in ratings.groupby("bot"))
    return Metric(name, weighted, is_share=False, is_derived=True, is_stratified=True, ends=ends)


def stratify(ratings: pd.DataFrame) -> pd.DataFrame:
    if ratings["cell_share"].isna().any():
        return ratings
    cell = number_groups(ratings, *CELL)
    items = np.bincount(cell, ratings["weight"])[cell]
    weight = ratings["weight"] * ratings["cell_share"] / items
    weight *= ratings["weight"].sum() / weight.sum()
    value, vote = ratings["value"], ratings["vote"]
    if items.round().min() > 1:
        # The cells' shares are known, so only the spread within cells is sampling error.
        centre, mean = np.bincount(cell, ratings["pull"])[cell] / items, np.average(value, weights=weight)
        value, vote = (mean + (x - centre) * np.sqrt(items / (items - 1)) for x in (value, vote))
    return ratings.assign(value=value, weight=weight, pull=vote * weight)


def describe_cells(ratings: pd.DataFrame, ends: tuple[float, float]) -> Iterator[Row]:
    """Yield each bot's six cells. As in the paper, every rating counts the same."""
    ordered = ratings.assign(shown=pd.Categorical(ratings["shown"], SHOWN))
    for (bot, shown, leaked), own in ordered.groupby(["bot", "shown", "leaked"]):
        unweighted = own.assign(value=own["vote"], weight=1.0, pull=own["vote"])
        summary = Metric("", unweighted, is_share=False, ends=ends).summarise(
            Statistic.of(sample_of(unweighted))
        )
        yield {
            "bot": bot,
            "correct": own["correct"].iloc[0],
            "shown": shown,
            "leaked": leaked or None,
            "share": own["cell_share"].iloc[0],
            "items": own["unit"].nunique(),
            "ratings": len(own),
            "mean": summary["value"],
            "low": summary["low"],
            "high": summary["high"],
            "normalised": own["normalised"].mean(),
        }


def relate_to_simulator(ratings: pd.DataFrame) -> Iterator[Row]:
    """Say whether explanations of a prediction were rated higher where the simulator recovered it."""
    inputs = {"both": "simulated_xe", "input": "simulated_x", "explanation": "leaked"}
    for bot, items in ratings.drop_duplicates("unit").groupby("bot"):
        for given, column in inputs.items():
            if len(known := items[items[column] != ""]):
                right, value = (known[column] == "yes").to_numpy(), known["value"]
                labels = Labels.behind(pd.Index(known["unit"]), None, shifts_of(ratings))
                figures = correlate(right.astype(float), value.to_numpy(), labels)
                yield {
                    "bot": bot,
                    "given": given,
                    "items": len(known),
                    "mean_if_right": value[right].mean(),
                    "mean_if_wrong": value[~right].mean(),
                    "pearson": figures.get("pearson", np.nan),
                    "low": figures.get("pearson_low", np.nan),
                    "high": figures.get("pearson_high", np.nan),
                }


def note_gaps(metric: str, ratings: pd.DataFrame) -> Iterator[str]:
    for bot, own in ratings.groupby("bot"):
        shares = own.drop_duplicates(CELL)["cell_share"]
        if own["cell_share"].isna().any():
            yield f"The {metric} of {bot} is a plain mean of the sample, because cell_share is not given."
        elif shares.sum() < 99.5:
            yield (
                f"The {metric} of {bot} rests on cells that make up {shares.sum():.0f}% of its test set. "
                "The other cells have no ratings."
            )
