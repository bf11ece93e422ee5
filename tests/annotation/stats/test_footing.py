"""Bots that were rated under unequal conditions. The validity suite measures the error rates."""

import math

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit, logit
from scipy.stats import norm

from annotation.questions import Question
from annotation.stats import analyse
from annotation.stats.majority import RERATED
from annotation.stats.peeking import Reading
from tests.annotation.stats.tables import QUESTIONS, results_of, row, simulate, table


def scores(results):
    return dict(zip(results.scores["bot"], results.scores["value"], strict=True))


def test_a_bot_that_lacks_the_hard_contexts_does_not_rank_first():
    better, worse = table("sensible", *"y" * 68, *"n" * 32), table("sensible", *"y" * 56, *"n" * 14, bot="b")
    results = results_of(better, worse)
    assert scores(results) == pytest.approx({"a": 100 * 68 / 70, "b": 80})
    assert results.scores[["items", "unadjusted"]].to_numpy().tolist() == [[70, 68], [70, 80]]
    assert results.ranking["bot"].tolist() == ["a", "b"]
    assert row(results.comparisons, a="a", b="b").different


def test_a_bot_with_few_contexts_costs_the_others_none():
    results = results_of(
        table("sensible", *"y" * 60, *"n" * 40), table("sensible", *"y" * 15, *"n" * 5, bot="b")
    )
    odds = (60.5 / 40.5) * (15.5 / 5.5) / (20.5 / 0.5)
    assert scores(results) == pytest.approx({"a": 60, "b": 101 * odds / (1 + odds) - 0.5})
    assert results.scores["adjusted"].tolist() == [[], ["few contexts"]]


def test_bots_that_share_contexts_only_with_their_neighbours_are_placed_through_them():
    hard, fair, easy, easiest = "nnnnnnnnyy", "nnnnyyyyyy", "nnyyyyyyyy", "yyyyyyyyyy"
    bots = {"a": (0, hard * 3 + fair), "b": (30, hard + fair * 2 + easy), "c": (60, fair + easiest * 3)}
    results = results_of(
        *(table("sensible", *votes, bot=bot, context=range(at, at + 40)) for bot, (at, votes) in bots.items())
    )
    assert results.scores["bot"].tolist() == ["a", "b", "c"]
    assert results.scores["unadjusted"].tolist()[1:] == pytest.approx([55, 90])
    assert row(results.comparisons, a="a", b="c").basis == "model"


def test_bots_of_a_static_campaign_with_no_context_in_common_have_no_test():
    own = [
        table("sensible", *vote * 30, bot=vote, context=range(at, at + 30))
        for vote, at in (("y", 0), ("n", 30))
    ]
    comparison = results_of(pd.concat(own).assign(context_turns=1)).comparisons.iloc[0]
    assert not comparison.different
    assert "hardly any rated context in common" in comparison.undefined


def test_an_adjusted_ssa_is_the_mean_of_its_adjusted_parts():
    judgements = simulate(0, -20, contexts=100).judgements()
    results = results_of(judgements[(judgements["bot"] == "a") | (judgements["context"].astype(int) < 30)])
    ssa, *parts = results.scores[results.scores["bot"] == "b"].itertuples()
    assert (ssa.adjusted, ssa.value) == (
        ["few contexts"],
        pytest.approx((parts[0].value + parts[1].value) / 2),
    )


def test_a_question_that_is_not_always_asked_narrows_no_contexts():
    asked = [table("sensible", *"y" * 10, bot=bot) for bot in "ab"]
    judgements = pd.concat(
        [*asked, table("quality", *"5" * 5, *"1" * 5), table("quality", *"3" * 6, bot="b")]
    )
    questions = [QUESTIONS[0], Question(name="quality", text="How good?", type="likert", optional=True)]
    assert row(analyse(judgements, questions).scores, bot="a", metric="quality").value == 3


def test_bots_that_stopped_at_different_analyses_keep_all_their_contexts():
    results = results_of(simulate(8, 0, -40, contexts=400, stop="ranking").judgements())
    assert results.scores["items"].nunique() > 1
    assert not any(results.scores["adjusted"])


def test_unequal_numbers_of_votes_are_compared_by_the_mean_vote():
    results = results_of(table("sensible", *["yyyyn"] * 100), table("sensible", *"yyyyn" * 20, bot="b"))
    assert scores(results) == pytest.approx({"a": 80, "b": 80})
    assert set(results.scores["rule"]) == {"mean"}
    assert not results.comparisons["different"].any()
    assert any("scored by their mean vote" in note for note in results.notes)


def test_a_few_missing_votes_leave_the_majority_rule_in_place():
    nearly = table("sensible", *["yyyyn"] * 95, *"y" * 5, bot="b")
    assert set(results_of(table("sensible", *["yyyyn"] * 100), nearly).scores["rule"]) == {"majority"}


def rate(share, raters, seed, **columns):
    """Return 300 items' labels, each by one of 30 raters."""
    answers = np.where(np.random.default_rng(seed).permutation(300) < 300 * share, "y", "n")
    return table("sensible", *answers, rater=[f"{raters}{item % 30}" for item in range(300)], **columns)


@pytest.mark.parametrize("named", [{"rating_round": 2}, {}], ids=["rounds named", "rounds inferred"])
def test_an_added_bot_is_corrected_for_its_stricter_raters(named):
    first, added = rate(0.8, "early", 0), rate(0.5, "late", 1, bot="b", **named)
    again = rate(0.5, "late", 2, left_out=RERATED, **named).head(60)
    results, uncorrected = results_of(first, added, again), results_of(first, added.assign(rating_round=1))
    now, then = (logit(((own["answer"].head(60) == "yes").sum() + 0.5) / 61) for own in (again, first))
    assert scores(results) == pytest.approx({"a": 80, "b": 100 * expit(then - now)}, abs=0.2)
    assert row(results.scores, bot="b").adjusted == ["later raters"]
    wide, narrow = (each.comparisons.iloc[0] for each in (results, uncorrected))
    assert (wide.different, narrow.different) == (False, True)
    assert wide.high - wide.low > narrow.high - narrow.low


