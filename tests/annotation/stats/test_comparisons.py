import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from statsmodels.stats.multitest import multipletests

from annotation.stats.comparisons import holm
from annotation.stats.ranking import rank
from tests.annotation.stats.tables import results_of, row, simulate, table


@settings(derandomize=True, max_examples=6, deadline=None, database=None)
@given(st.lists(st.floats(0, 1), min_size=1, max_size=10))
def test_holm_agrees_with_statsmodels(p_values):
    assert holm(np.array(p_values)) == pytest.approx(multipletests(p_values, method="holm")[1])


def test_the_ranking_shows_which_bots_cannot_be_told_apart():
    results = results_of(simulate(0, 0, -35, contexts=200).judgements())
    places = {bot: row(results.ranking, metric="ssa", bot=bot) for bot in "abc"}
    summary = {bot: (place.best_rank, place.worst_rank, place.tied_with) for bot, place in places.items()}
    assert summary == {"a": (1, 2, ["b"]), "b": (1, 2, ["a"]), "c": (3, 3, [])}
    assert row(results.split_half, metric="ssa").spearman >= 0.5


def test_bots_are_compared_on_the_contexts_that_they_share():
    results = results_of(table("sensible", *"yyyynnnnnn"), table("sensible", *"yyyn", bot="b"))
    comparison = row(results.comparisons, a="a", b="b")
    assert (comparison.difference, comparison.paired, comparison.contexts) == (pytest.approx(25), True, 4)
    assert not comparison.different


def test_bots_with_their_own_contexts_are_compared_on_all_of_them():
    own = table("sensible", *"ynnn", bot="b", context=list("wxyz"))
    comparison = row(results_of(table("sensible", *"yyyn"), own).comparisons, a="a")
    assert (comparison.difference, comparison.paired, comparison.contexts) == (pytest.approx(50), False, 8)


@pytest.mark.parametrize(("contexts", "different"), [(3, False), (12, True)])
def test_a_clean_sweep_is_significant_only_with_enough_contexts(contexts, different):
    results = results_of(table("sensible", *"y" * contexts), table("sensible", *"n" * contexts, bot="b"))
    assert row(results.comparisons, a="a").different is different


def verdicts(*wins):
    return [{"a": a, "b": b, "difference": 1, "different": True} for a, b in wins]


def places(ranks):
    return [(row["bot"], row["rank"], row["best_rank"], row["worst_rank"]) for row in ranks]


def test_no_bot_stands_above_one_that_beat_it():
    ranks = rank({"a": 70, "b": 69, "c": 60}, verdicts("ba"), "ssa")
    assert places(ranks) == [("b", 1, 1, 2), ("a", 2, 2, 3), ("c", 3, 1, 3)]


def test_bots_that_beat_each_other_in_a_circle_share_a_rank():
    ranks = rank({"a": 60, "b": 55, "c": 50, "d": 10}, verdicts("ab", "bc", "ca", "ad"), "better")
    assert places(ranks) == [("a", 1, 1, 3), ("b", 1, 1, 4), ("c", 1, 1, 4), ("d", 4, 2, 4)]


def test_identical_bots_tie():
    results = results_of(table("sensible", *"yyny"), table("sensible", *"yyny", bot="b"))
    assert (row(results.comparisons, a="a").p, results.ranking["rank"].tolist()) == (1, [1, 1])
