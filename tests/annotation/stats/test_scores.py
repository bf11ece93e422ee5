import math

import pandas as pd
import pytest
from scipy.stats import ttest_1samp

from annotation.stats.scores import normalise_per_rater
from tests.annotation.stats.tables import results_of, row, table


def values(results):
    return results.scores.set_index("metric")["value"].to_dict()


def test_ssa_averages_majorities_and_a_tie_counts_one_half():
    results = results_of(
        table("sensible", "yyyn", "yynn", "nnny", "yyyy"), table("specific", "yyyn", "nnnn", "nnnn", "yynn")
    )
    assert values(results) == pytest.approx({"ssa": 50, "sensible": 62.5, "specific": 37.5})
    assert results.headline == "ssa"
    assert row(results.scores, metric="sensible").mean_vote == pytest.approx(62.5)


@pytest.mark.parametrize("specific", [("yyy", "yyy"), ("y..", "yyy")], ids=["contradicted", "omitted"])
@pytest.mark.parametrize("dropped", [[], ["rater"]], ids=["named", "anonymous"])
def test_a_senseless_reply_is_never_specific(specific, dropped):
    judgements = pd.concat([table("sensible", "ynn", "yyy"), table("specific", *specific)])
    results = results_of(judgements.drop(columns=dropped))
    assert row(results.scores, metric="specific").value == pytest.approx(50)
    assert row(results.agreement, question="specific").judgements == 6


def test_the_forced_no_runs_down_a_chain_of_questions():
    results = results_of(
        table("sensible", "n", "y"), table("specific", ".", "y"), table("interesting", "y", "y")
    )
    assert values(results)["interesting"] == 50


def test_row_numbers_tie_anonymous_answers_together():
    judgements = pd.concat([table("sensible", "yyn"), table("specific", "nyy")])
    assert values(results_of(judgements.rename(columns={"rater": "label"})))["specific"] == 0


def test_each_choice_gets_its_share_of_pluralities():
    shares = values(results_of(table("tone", "ccw", "cmw", "www")))
    assert shares == pytest.approx({"tone=cold": 400 / 9, "tone=mild": 100 / 9, "tone=warm": 400 / 9})


def test_a_scale_is_averaged_by_item_and_may_start_at_zero():
    score = row(results_of(table("quality", "000", "4..")).scores, metric="quality")
    assert (score.value, score.unit, score.items) == (2, "points", 2)


def test_normalising_gives_every_rater_the_average_mean_and_spread():
    raw, raters = pd.Series([1.0, 2, 3, 1, 3, 5, 4, 4]), pd.Series(list("aaabbbcc"))
    assert normalise_per_rater(raw, raters).tolist() == pytest.approx([2, 3, 4, 2, 3, 4, 3, 3])


def test_scores_are_broken_down_by_turn_position():
    judgements = table("sensible", "y", "n", "y", "y", context=["c", "c", "d", "d"], position=[2, 4, 2, 4])
    breakdowns = results_of(judgements).breakdowns
    assert breakdowns[["by", "level", "value"]].to_numpy().tolist() == [
        ["position", 2, 100],
        ["position", 4, 50],
    ]


def test_one_context_gives_no_interval_and_says_so():
    results = results_of(table("sensible", "yyn"))
    assert math.isnan(results.scores["low"].item())
    assert any("no interval" in note for note in results.notes)


@pytest.mark.parametrize("votes", ["yyyyy", "yyynn"])
def test_a_perfect_score_still_has_an_interval(votes):
    score = row(results_of(table("sensible", *[votes] * 30)).scores, bot="a")
    assert score.value == pytest.approx(100)
    assert 75 < score.low < 92


def test_items_show_how_much_raters_disagreed():
    items = results_of(table("sensible", "yyyy", "yynn"), table("specific", "nnnn", "yynn")).items
    assert (row(items, item="i0", metric="ssa").value, row(items, item="i0", metric="ssa").disagreement) == (
        50,
        0,
    )
    assert (row(items, item="i1", metric="ssa").votes, row(items, item="i1", metric="ssa").disagreement) == (
        4,
        50,
    )


def test_a_scale_whose_ratings_are_all_alike_has_no_interval_or_test():
    results = results_of(*(table("quality", *["55"] * 20, bot=bot) for bot in "ab"))
    assert results.scores["value"].tolist() == [5] * 4
    assert results.scores[["low", "high"]].isna().all(axis=None)
    assert results.comparisons[["low", "p"]].isna().all(axis=None)
    assert any("all alike" in note for note in results.notes)


def test_a_bot_with_alike_ratings_is_as_uncertain_as_the_scale_is_wide():
    varied = table("quality", *"1234567890", bot="b").assign(answer=[0, 1, 20, 30, 40, 60, 70, 80, 99, 100])
    score = row(results_of(table("quality", *"5" * 10), varied).scores, bot="a", metric="quality")
    assert score.high - score.value > 5


def test_ssa_is_no_less_certain_than_its_unanimous_parts():
    scores = results_of(table("sensible", *["yyy"] * 100), table("specific", *["nnn"] * 100)).scores
    ssa, sensible, specific = (row(scores, metric=name) for name in ("ssa", "sensible", "specific"))
    assert ssa.low == pytest.approx((sensible.low + specific.low) / 2, abs=0.2)
    assert ssa.high == pytest.approx((sensible.high + specific.high) / 2, abs=0.2)


def test_a_normalised_score_is_as_uncertain_as_the_average_rater():
    strict_to_kind = table("quality", *["1234" * 10, "2345" * 10] * 50)
    score = row(results_of(strict_to_kind).scores, metric="quality_normalised")
    expected = ttest_1samp([1.5, 2.5, 3.5, 4.5] * 10, 0).confidence_interval()
    assert (score.low, score.high) == pytest.approx(tuple(expected), abs=0.02)


def test_an_interval_near_the_end_of_a_scale_stays_within_it_and_leans_inwards():
    scores = results_of(table("quality", *["555"] * 18, "554", "455")).scores
    assert (scores["high"] <= 5).all()
    assert (scores["value"] - scores["low"] > 2 * (scores["high"] - scores["value"])).all()


def test_scores_are_not_normalised_where_each_rater_met_one_bot():
    results = results_of(table("quality", "54", "45"), table("quality", "..12", "..21", bot="b"))
    assert results.scores[["metric", "value"]].to_numpy().tolist() == [["quality", 4.5], ["quality", 1.5]]


def test_a_skipped_question_leaves_an_item_finished_but_another_campaign_does_not_finish_it():
    own = table("sensible", "yyn", "yy.", wanted=3), table("quality", "4..", "4..", wanted=3)
    other = table("humanlike", "...yyy", "...yyy", wanted=3)
    assert results_of(*own, other).counts["unfinished_items"] == 1


def test_a_few_busy_raters_are_noted():
    crowd = table("sensible", *["yynyn"] * 10 + ["....." + "y" * 45])
    assert "5 of the 50 raters gave 53% of the answers." in " ".join(results_of(crowd).notes)
