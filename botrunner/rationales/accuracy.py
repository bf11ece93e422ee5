"""How often a model is right, and which labels it confuses."""

from collections import Counter
from collections.abc import Sequence
from statistics import fmean, stdev
from typing import Any

from botrunner.corpora.nli import LABELS
from botrunner.rationales.files import Rationale

UNPARSED = "unparsed"


def score_predictions(rationales: Sequence[Rationale]) -> dict[str, Any]:
    """Return accuracy in percent, and counts by gold label and prediction. An unparsed output is wrong."""
    labelled = [rationale for rationale in rationales if rationale.dialogue.gold]
    pairs = Counter((rationale.dialogue.gold, rationale.prediction or UNPARSED) for rationale in labelled)
    return {
        "rows": len(rationales),
        "accuracy": 100 * fmean(rationale.correct for rationale in labelled) if labelled else None,
        UNPARSED: sum(not rationale.prediction for rationale in rationales),
        "confusion": {gold: {said: pairs[gold, said] for said in (*LABELS, UNPARSED)} for gold in LABELS},
    }


def score_explanations(rationales: Sequence[Rationale]) -> dict[str, int]:
    """Count missing and distinct explanations. A model that ignores its input has few distinct ones."""
    return {
        "unexplained": sum(
            bool(rationale.prediction) and not rationale.explanation for rationale in rationales
        ),
        "distinct_explanations": len({rationale.explanation.lower() for rationale in rationales} - {""}),
    }


def mean_and_sd(values: Sequence[float | None]) -> dict[str, float | None]:
    """Summarise runs by their mean and sample standard deviation, leaving out undefined figures."""
    known = [value for value in values if value is not None]
    return {"mean": fmean(known) if known else None, "sd": stdev(known) if len(known) > 1 else None}
