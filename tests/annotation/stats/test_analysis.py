import json
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

from annotation.stats import analyse
from botrunner.errors import InputError
from tests.annotation.stats.tables import QUESTIONS, results_of, row, simulate, table


@pytest.fixture(scope="module")
def judgements():
    return simulate(0, -4, -8, contexts=60, raters=8, questions=QUESTIONS[:6]).judgements()


@pytest.fixture(scope="module")
def document(judgements):
    return results_of(judgements).to_json()


def test_the_json_is_plain(document):
    assert json.loads(json.dumps(document, allow_nan=False)) == document
    assert list(document["scores"][0])[:6] == ["bot", "metric", "value", "low", "high", "items"]
    assert document["simulated"]
    assert "simulated" in document["notes"][0]


def test_the_order_of_rows_and_the_types_of_cells_do_not_matter(judgements, document):
    assert results_of(judgements.sample(frac=1, random_state=0).astype(str)).to_json() == document


def test_the_names_of_items_contexts_and_raters_do_not_matter(judgements, document):
    renamed = judgements.assign(
        **{name: judgements[name].str[::-1] + "x" for name in ("item", "context", "rater")}
    )
    other = results_of(renamed).to_json()
    for name in document.keys() - {"raters", "rater_pairs"}:
        assert other[name] == document[name], name


def test_no_judgements_give_empty_tables():
    results = analyse(pd.DataFrame(columns=["item", "question", "answer"]), QUESTIONS)
    assert (results.to_json()["scores"], results.headline, results.counts["labels"]) == ([], None, 0)


def test_free_text_is_counted_but_not_scored():
    results = results_of(table("comment", "ab"))
    assert (len(results.scores), results.counts["labels"]) == (0, 2)


def test_rows_left_out_are_counted_and_change_no_figure():
    kept = table("sensible", "yyn", "yyy")
    results = results_of(kept, table("sensible", "...nn", "...n.", left_out="excluded rater"))
    assert results.to_json()["scores"] == results_of(kept).to_json()["scores"]
    assert results.left_out.to_numpy().tolist() == [["excluded rater", "a", 3, 2, 2]]
    assert "Left out (excluded rater): 3 labels." in results.notes


@pytest.mark.parametrize(
    ("flag", "without"), [("flagged", "flagged raters"), ("self_named", "self-naming chats")]
)
def test_scores_are_also_given_without_what_is_flagged(flag, without):
    results = results_of(table("sensible", "y", "y", "n", "n", **{flag: ["no", "no", "no", "yes"]}))
    assert row(results.scores, bot="a").value == 50
    assert row(results.scores_without, without=without).value == pytest.approx(200 / 3)


@pytest.mark.parametrize("other_item", ["", "b"], ids=["one item", "an item each"])
def test_a_shared_judgement_counts_for_each_bot_but_once_in_agreement_and_cost(other_item):
    first = table("sensible", "yyn", "nnn", "yyy", judgement=np.arange(9))
    alone, shared = (
        results_of(first),
        results_of(first, first.assign(bot="b", item=first["item"] + other_item)),
    )
    assert shared.scores["value"].tolist() == pytest.approx([200 / 3] * 2)
    assert shared.scores["dawid_skene"].tolist() == pytest.approx([200 / 3] * 2)
    assert shared.agreement.equals(alone.agreement)
    assert shared.raters.equals(alone.raters)
    assert shared.counts["labels"] == 9


def test_after_early_stopping_agreement_and_mean_votes_come_from_items_rated_in_full():
    judgements = table("sensible", "yyynn", "yyy", "yyy", in_full=["yes"] * 5 + ["no"] * 6, wanted=5)
    results = results_of(judgements)
    score = row(results.scores, bot="a")
    assert (score.value, score.mean_vote, score.unfinished) == pytest.approx((100, 60, 0))
    assert row(results.agreement, question="sensible").observed == pytest.approx(40)


@pytest.mark.parametrize(("in_full", "unfinished"), [("yes", 2), ("no", 1)])
def test_an_item_is_unfinished_until_it_has_the_labels_that_it_needs(in_full, unfinished):
    other_campaign = table("humanlike", *[".....yyyyy"] * 3, wanted=5)
    results = results_of(table("sensible", "yyynn", "yyy", "yyn", wanted=5, in_full=in_full), other_campaign)
    assert results.counts["unfinished_items"] == unfinished


@pytest.mark.parametrize(
    ("judgements", "message"),
    [
        (table("sensible", "y3"), "Item i0 has “3” for sensible. It must be one of yes, no."),
        (table("quality", "3y"), "“yes” for quality. It must be a number."),
        (table("funny", "y"), "“funny”, which is not one of the questions"),
        (table("sensible", "y").drop(columns="item"), "a column named item"),
    ],
)
def test_bad_judgements_are_refused_with_the_cause(judgements, message):
    with pytest.raises(InputError, match=message):
        analyse(judgements, QUESTIONS)


def draw_judgements(rng):
    """Return a few rows with any mixture of questions, optional columns and gaps."""
    size = rng.integers(1, 40)
    asked = rng.choice(rng.choice(len(QUESTIONS), 3), size)
    cells = {
        "bot": ["a", "b", "c"],
        "rater": ["r", "s", "t", None],
        "context": ["c", "d", "e", ""],
        "judgement": [*"12345678", ""],
        "left_out": ["", "", "", "check", "re-rated"],
        **dict.fromkeys(["in_full", "flagged", "self_named"], ("yes", "no", None)),
        **dict.fromkeys(["position", "seconds", "wanted", "look", "looks"], (1, 2, 5, None)),
    }
    columns = {name: rng.choice(values, size) for name, values in cells.items() if rng.random() < 0.5}
    questions = [QUESTIONS[place] for place in asked]
    return pd.DataFrame(columns, index=range(size)).assign(
        item=rng.integers(6, size=size),
        question=[question.name for question in questions],
        answer=[rng.choice(question.options or ("text",)) for question in questions],
        opponent=[rng.choice(["b", "z"]) if question.name == "better" else "" for question in questions],
    )


@pytest.mark.filterwarnings("error::RuntimeWarning")
@pytest.mark.parametrize("seed", range(20))
def test_sparse_and_ragged_tables_give_values_inside_their_intervals(seed):
    results = results_of(draw_judgements(np.random.default_rng(seed)))
    scores = results.scores.dropna(subset="low")
    assert (scores["value"].between(scores["low"] - 1e-9, scores["high"] + 1e-9)).all()
    assert json.loads(json.dumps(results.to_json(), allow_nan=False)) == results.to_json()


def test_the_majority_rule_loads_without_pandas_and_the_analysis_without_django():
    script = (
        "import sys, annotation.stats.majority, annotation.stats.interims;"
        "assert not {'pandas', 'numpy'} & set(sys.modules);"
        "from annotation.stats import analyse;"
        "assert not {'django', 'torch', 'scipy.stats'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", script], check=True)
