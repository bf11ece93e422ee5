"""What each bot replied, and what it failed to."""

import json

from django.db.models import Count

from annotation.actions.sources import usable_replies
from annotation.models import Campaign, Job, Reply, Turn
from annotation.models.campaigns import ReplyEnding
from annotation.redaction import settings_without_folders, without_folders
from annotation.tasktypes.base import Table


def missing_replies(campaign: Campaign) -> dict[str, int]:
    """Count, for each bot, the contexts to which it has no reply."""
    if not campaign.task.answers_contexts:
        return {}
    contexts = campaign.contexts.count()
    counts = campaign.bots.annotate(answered=Count("replies__context")).order_by("pk")
    return {bot.name: contexts - bot.answered for bot in counts}


def cut_off_replies(campaign: Campaign) -> dict[str, int]:
    """Count, for each bot that has any, the replies that ended at its limit of tokens."""
    cut = {"ending": ReplyEnding.LENGTH}
    if campaign.task.is_live:
        names = Turn.objects.filter(conversation__bot__campaign=campaign, **cut).values_list(
            "conversation__bot__name"
        )
    else:
        names = Reply.objects.filter(bot__campaign=campaign, context__isnull=False, **cut).values_list(
            "bot__name"
        )
    return dict(names.annotate(Count("pk")))


def campaign_notes(campaign: Campaign) -> list[str]:
    """What the judgements cannot show: replies that are missing, and whatever the task type adds."""
    return [*describe_missing_replies(campaign), *campaign.task.notes(campaign)]


def describe_missing_replies(campaign: Campaign) -> list[str]:
    contexts = campaign.contexts.count()
    failures = Job.objects.filter(bot__campaign=campaign, kind=Job.Kind.BULK, state=Job.State.FAILED)
    errors = dict(failures.values_list("bot__name", "error"))
    return [
        f"{bot} has no reply to {count:,} of {contexts:,} contexts."
        + (f" The last error: {without_folders(errors[bot])}" if bot in errors else "")
        for bot, count in missing_replies(campaign).items()
        if count
    ]


def replies_table(campaign: Campaign) -> Table:
    """Every reply, with the settings that made it."""
    replies = usable_replies(campaign).values_list("context__key", "bot__name", "text", "settings")
    rows = (
        (*reply, json.dumps(settings_without_folders(settings), ensure_ascii=False))
        for *reply, settings in replies.iterator()
    )
    return ("id", "bot", "reply", "settings"), rows
