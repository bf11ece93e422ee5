"""What a reader must know about a set of results, in plain sentences."""

from collections.abc import Iterator

import pandas as pd

from annotation.stats.comparisons import MOST_BOTS
from annotation.stats.intervals import ANONYMOUS
from annotation.stats.results import Results

FEW_RATERS = 10
BUSIEST = 5


def write_notes(results: Results, votes: pd.DataFrame) -> Iterator[str]:
    if results.simulated:
        yield "These ratings are simulated. They say nothing about the bots."
    if votes.empty:
        yield "There are no judgements to score yet."
    else:
        yield from _on_raters(votes["rater"][votes["rater"] != ANONYMOUS].value_counts(normalize=True))
        yield from _on_stopping(results, votes)
    for reason, labels in results.left_out.groupby("reason")["labels"].sum().items():
        yield f"Left out ({reason}): {_count(labels, 'label')}."
    for row in results.agreement.dropna(subset="undefined").itertuples():
        yield f"Alpha is undefined for {row.question}: {row.undefined}."
    yield from results.correlations["warning"].dropna().unique()
    for row in results.side_bias[results.side_bias["p"] < 0.05].itertuples():
        yield f"On {row.question}, raters favour one side: the left wins {row.value:.0f}% of the time."
    for row in results.drift[results.drift["drifted"].astype(bool)].itertuples():
        yield (
            f"Raters have drifted: on the same items, {row.metric} moved by {row.difference:+.1f}. "
            "Comparisons between bots rated earlier and later may be off by about as much."
        )
    if results.counts["bots"] > MOST_BOTS:
        yield f"Bots are compared and ranked only where there are at most {MOST_BOTS}."
    if results.scores["value"].notna().gt(results.scores["low"].notna()).any():
        yield "There is no interval for a single context or chat, or a scale whose ratings are all alike."


def _on_raters(shares: pd.Series) -> Iterator[str]:
    raters, busiest = len(shares), shares.head(BUSIEST).sum()
    if raters == 0:
        yield "The ratings do not name their raters, so intervals cannot allow for raters' strictness."
    elif raters == 1:
        yield "There is one rater, so intervals describe that rater's opinion, not raters in general."
    elif raters < FEW_RATERS:
        yield f"With only {raters} raters, intervals are rough: others might score the bots differently."
    elif busiest > max(1 / 3, 2 * BUSIEST / raters):
        yield (
            f"{BUSIEST} of the {raters:,} raters gave {busiest:.0%} of the answers. The figures depend on "
            "those few, which widens the intervals."
        )


def _on_stopping(results: Results, votes: pd.DataFrame) -> Iterator[str]:
    if unfinished := results.counts["unfinished_items"]:
        yield f"Unfinished items ({unfinished:,}) count like the others, by the labels that they have so far."
    if not votes["in_full"].all():
        in_full = votes["unit"][votes["in_full"] & votes["once"]].nunique()
        yield (
            "Items stopped taking labels once their majorities were decided. Agreement, mean votes and "
            f"raters' label mix come from the {_count(in_full, 'item')} rated in full."
        )
    if (looks := votes["looks"].max()) >= 1:
        yield (
            f"Bots could stop at {_count(int(looks), 'planned look')}. Intervals and tests are widened to "
            "stay valid. Two bots are tested on the contexts of the last look that both completed."
        )
    if not votes["once"].all():
        yield "Identical replies were rated once. They count in each bot's score, but once in agreement."


def _count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"
