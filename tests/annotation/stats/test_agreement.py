import math

import krippendorff
import numpy as np
import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from statsmodels.stats.inter_rater import aggregate_raters, cohens_kappa, fleiss_kappa

from annotation.stats.agreement import krippendorff_alpha, observed_and_fleiss
from tests.annotation.stats.tables import results_of, row, table

SHAPES = st.tuples(st.integers(2, 12), st.integers(2, 6))
quickly = settings(derandomize=True, max_examples=60, deadline=None, database=None)


def as_votes(ratings):
    unit, rater = np.nonzero(~np.isnan(ratings))
    return unit, ratings[unit, rater]


@quickly
@given(
    arrays(float, SHAPES, elements=st.sampled_from([0, 1, 2, 3.5, 7, math.nan]), fill=st.nothing()),
    st.sampled_from(["nominal", "ordinal", "interval"]),
)
def test_alpha_agrees_with_the_krippendorff_package(ratings, level):
    pairable = ratings[(~np.isnan(ratings)).sum(axis=1) > 1]
    assume(len(set(pairable[~np.isnan(pairable)])) > 1)
    expected = krippendorff.alpha(ratings.T, level_of_measurement=level)
    assert krippendorff_alpha(*as_votes(ratings), level).value == pytest.approx(expected)


@quickly
@given(arrays(float, SHAPES, elements=st.sampled_from([0, 1, 2]), fill=st.nothing()))
def test_fleiss_kappa_agrees_with_statsmodels(ratings):
    assume(np.ptp(ratings) > 0)
    expected = fleiss_kappa(aggregate_raters(ratings)[0])
    assert observed_and_fleiss(*as_votes(ratings))[1] == pytest.approx(expected)


def test_cohens_kappa_agrees_with_statsmodels_on_the_items_that_each_pair_shares():
    ratings = np.random.default_rng(0).choice(list("123."), size=(40, 4))
    pairs = results_of(table("quality", *map("".join, ratings))).rater_pairs
    assert len(pairs) == 6
    for pair in pairs.itertuples():
        a, b = ratings[:, int(pair.a[1])], ratings[:, int(pair.b[1])]
        counts = np.array([[np.sum((a == x) & (b == y)) for y in "123"] for x in "123"])
        assert (pair.items, pair.cohen_kappa) == pytest.approx((counts.sum(), cohens_kappa(counts).kappa))


@pytest.mark.parametrize("level", ["nominal", "ordinal", "interval"])
def test_alphas_interval_matches_resampling_items(level):
    rng = np.random.default_rng(0)
    ratings = (rng.normal(size=(300, 1)) + rng.normal(size=(300, 3))).round().clip(-2, 2)
    resampled = [
        krippendorff.alpha(rng.choice(ratings, 300).T, level_of_measurement=level) for _ in range(400)
    ]
    alpha = krippendorff_alpha(*as_votes(ratings), level)
    assert [alpha.low, alpha.high] == pytest.approx(np.quantile(resampled, [0.025, 0.975]), abs=0.015)


def test_observed_agreement_is_the_share_of_agreeing_pairs_averaged_over_items():
    agreement = row(results_of(table("sensible", "yyn", "nn.", "y..")).agreement, question="sensible")
    assert (agreement.observed, agreement.items) == pytest.approx((200 / 3, 2))


@pytest.mark.parametrize(("items", "reason"), [(("yyy", "yyy"), "the same"), (("y", "n"), "two raters")])
def test_an_undefined_alpha_is_null_with_its_reason(items, reason):
    document = results_of(table("sensible", *items)).to_json()
    (agreement,) = document["agreement"]
    assert (agreement["alpha"], agreement["fleiss_kappa"]) == (None, None)
    assert reason in agreement["undefined"]
    assert any(reason in note for note in document["notes"])


def test_prevalence_explains_a_low_alpha_among_near_unanimous_labels():
    agreement = row(results_of(table("sensible", "yyyyn", *["yyyyy"] * 19)).agreement, question="sensible")
    assert (agreement.alpha, agreement.observed, agreement.prevalence) == pytest.approx((0, 98, 99))


def test_a_level_orders_choices_as_they_are_listed():
    agreement = row(
        results_of(table("tone", "cm", "ww", "cw"), levels={"tone": "ordinal"}).agreement, question="tone"
    )
    expected = krippendorff.alpha([[0, 2, 0], [1, 2, 2]], level_of_measurement="ordinal")
    assert (agreement.level, agreement.alpha) == ("ordinal", pytest.approx(expected))


def test_a_survey_of_many_raters_lists_a_bounded_number_of_pairs():
    results = results_of(table("sensible", "yn" * 600, "yyn" * 400, "ny" * 600))
    assert len(results.rater_pairs) == 1_000
