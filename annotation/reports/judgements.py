"""A campaign's judgements and items as tables, read a chunk at a time so that memory stays flat."""

import json
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Any

from annotation.models import Assignment, Campaign, Item, Judgement
from annotation.reports.flags import flagged_rater_ids
from annotation.tasktypes.base import Subject, Table

ITEMS_PER_CHUNK = 500

JUDGEMENT_COLUMNS = (
    *("item", "context", "bot", "rater", "question", "answer", "judgement"),
    *("scale", "choices", "seconds", "wanted", "left_out", "flagged", "simulated"),
)
WHY_LEFT_OUT = {Assignment.State.SUBMITTED.value: "", Assignment.State.LATE.value: "answered late"}


def subjects_in_chunks(campaign: Campaign) -> Iterator[list[Subject]]:
    bot_names = dict(campaign.bots.values_list("pk", "name"))
    work = campaign.items.filter(kind=Item.Kind.WORK).order_by("key")
    last_key = ""
    while items := list(work.filter(key__gt=last_key)[:ITEMS_PER_CHUNK]):
        yield list(campaign.task.subjects(items, bot_names))
        last_key = items[-1].key


def judgements_table(campaign: Campaign) -> Table:
    """One row per rater, item, question and bot."""
    return (*JUDGEMENT_COLUMNS, *campaign.task.columns), _judgement_rows(campaign)


def _judgement_rows(campaign: Campaign) -> Iterator[Sequence[Any]]:
    rules, task = campaign.rules, campaign.task
    scales = {
        question.name: (
            question.type,
            json.dumps(question.choices, ensure_ascii=False) if question.choices else "",
        )
        for question in rules.all_questions
    }
    wanted = task.labels_per_item(rules)
    flagged = flagged_rater_ids(campaign)
    for subjects in subjects_in_chunks(campaign):
        about = defaultdict(list)
        for subject in subjects:
            further = [subject.columns.get(column) for column in task.columns]
            about[subject.item.pk, subject.turn, subject.assignment_id].append((subject, further))
        judgements = Judgement.objects.filter(
            assignment__item__in={item for item, _, _ in about}
        ).values_list(
            *("assignment__item", "assignment", "turn", "question", "answer", "seconds", "assignment__state"),
            *("assignment__rater", "assignment__rater__pseudonym", "assignment__rater__exclusion_reason"),
        )
        judgements = judgements.order_by("pk")
        for (
            item,
            assignment,
            turn,
            question,
            answer,
            seconds,
            state,
            rater,
            pseudonym,
            excluded,
        ) in judgements:
            left_out = "excluded rater" if excluded else WHY_LEFT_OUT.get(state, f"unfinished {task.noun}")
            label = (pseudonym, question, answer, f"{assignment}-{turn}", *scales[question], seconds, wanted)
            standing = (left_out, rater in flagged, rules.simulated)
            for subject, further in about.get((item, turn, None)) or about[item, turn, assignment]:
                yield (subject.key, subject.context, subject.bot, *label, *standing, *further)


def items_table(campaign: Campaign) -> Table:
    """One row per item and bot, with the texts."""
    return ("item", "context", "bot", "history", "reply"), _item_rows(campaign)


def _item_rows(campaign: Campaign) -> Iterator[Sequence[Any]]:
    for subjects in subjects_in_chunks(campaign):
        for subject in {(subject.key, subject.bot): subject for subject in subjects}.values():
            yield subject.key, subject.context, subject.bot, "\n".join(subject.turns), subject.reply
