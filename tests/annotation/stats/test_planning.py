import math
from dataclasses import replace

import numpy as np
import pytest
from statsmodels.stats.power import TTestPower

from annotation.stats.planning import Pilot, contexts_needed, detectable_gap, evenly_spaced, forecast
from annotation.stats.trials import Design
from botrunner.errors import InputError
from tests.annotation.stats.tables import QUESTIONS, simulate, table


@pytest.fixture(scope="module")
def pilot():
    return Pilot.like_meena(Design())


def test_the_full_protocols_power_is_the_paired_t_tests(pilot):
    plan = forecast(Design(), pilot, [3, 0])
    assert plan.labels == 2 * 5 * 1_477
    assert plan.power == pytest.approx(TTestPower().power(3 / pilot.spread, 1_477, 0.05), abs=0.02)


def test_the_detectable_gap_and_the_size_for_it_undo_each_other(pilot):
    gap = detectable_gap(Design(), pilot, bots=3)
    assert contexts_needed(Design(), pilot, bots=3, gap=gap) == pytest.approx(1_477, rel=0.02)
    assert detectable_gap(Design(stop="ranking"), pilot, bots=3) > gap


def test_there_is_no_gap_for_one_bot_and_no_size_for_no_gap(pilot):
    assert math.isnan(detectable_gap(Design(), pilot, bots=1))
    assert contexts_needed(Design(), pilot, bots=2, gap=0) is None


def test_the_plan_is_within_a_tenth_of_simulated_campaigns(pilot):
    trials = [simulate(0, -15, contexts=200, stop="ranking", seed=seed) for seed in range(200)]
    outcome = np.mean([(trial.labels, len(trial.standing.different)) for trial in trials], axis=0)
    plan = forecast(Design(contexts=200, stop="ranking"), pilot, evenly_spaced(2, 15))
    assert [plan.labels, plan.power] == pytest.approx(outcome, rel=0.1)


def test_a_pilot_whose_raters_always_agree_needs_three_labels_of_five():
    design = Design(questions=QUESTIONS[:1])
    measured = Pilot.measure(table("sensible", *["yyyyy", "nnnnn"] * 50), design)
    assert (measured.metric, measured.scores, measured.share_needed) == (
        "sensible",
        pytest.approx((50,)),
        0.6,
    )
    assert measured.spread == pytest.approx(50 * 2**0.5, rel=0.02)
    assert forecast(replace(design, contexts=100, stop="majority"), measured, [0]).labels == 10 * 5 + 90 * 3


def test_a_pilot_with_fewer_labels_than_planned_assumes_meenas_saving(pilot):
    thin = simulate(0, contexts=50, raters_per_item=3).judgements()
    assert Pilot.measure(thin, Design()).share_needed == pilot.share_needed


def test_scales_save_nothing_and_chats_take_a_label_per_reply():
    design = Design(contexts=100, chat=True, questions=QUESTIONS[4:5], stop="majority")
    measured = Pilot.measure(simulate(0, 0, **vars(replace(design, stop="never"))).judgements(), design)
    assert measured.share_needed == 1
    assert forecast(design, measured, [0, 0]).labels == pytest.approx(2 * 100 * 10.5, rel=0.05)


def test_a_pilot_of_one_context_is_refused():
    with pytest.raises(InputError, match="two or more contexts"):
        Pilot.measure(table("sensible", "yyn"), Design())
