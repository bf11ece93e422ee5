"""A campaign's results."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import pandas as pd

from annotation import stats
from annotation.models import Campaign
from annotation.questions import Question
from annotation.reports.judgements import judgements_table
from annotation.reports.replies import campaign_notes, cut_off_replies, missing_replies
from annotation.stats.results import Results
from botrunner.errors import InputError


def judgements_frame(campaign: Campaign) -> pd.DataFrame:
    header, rows = judgements_table(campaign)
    return pd.DataFrame(list(rows), columns=list(header), dtype=object)


def campaign_results(
    campaign: Campaign,
    others: Sequence[Campaign] = (),
    metrics: pd.DataFrame | None = None,
    judgements: pd.DataFrame | None = None,
) -> Results:
    """Analyse the judgements so far, with those of other campaigns on the same replies."""
    frame = judgements_frame(campaign) if judgements is None else judgements
    questions = {question.name: question for question in campaign.rules.all_questions}
    for other in dict.fromkeys(other for other in others if other != campaign):
        if other.rules.simulated != campaign.rules.simulated:
            raise InputError(f"Only one of {campaign.name} and {other.name} is simulated. Read them apart.")
        for question in other.rules.all_questions:
            if questions.setdefault(question.name, question) != question:
                raise InputError(f"{campaign.name} and {other.name} ask {question.name} differently.")
        frame = pd.concat([frame, _joinable(other, frame)], ignore_index=True)
    asked = [_as_joined(question, (campaign, *others)) for question in questions.values()]
    return stats.analyse(frame, asked, metrics=metrics)


def _as_joined(question: Question, campaigns: Sequence[Campaign]) -> Question:
    """An earlier answer implies no "no" from raters whose campaign never asks the question.

    The campaigns that do ask it have stored theirs.
    """
    is_common = all(question in campaign.rules.all_questions for campaign in campaigns)
    return question if is_common else question.model_copy(update={"requires": None})


def _joinable(other: Campaign, own: pd.DataFrame) -> pd.DataFrame:
    frame = judgements_frame(other)
    if len(own) and len(frame) and not frame["item"].isin(own["item"]).any():
        raise InputError(f"{other.name} has rated none of the same replies. Launch it with `source:` set.")
    return frame


def with_gaps_noted(results: Results, campaign: Campaign) -> Results:
    return replace(results, notes=(*campaign_notes(campaign), *results.notes))


def results_document(results: Results, campaign: Campaign) -> dict[str, Any]:
    """The JSON of `analyse`, and what only the campaign knows."""
    none = dict.fromkeys(campaign.bots.values_list("name", flat=True), 0)
    about = {
        "name": campaign.name,
        "state": campaign.state,
        "missing_replies": missing_replies(campaign),
        "cut_off_replies": none | cut_off_replies(campaign),
    }
    return results.to_json() | {
        "simulated": campaign.rules.simulated,
        "campaign": about | campaign.task.counts(campaign),
    }
