"""All raters here are simulated."""

import numpy as np
import pandas as pd
import pytest

from annotation.stats import flags
from benchmarks.flags import measure, simulate

NO_CHECKS = pd.DataFrame(columns=["rater", "kind", "passed"])


def table(rows):
    answers = pd.DataFrame(rows, columns=["rater", "unit", "answer", "seconds"])
    return answers.assign(question="sensible", verdict=answers["answer"])


@pytest.mark.parametrize("gold_accuracy", [0.9, 0.8, 0.7])
def test_flags_catch_careless_raters_and_spare_honest_ones(gold_accuracy):
    rates = measure(*simulate(600, gold_accuracy, np.random.default_rng(1)))
    assert min(rates["random"], rates["always yes"]) >= 0.9
    assert rates["honest"] <= 0.05


def test_no_work_gives_no_flags():
    assert flags.find_flags(table([]), NO_CHECKS, {}, 2) == {}


def test_speed_is_judged_by_the_median_against_the_crowd_and_a_floor():
    times = {"a": [10] * 5, "b": [12] * 5, "c": [0.2, 0.2, 9, 9, 9], "d": [2, 2, 2, 2, 600], "new": [0.1]}
    answers = table(
        [(rater, unit, "yes", time) for rater, own in times.items() for unit, time in enumerate(own)]
    )
    assert list(flags.too_fast(answers)) == ["d"]
    assert list(flags.too_fast(answers.assign(seconds=0.5))) == ["a", "b", "c", "d"]


def test_always_yes_is_not_flagged_when_the_bot_deserves_it():
    def crowd(share):
        others = [
            (rater, unit, "yes" if unit < 40 * share else "no", 9) for rater in "ab" for unit in range(40)
        ]
        return table(others + [("line", unit, "yes", 9) for unit in range(40)])

    assert flags.straight_lining(crowd(0.6)) == {"line": "Gave the same answers to 100% of 40 items."}
    assert flags.straight_lining(crowd(0.95)) == {}


def test_one_slip_in_two_attention_checks_is_no_flag():
    rows = [("slip", True), ("slip", False), ("asleep", False), ("asleep", False)]
    checks = pd.DataFrame(rows, columns=["rater", "passed"]).assign(kind="attention")
    assert flags.failed_attention(checks, 2) == {"asleep": "Failed 2 of 2 attention checks."}
    assert set(flags.failed_attention(checks, 1)) == {"slip", "asleep"}
