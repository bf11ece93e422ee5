from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from annotation.stats.las import measure_las
from botrunner.errors import InputError
from botrunner.rationales.files import write_rationales
from tests.rationales import rationale, run, run_json
from tests.shared_data import shared_file

RELEASED = "circa_rationales/LAS_nli_relaxed_unmatched13_test_data_circa_NLI_{}.csv.gz"


def test_the_released_outputs_give_the_recomputed_figures():
    both = run_json("las", *(shared_file(RELEASED.format(split)) for split in ("test", "dev")))
    test, dev = both["runs"]
    assert (round(test["las"], 2), round(dev["las"], 2)) == (17.07, 18.52)
    assert [test["non_leaking"][name] for name in ("rows", "xe", "x")] == [587, 408, 332]
    assert [test["leaking"][name] for name in ("rows", "xe", "x")] == [5_738, 5_674, 4_458]
    assert both["sd"] == pytest.approx(np.std([test["las"], dev["las"]], ddof=1))


def test_the_interval_is_that_of_resampling_rows():
    rng = np.random.default_rng(1)
    xe, x, e = rng.random((3, 400)) < [[0.9], [0.6], [0.8]]

    def las(gain, leaks, axis):
        return 50 * sum((gain * part).sum(axis) / part.sum(axis) for part in (leaks, 1 - leaks))

    rows = (xe.astype(int) - x, e.astype(int))
    expected = stats.bootstrap(rows, las, paired=True, method="percentile", rng=rng).confidence_interval
    result = measure_las(pd.DataFrame({"xe": xe, "x": x, "e": e}), rng)
    assert result.las == pytest.approx(las(*rows, 0))
    assert (result.low, result.high) == pytest.approx(expected, abs=0.4)


def test_resamples_with_an_empty_part_are_skipped():
    recovered = pd.DataFrame({"xe": True, "x": [True, False, False], "e": [False, True, True]})
    result = measure_las(recovered, np.random.default_rng(0))
    assert result.low < result.las == 50 < result.high


def test_rows_that_cannot_be_simulated_are_counted(tmp_path):
    rows = [rationale(1), rationale(2, leaked=False), replace(rationale(3), prediction="", guesses=None)]
    write_rationales(path := tmp_path / "test.csv", [*rows, replace(rationale(4), prediction="none")])
    assert run_json("las", path)["left_out"] == {"unparsed": 1, "predicted_none": 1}
    assert "Left out: 1 whose output names no label" in run("las", path)


def test_rationales_that_no_simulator_has_read_are_refused(tmp_path):
    write_rationales(path := tmp_path / "test.csv", [replace(rationale(1), guesses=None)])
    with pytest.raises(InputError, match="Add --simulator"):
        run("las", path)
