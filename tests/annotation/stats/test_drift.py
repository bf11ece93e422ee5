import numpy as np
import pytest

from annotation.stats.majority import RERATED
from tests.annotation.stats.tables import results_of, row, table


def rounds(later_share):
    rng = np.random.default_rng(0)
    earlier, later = (rng.choice(list("yn"), (100, 5), p=[share, 1 - share]) for share in (0.7, later_share))
    again = ["....." + "".join(votes[:3]) for votes in later[:60]]
    return table("sensible", *map("".join, earlier)), table("sensible", *again, left_out=RERATED)


def test_stricter_raters_show_as_drift_and_leave_the_scores_alone():
    earlier, later = rounds(0.3)
    results = results_of(earlier, later)
    drift = row(results.drift, metric="sensible")
    assert (drift.drifted, drift.items) == (True, 60)
    assert drift.later == pytest.approx(100 * (later["answer"] == "yes").mean())
    assert any("drifted" in note for note in results.notes)
    assert results.to_json()["scores"] == results_of(earlier).to_json()["scores"]


def test_the_same_crowd_shows_no_drift():
    drift = row(results_of(*rounds(0.7)).drift, metric="sensible")
    assert not drift.drifted
    assert drift.low < 0 < drift.high
