import numpy as np
import pandas as pd
import pytest
from scipy import stats

from annotation.stats.correlation_errors import Labels, estimate_errors
from annotation.stats.correlations import correlate
from annotation.stats.intervals import ANONYMOUS
from botrunner.errors import InputError
from tests.annotation.stats.tables import results_of, row, table

SENSIBLE = {"a": "yyyy", "b": "yyyn", "c": "ynny", "d": "nnnn"}
HUMANLIKE = {"a": "yyyn", "b": "yyyn", "c": "ynnn", "d": "nnnn"}


def campaign(question, bots, **columns):
    return pd.concat(table(question, *votes, bot=bot, **columns) for bot, votes in bots.items())


def test_pearsons_interval_agrees_with_scipy():
    x, noise = np.random.default_rng(0).normal(size=(2, 9))
    figures, expected = correlate(x, x + noise), stats.pearsonr(x, x + noise).confidence_interval()
    assert (figures["pearson_low"], figures["pearson_high"]) == pytest.approx(tuple(expected))


def labels_of(context):
    points = np.arange(len(context))
    return Labels(points, context, np.full(len(context), ANONYMOUS), np.zeros((2, len(context))))


def test_copies_of_a_point_within_a_context_do_not_narrow_the_interval():
    x, noise = np.random.default_rng(0).normal(size=(2, 200))
    alone = estimate_errors(x, x + noise, labels_of(np.arange(200)))
    copied = estimate_errors(x.repeat(5), (x + noise).repeat(5), labels_of(np.arange(200).repeat(5)))
    assert copied["pearson"].error == pytest.approx(alone["pearson"].error)


@pytest.mark.parametrize(
    ("name", "coefficient"),
    [("pearson", stats.pearsonr), ("spearman", stats.spearmanr), ("kendall", stats.kendalltau)],
)
def test_errors_agree_with_the_jackknife_of_scipys_coefficients(name, coefficient):
    x, noise = np.random.default_rng(0).normal(size=(2, 150))
    x, y = x.round(), (x + noise).round()
    without = [coefficient(np.delete(x, point), np.delete(y, point)).statistic for point in range(150)]
    error = estimate_errors(x, y, labels_of(np.arange(150)))[name].error
    assert error == pytest.approx(np.std(without) * 149**0.5, rel=0.04)


def test_human_likeness_from_other_raters_is_fitted_with_one_point_per_system():
    results = results_of(campaign("sensible", SENSIBLE), campaign("humanlike", HUMANLIKE, rater="other"))
    x, y = [100, 75, 50, 0], [75, 75, 25, 0]
    fit = row(results.correlations, x="sensible", y="humanlike")
    assert [fit.slope, fit.intercept] == pytest.approx(np.polyfit(x, y, 1))
    assert (fit.systems, fit.r2) == (4, pytest.approx(np.corrcoef(x, y)[0, 1] ** 2))
    assert "only 4 systems" in fit.warning
    assert row(results.reply_correlations, x="sensible").items == 16


def test_two_systems_give_no_correlation():
    results = results_of(*(campaign(name, {"a": "yy", "b": "yn"}) for name in ("sensible", "humanlike")))
    (fit,) = results.to_json()["correlations"]
    assert fit["pearson"] is None
    assert "three systems" in fit["warning"]


def test_a_metric_per_bot_is_correlated_by_system_only():
    metrics = pd.DataFrame({"bot": list("abcd"), "perplexity": ["10", "12", "20", "35"]})
    results = results_of(campaign("sensible", SENSIBLE), metrics=metrics)
    assert row(results.correlations, x="perplexity", y="sensible").spearman == pytest.approx(-1)
    assert results.reply_correlations.empty


@pytest.mark.parametrize("key", ["item", "context"])
def test_a_metric_per_reply_is_also_averaged_for_each_bot(key):
    judgements = campaign("sensible", SENSIBLE).assign(context=lambda rows: "c" + rows["item"])
    metrics = judgements[["bot", key]].assign(judge=(judgements["answer"] == "yes") * 4.0 + 1)
    results = results_of(judgements, metrics=metrics)
    assert results.metrics["value"].tolist() == [5, 4, 3, 1]
    assert row(results.reply_correlations, x="judge").pearson == pytest.approx(1)


@pytest.mark.parametrize(
    ("metrics", "message"),
    [
        ({"bot": ["a"], "bleu": ["high"]}, "bleu has “high”"),
        ({"bot": ["a", "a"], "bleu": [1, 2]}, "two rows for bot a"),
        ({"bot": ["z"], "bleu": [1]}, "Check the names"),
        ({"bot": ["a"], "sensible": [1]}, "Rename"),
        ({"bleu": [1]}, "bot or item"),
    ],
)
def test_bad_metrics_are_refused(metrics, message):
    with pytest.raises(InputError, match=message):
        results_of(table("sensible", "y"), metrics=pd.DataFrame(metrics))
