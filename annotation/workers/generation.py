"""Asking workers for replies."""

from collections.abc import Iterator, Sequence

from annotation.models import Bot, Campaign, Computation, Job, Reply, rows
from annotation.models.locking import delete_rows, in_batches, locked
from annotation.workers.messages import wake

SMALL_TALK = ("Hi!", "How are you?")


def request_replies(computation: Computation) -> Iterator[None]:
    """Make a job for each reply that is missing, failed ones included. Yields after each batch."""
    campaign = computation.campaign
    for bot in (bot for bot in campaign.bots.all() if bot.generates):
        jobs = bot.jobs.filter(kind=Job.Kind.BULK)
        delete_rows(campaign, jobs.filter(state=Job.State.FAILED))
        missing = campaign.contexts.exclude(pk__in=jobs.values("context")).exclude(replies__bot=bot)
        for contexts in in_batches(missing.order_by("order").only("pk")):
            with locked(pk=campaign.pk):
                new = (Job(bot=bot, kind=Job.Kind.BULK, context=each) for each in contexts)
                rows.insert_new(list(new))
                wake(bot, Job.Kind.BULK)
            yield


def request_trial(bot: Bot, turns: Sequence[str] = ()) -> Job:
    """Have the bot answer once on its own worker: by default, one of the campaign's contexts."""
    turns = turns or first_turns(bot.campaign) or SMALL_TALK
    with locked(pk=bot.campaign_id):
        bot.replies.filter(context=None).delete()
        job = bot.jobs.create(kind=Job.Kind.TRIAL, prompt=list(turns))
        wake(bot, Job.Kind.TRIAL)
    return job


def first_turns(campaign: Campaign) -> list[str]:
    return first.turns if (first := campaign.contexts.first()) else []


def trial_reply(bot: Bot) -> Reply | None:
    return bot.replies.filter(context=None).last()
