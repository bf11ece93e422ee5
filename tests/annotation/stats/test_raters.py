import numpy as np
import pandas as pd
import pytest
from crowdkit.aggregation import DawidSkene
from hypothesis import given, settings
from hypothesis import strategies as st

from annotation.stats.dawid_skene import dawid_skene
from botrunner.errors import InputError
from tests.annotation.stats.tables import results_of, row, table


@pytest.mark.filterwarnings("ignore::pandas.errors.Pandas4Warning")
@settings(derandomize=True, max_examples=4, deadline=None, database=None)
@given(st.integers(0, 1_000), st.integers(2, 4))
def test_dawid_skene_agrees_with_crowd_kit(seed, classes):
    rng = np.random.default_rng(seed)
    unit, rater = np.nonzero((rng.random((120, 6)) < 0.7) | (np.arange(6) < 2))
    truth, skill = rng.integers(classes, size=120), rng.uniform(0.3, 0.9, 6)
    answer = np.where(
        rng.random(len(unit)) < skill[rater], truth[unit], rng.integers(classes, size=len(unit))
    )
    votes = pd.DataFrame({"task": unit, "worker": rater, "label": answer})
    expected = (
        DawidSkene(n_iter=5, tol=-np.inf).fit_predict_proba(votes).sort_index().sort_index(axis="columns")
    )
    assert dawid_skene(unit, rater, answer, classes, steps=5, smoothing=0).posterior == pytest.approx(
        expected.to_numpy(), abs=1e-6
    )


def test_dawid_skene_sees_through_careless_raters_and_stands_beside_the_majority():
    rng = np.random.default_rng(0)
    truth = rng.choice(list("yn"), 200)
    items = [answer * 3 + "yy" + "".join(rng.choice(list("yn"), 2)) for answer in truth]
    gold = table("sensible", *truth)[["item", "answer"]]
    results = results_of(table("sensible", *items), gold=gold)
    accuracy, score = row(results.accuracy, question="sensible"), row(results.scores, bot="a")
    assert (accuracy.items, accuracy.dawid_skene_error) == (200, 0)
    assert score.dawid_skene == pytest.approx(100 * np.mean(truth == "y"))
    assert score.value == pytest.approx(score.dawid_skene + accuracy.majority_error)
    assert accuracy.majority_error > 5
    assert results.raters["skill"].tolist()[:5] == [100, 100, 100, 50, 50]


def test_a_good_bot_with_raters_of_its_own_keeps_its_dawid_skene_score():
    weak = [
        table("sensible", *["nnn"] * 20, *["nny", "ynn", "yyn", "nyy", "yyy"] * 2, bot=bot) for bot in "ab"
    ]
    good = table("sensible", *["...yyy"] * 22, *["...yyn", "...nyy", "...yny", "...nny"] * 2, bot="c")
    score = row(results_of(*weak, good).scores, bot="c")
    assert score.dawid_skene == pytest.approx(score.value, abs=7)


def test_there_is_no_dawid_skene_score_from_lone_votes_or_raters_who_agree_by_chance():
    lone = results_of(table("sensible", *["yyy", "nnn", "yyn"] * 20), table("sensible", *"yyn" * 10, bot="b"))
    assert lone.scores.set_index("bot")["dawid_skene"].isna().to_dict() == {"a": False, "b": True}
    tosses = ["yyy", "yyn", "yny", "ynn", "nyy", "nyn", "nny", "nnn"] * 20
    assert results_of(table("sensible", *tosses)).scores["dawid_skene"].isna().all()


def test_each_rater_gets_speed_label_mix_agreement_and_accuracy():
    judgements = table("sensible", "yyn", "ynn", "yy.", seconds=[1, 5, 5, 2, 5, 5, 9, 5])
    gold = pd.DataFrame(
        {"item": ["i0", "i1", "elsewhere"], "question": "sensible", "answer": ["yes", "no", "no"]}
    )
    rater = row(results_of(judgements, gold=gold).raters, rater="r0")
    assert (rater.labels, rater.median_seconds, rater.mean, rater.commonest) == (3, 2, 100, "yes")
    assert (rater.agreement, rater.gold_items, rater.gold_accuracy) == (50, 2, 50)


@pytest.mark.parametrize(
    ("gold", "message"),
    [
        ({"item": ["i0", "i0"], "answer": ["yes", "no"]}, "i0 has two known answers"),
        ({"item": ["i0"], "answer": ["maybe"]}, "“maybe” for sensible"),
        ({"id": ["i0"]}, "columns item and answer"),
    ],
)
def test_bad_known_answers_are_refused(gold, message):
    with pytest.raises(InputError, match=message):
        results_of(table("sensible", "yn"), gold=pd.DataFrame(gold))
