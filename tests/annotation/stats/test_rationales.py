from collections import Counter

import numpy as np
import pandas as pd
import pytest
from scipy import stats as scipy_stats

from annotation import stats
from annotation.questions import Question
from botrunner.errors import InputError
from botrunner.rationales.files import read_rationales
from botrunner.rationales.sampling import why_unfit
from tests.shared_data import shared_file

QUALITY = Question(name="quality", text="How good?", type="likert")
# By (leaked, correct): the share of the test set, and the mean rating.
TRUTH = {(True, True): (80, 4.0), (False, True): (10, 3.0), (True, False): (8, 2.0), (False, False): (2, 1.5)}


def analyse(rows):
    return stats.analyse(pd.DataFrame(rows).assign(question="quality"), [QUALITY])


def score(results, metric):
    return results.scores.set_index("metric").loc[metric]


@pytest.fixture(scope="module")
def survey():
    """The study's own ratings, joined to what it knew of each item."""

    def read(name):
        return pd.read_csv(shared_file(f"circa_rationales/{name}.csv"), keep_default_na=False)

    items = pd.concat([read("originalmturk_explain_unmatched"), read("originalmturk_explain_unmatched2")])
    keys = ["question", "answer"]
    rated = read("final_results").merge(items, left_on=[f"Input.{key}" for key in keys], right_on=keys)
    rated = rated[(rated.groupby("HITId")["id"].transform("size") == 3) & (rated["id"] != 17777)]
    outputs = read_rationales(
        shared_file("circa_rationales/LAS_nli_relaxed_unmatched13_test_data_circa_NLI_test.csv.gz")
    )
    cells = Counter((row.leaked, row.correct) for row in outputs if not why_unfit(row))
    leaked, correct = rated["leaked"] == "Yes", rated["target"] == rated["prediction"]
    is_prediction = rated["Input.interpretation"] == rated["prediction"]
    return pd.DataFrame(
        {
            "item": rated["HITId"],
            "context": rated["id"],
            "rater": rated["WorkerId"],
            "answer": rated["Answer.explanation-quality.label"].str[0],
            "shown": np.select([correct, is_prediction], ["both", "prediction"], "gold"),
            "leaked": leaked,
            "correct": correct,
            "cell_share": [100 * cells[cell] / cells.total() for cell in zip(leaked, correct, strict=True)],
        }
    )


def test_the_real_survey_gives_the_published_agreement_and_cells(survey):
    results = analyse(survey)
    (agreement,) = results.agreement.itertuples()
    assert (agreement.judgements, round(agreement.alpha, 4), round(agreement.alpha_nominal, 4)) == (
        300,
        0.4576,
        0.1755,
    )
    cells = results.rationale_cells
    assert {(row.shown, row.leaked): (round(row.mean, 2), row.ratings) for row in cells.itertuples()} == {
        ("both", "no"): (3.00, 45),
        ("both", "yes"): (3.42, 72),
        ("prediction", "no"): (2.71, 42),
        ("prediction", "yes"): (2.00, 45),
        ("gold", "no"): (1.84, 45),
        ("gold", "yes"): (1.92, 51),
    }


def test_weighting_lifts_the_real_surveys_plain_means(survey):
    plain, weighted = analyse(survey.drop(columns="cell_share")), analyse(survey)
    metrics = ("faithfulness", "plausibility")
    assert [round(score(plain, metric)["value"], 1) for metric in metrics] == [2.9, 2.6]
    assert [round(score(weighted, metric)["value"], 1) for metric in metrics] == [3.3, 3.3]
    assert any("plain mean" in note for note in plain.notes)
    assert weighted.headline == "faithfulness"


def simulate(rng, bot="a", lift=0.0, per_cell=15, raters=12):
    strictness, rows = rng.normal(0, 0.4, raters), []
    for (leaked, correct), (share, mean) in TRUTH.items():
        for number in range(per_cell):
            key, own = f"{bot}{leaked}{correct}{number}", mean + lift + rng.normal(0, 0.7)
            known = {"bot": bot, "item": key, "leaked": leaked, "correct": correct, "cell_share": share}
            known |= {"shown": "both" if correct else "prediction", "simulated_xe": number % 3 > 0}
            for rater in rng.choice(raters, 3, replace=False):
                rows.append(known | {"rater": rater, "answer": own + strictness[rater] + rng.normal(0, 0.6)})
    return pd.DataFrame(rows)


def test_faithfulness_is_the_share_weighted_mean_of_the_cells():
    ratings = simulate(np.random.default_rng(0))
    means = ratings.groupby("cell_share")["answer"].mean()
    assert score(analyse(ratings), "faithfulness")["value"] == pytest.approx(
        np.average(means, weights=means.index)
    )


def test_without_named_raters_the_error_is_the_textbook_stratified_one():
    ratings = simulate(np.random.default_rng(0)).drop(columns="rater")
    items = ratings.groupby(["cell_share", "item"])["answer"].mean().groupby("cell_share")
    error = np.sqrt(((items.var().index / 100) ** 2 * items.var() / 15).to_numpy().sum())
    found = score(analyse(ratings), "faithfulness")
    assert (found["high"] - found["low"]) / 2 == pytest.approx(scipy_stats.t.ppf(0.975, 22) * error, rel=0.05)


def test_models_are_compared_on_faithfulness():
    rng = np.random.default_rng(2)
    comparisons = analyse(pd.concat([simulate(rng), simulate(rng, "b", lift=-1.5)])).comparisons
    (pair,) = comparisons[comparisons["metric"] == "faithfulness"].itertuples()
    assert (pair.a, pair.b, pair.different) == ("a", "b", True)
    assert pair.low < 1.5 < pair.high


def test_models_that_share_most_dialogues_are_still_compared_on_their_whole_samples():
    rng = np.random.default_rng(3)
    ratings = pd.concat([simulate(rng, per_cell=20), simulate(rng, "b")])
    results = analyse(ratings.assign(context=ratings["item"].str[1:]))
    best, other = score(results, "faithfulness")["value"]
    assert results.comparisons.set_index("metric")["difference"]["faithfulness"] == pytest.approx(
        best - other
    )


def test_cells_are_also_given_normalised_per_rater():
    ratings = simulate(np.random.default_rng(0))
    by_rater = ratings.groupby("rater")["answer"]
    normalised = (
        by_rater.transform(scipy_stats.zscore, ddof=1) * by_rater.std().mean() + by_rater.mean().mean()
    )
    found = analyse(ratings).rationale_cells.set_index("share")["normalised"]
    assert found.to_dict() == pytest.approx(normalised.groupby(ratings["cell_share"]).mean().to_dict())


def test_ratings_are_related_to_the_simulators_success():
    ratings = simulate(np.random.default_rng(0))
    items = ratings.groupby("item")[["answer", "simulated_xe"]].mean()
    found = analyse(ratings).rationale_simulator.set_index("given")
    assert list(found.index) == ["both", "explanation"]
    expected = scipy_stats.pointbiserialr(items["simulated_xe"], items["answer"]).statistic
    assert found.loc["both", "pearson"] == pytest.approx(expected)


def test_a_cell_without_ratings_is_reported():
    ratings = simulate(np.random.default_rng(0))
    assert any(
        "make up 20% of its test set" in note for note in analyse(ratings.query("cell_share < 80")).notes
    )


def test_an_unknown_value_of_shown_is_named():
    with pytest.raises(InputError, match="“truth” for shown"):
        analyse(simulate(np.random.default_rng(0)).assign(shown="truth"))