def test_bots_of_different_rounds_have_no_test_unless_items_were_rated_again():
    later = [rate(share, "late", 1, bot=bot, rating_round=2) for bot, share in (("b", 0.5), ("c", 0.2))]
    results = results_of(rate(0.8, "early", 0), *later)
    across, within = row(results.comparisons, a="a", b="b"), row(results.comparisons, a="b", b="c")
    assert (math.isnan(across.p), across.different, within.different) == (True, False, True)
    assert any("no test of a against b" in note and "different times" in note for note in results.notes)


def test_a_bot_that_was_added_midway_is_compared_within_the_round_that_both_were_in():
    old = table("sensible", *"y" * 50, *"yn" * 25, rating_round=[1] * 50 + [2] * 50)
    comparison = results_of(old, table("sensible", *"yn" * 50, bot="b", rating_round=2)).comparisons.iloc[0]
    assert (comparison.difference, comparison.contexts) == (0, 50)


def test_one_late_item_does_not_cost_a_small_study_its_test():
    late = table("sensible", *"n" * 9, bot="b", rating_round=[1] * 8 + [2])
    comparison = results_of(table("sensible", *"y" * 9, rating_round=1), late).comparisons.iloc[0]
    assert (comparison.different, comparison.contexts) == (True, 8)


def chats(bot, *held):
    """Each chat is a string with a letter a reply. One of fewer than six was broken off."""
    rows = [
        {"item": f"{bot}{chat}-{turn}", "context": f"{bot}{chat}", "rater": f"{bot}{chat}", "position": turn}
        | {
            "answer": {"y": "yes", "n": "no"}[vote],
            "chat_ending": "abandoned" if len(votes) < 6 else "finished",
        }
        for chat, votes in enumerate(held)
        for turn, vote in enumerate(votes)
    ]
    return pd.DataFrame(rows).assign(bot=bot, question="sensible")


def test_chats_that_were_broken_off_count_and_dropout_is_compared():
    results = results_of(chats("a", *["yyyyyy", "nnnnnn"] * 20), chats("b", *["yyyyyy", "nn"] * 20))
    assert scores(results) == pytest.approx({"a": 50, "b": 50}, abs=1)
    assert row(results.scores, bot="b").unadjusted == 75
    assert results.dropout[["bot", "broken_off", "differs"]].to_numpy().tolist() == [
        ["b", 20, True],
        ["a", 0, True],
    ]


def test_chats_without_turn_numbers_are_weighed_and_tested_too():
    labels = pd.concat([chats("a", *["yyyyyy", "nnnnnn"] * 20), chats("b", *["yyyyyy", "nn"] * 20)])
    results = results_of(labels.drop(columns="position"))
    assert scores(results) == pytest.approx({"a": 50, "b": 50}, abs=1)
    assert results.comparisons["p"].item() > 0.5


def test_no_adjustment_takes_specificity_above_sensibleness():
    full = [table("sensible", *"y" * 20, *"yn" * 40), table("specific", *"n" * 18, *"yy", *"yn" * 40)]
    few = [table(name, *"yn" * 10, bot="b") for name in ("sensible", "specific")]
    ssa, sensible, specific = results_of(*full, *few).scores.query("bot == 'b'")["value"]
    assert specific == sensible == pytest.approx(ssa)


def test_closing_questions_have_no_test_where_dropout_differs():
    labels = pd.concat([chats("a", *["yyyyyy"] * 40), chats("b", *["yyyyyy", "nn"] * 20)])
    finished = labels[labels["chat_ending"] == "finished"].drop_duplicates("context")
    closing = finished.assign(item=finished["context"], position=None, question="humanlike")
    comparisons = results_of(labels, closing).comparisons
    assert "only finished chats" in row(comparisons, metric="humanlike").undefined
    assert row(comparisons, metric="sensible").different


@pytest.mark.parametrize(
    ("stage", "interim", "different"),
    [("interim", True, False), ("closed early", False, False), ("final", False, True)],
)
def test_a_narrow_lead_is_claimed_only_at_the_planned_end(stage, interim, different):
    judgements = pd.concat(
        [table("sensible", *"y" * 60, *"n" * 40), table("sensible", *"y" * 54, *"n" * 46, bot="b")]
    )
    results = results_of(judgements.assign(campaign_stage=stage))
    comparison = results.comparisons.iloc[0]
    assert (results.interim, comparison.different, comparison.low > 0) == (interim, different, different)


def test_a_walk_read_after_every_step_seldom_crosses_the_bound_for_closing_early():
    steps = np.arange(1, 1_001)
    walks = np.random.default_rng(0).standard_normal((2_000, len(steps))).cumsum(axis=1) / steps**0.5
    rates = np.array([Reading("closed early", size).error_rate for size in steps])
    assert 0.02 < (2 * norm.sf(abs(walks)) < rates).any(axis=1).mean() < 0.05
    assert Reading("interim", 200).p_value(Reading("interim", 200).error_rate) == pytest.approx(0.05)


@pytest.mark.parametrize(("flagged", "is_noted"), [("yyn", True), ("ynn", False)])
def test_results_warn_when_most_raters_are_flagged(flagged, is_noted):
    results = results_of(table("sensible", "yyn", flagged=[flag == "y" for flag in flagged]))
    assert any("Most raters’ work is flagged: 2 of 3" in note for note in results.notes) is is_noted
