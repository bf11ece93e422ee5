"""How much was rated, what is unfinished, and what was left out."""

from collections.abc import Iterator, Mapping

import numpy as np
import pandas as pd

from annotation.questions import Question
from annotation.stats.intervals import ANONYMOUS
from annotation.stats.results import Row
from annotation.stats.scores import count_votes


def count_work(votes: pd.DataFrame) -> dict[str, int]:
    """Count what was paid for: a judgement that serves several bots counts once."""
    once = votes[votes["once"]]
    return {
        "labels": once["label"].nunique(),
        "items": once["unit"].nunique(),
        "contexts": votes["context"].nunique(),
        "raters": votes["rater"][votes["rater"] != ANONYMOUS].nunique(),
        "bots": len({*votes["bot"].unique(), *votes["opponent"].unique()} - {""}),
    }


def count_left_out(votes: pd.DataFrame) -> Iterator[Row]:
    left_out = votes[votes["left_out"] != ""]
    for (reason, bot), own in left_out.groupby(["left_out", "bot"]):
        counts = {f"{name}s": own[name].nunique() for name in ("label", "context")}
        yield {"reason": reason, "bot": bot, "items": own["unit"].nunique(), **counts}


def find_unfinished(votes: pd.DataFrame, by_question: Mapping[Question, pd.DataFrame]) -> pd.DataFrame:
    """Return a row (`unit`, `bot`) per item that lacks labels, unless it stopped early with all decided."""
    labels = votes.drop_duplicates("label")
    wanted = labels.groupby("unit")["wanted"].transform("max")
    remaining = wanted - labels.groupby("unit")["unit"].transform("size")
    short = labels.assign(remaining=remaining)[remaining > 0].drop_duplicates("unit")
    open_ = short["in_full"].to_numpy(copy=True)
    for question, own in by_question.items():
        if question.level == "nominal" and not open_.all():
            unit, units = pd.factorize(own["unit"])
            answer, answers = pd.factorize(own["answer"])
            counts = np.sort(count_votes(unit, answer, len(answers) + 1), axis=1)
            lead = short["unit"].map(pd.Series(counts[:, -1] - counts[:, -2], index=units))
            open_ |= (lead <= short["remaining"]).to_numpy()
    return short.loc[open_, ["unit", "bot"]]
