import evalica
import krippendorff
import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from scipy.special import expit

from tests.annotation.stats.tables import results_of, row, table


def tournament(size, left_advantage=0.0, ties=0.0):
    rng = np.random.default_rng(0)
    left, right = np.argsort(rng.random((size, 4)), axis=1)[:, :2].T
    answer = np.where(rng.random(size) < expit((right - left) / 2 + left_advantage), "left", "right")
    names = np.array(list("abcd"))
    games = {"item": range(size), "bot": names[left], "opponent": names[right], "question": "better"}
    return pd.DataFrame(games).assign(answer=np.where(rng.random(size) < ties, "tie", answer))


def test_strengths_agree_with_evalica():
    games = tournament(400, ties=0.2)
    winners = games["answer"].map(
        {"left": evalica.Winner.X, "right": evalica.Winner.Y, "tie": evalica.Winner.Draw}
    )
    expected = np.log(
        evalica.bradley_terry(games["bot"], games["opponent"], list(winners), tolerance=1e-10).scores
    )
    strengths = results_of(games).strengths.set_index("bot")["value"]
    assert strengths.to_dict() == pytest.approx((expected - expected.mean()).to_dict(), abs=1e-5)


def test_a_pair_that_never_met_is_compared_as_by_a_robust_logistic_regression():
    games = tournament(2_000)
    games = games[~(games["bot"] + games["opponent"]).isin(["ad", "da"])]
    sides = np.column_stack([1.0 * (games["bot"] == bot) - (games["opponent"] == bot) for bot in "abc"])
    fit = sm.Logit(1.0 * (games["answer"] == "left"), sides).fit(disp=False, cov_type="HC0")
    comparison = row(results_of(games).comparisons, a="a", b="d")
    expected = 100 * (2 * expit(fit.conf_int().iloc[0].to_numpy()) - 1)
    assert comparison.basis == "model"
    assert [comparison.low, comparison.high] == pytest.approx(expected, abs=0.1)


def records(**pairs):
    return [
        table("better", *"l" * won, *"r" * lost, bot=a, opponent=b) for (a, b), (won, lost) in pairs.items()
    ]


def test_a_pair_that_met_is_tested_on_its_own_meetings_and_a_misfit_is_reported():
    results = results_of(*records(ab=(150, 150), ac=(270, 30), bc=(160, 140)))
    tie = row(results.comparisons, a="a", b="b")
    assert (tie.difference, tie.different, tie.basis) == (0, False, "meetings")
    assert row(results.win_rates, a="a", b="b").misfit
    assert any("strengths do not fit" in note for note in results.notes)


def test_strengths_that_do_not_fit_give_no_test_of_a_pair_that_never_met():
    results = results_of(*records(ab=(150, 150), ac=(270, 30), bc=(160, 140), cd=(200, 100)))
    unmet = row(results.comparisons, a="a", b="d")
    assert (np.isnan(unmet.p), unmet.different) == (True, False)
    assert "do not fit" in unmet.undefined


def test_an_unbeaten_bot_that_met_one_other_has_an_interval_like_that_of_its_sweep():
    score = row(results_of(*records(ab=(20, 0), bc=(20, 0))).scores, bot="a")
    assert 70 < score.low < 90


def test_a_bot_gains_nothing_by_meeting_only_weak_opponents():
    results = results_of(*records(ab=(24, 16), bc=(32, 8), cd=(190, 10)))
    for name in ("scores", "ranking", "strengths"):
        assert getattr(results, name)["bot"].tolist() == list("abcd")
    assert results.scores["value"].is_monotonic_decreasing
    assert row(results.scores, bot="c").unadjusted == pytest.approx(100 * 198 / 240)


def test_an_item_shown_both_ways_round_is_one_item():
    swapped = table("better", "..rr", "..tl", bot="b", opponent="a")
    results = results_of(table("better", "ll", "lt", opponent="b"), swapped)
    record = row(results.win_rates, a="a", b="b")
    assert (record.wins, record.ties, record.losses, record.value) == (5, 2, 1, 75)
    assert results.scores[["bot", "value", "items"]].to_numpy().tolist() == [["a", 75, 2], ["b", 25, 2]]
    assert row(results.agreement, question="better").observed == pytest.approx(100 * (1 + 1 / 6) / 2)


def test_a_preference_for_one_side_is_reported():
    results = results_of(tournament(400, left_advantage=1))
    assert row(results.side_bias, question="better").low > 50
    assert any("favour one side" in note for note in results.notes)


def test_a_strong_bot_that_is_mostly_on_the_left_is_not_side_bias():
    games = table("better", *"l" * 30, opponent="b"), table("better", *"r" * 5, bot="b", opponent="a")
    assert row(results_of(*games).side_bias, question="better").value == pytest.approx(50)


def test_an_unbeaten_bot_has_a_finite_strength():
    results = results_of(table("better", *"l" * 20, opponent="b"))
    assert row(results.strengths, bot="a").value == pytest.approx(np.log(20.5 / 0.5) / 2)
    assert any("never lost" in note for note in results.notes)


def test_bots_that_no_comparisons_link_are_not_ranked():
    results = results_of(table("better", *"lr", opponent="b"), table("better", *"lr", bot="c", opponent="d"))
    assert results.strengths.empty
    assert len(results.win_rates) == 2
    assert any("no strengths" in note for note in results.notes)


def test_agreement_is_that_of_the_sides_chosen_whatever_the_bots_are_called():
    items = tournament(200)[["item", "bot", "opponent", "question"]]
    games = items.merge(pd.DataFrame({"rater": list("xyz")}), how="cross")
    is_left = (games["bot"] < games["opponent"]) == (np.random.default_rng(0).random(len(games)) < 0.85)
    games["answer"] = np.where(is_left, "left", "right")
    expected = krippendorff.alpha(1.0 * is_left.to_numpy().reshape(-1, 3).T, level_of_measurement="nominal")
    for named in (games, games.replace({"a": "e"})):
        assert results_of(named).agreement["alpha"].item() == pytest.approx(expected)
