"""Asking workers for replies."""

import logging
from collections.abc import Iterator, Sequence
from functools import partial

from celery import current_app
from django.db import transaction
from kombu.exceptions import KombuError

from annotation import rows
from annotation.actions.locking import in_batches, locked, when_unlocked
from annotation.actions.storage import delete_rows
from annotation.models import Bot, Campaign, Job, Reply

SMALL_TALK = ("Hi!", "How are you?")

logger = logging.getLogger(__name__)


def send(task: str, *ids: int | str, queue: str | None = None, after: float | None = None) -> None:
    """Wake a worker after the commit, with the lock free. The sweep makes up for a lost message."""
    transaction.on_commit(partial(when_unlocked, partial(_publish, task, ids, queue, after)))


def _publish(task: str, ids: Sequence[int | str], queue: str | None, after: float | None) -> None:
    try:
        current_app.send_task(
            f"annotation.tasks.{task}", ids, queue=queue, countdown=after, ignore_result=True
        )
    except (KombuError, OSError) as error:
        logger.warning("The broker took no message: %s", error)


def wake(bot: Bot, kind: str, after: float | None = None) -> None:
    send("answer", bot.pk, kind, queue=bot.queue, after=after)


def request_replies(campaign: Campaign) -> Iterator[None]:
    """Make a job for each reply that is missing, failed ones included. Yields after each batch."""
    for bot in (bot for bot in campaign.bots.all() if bot.generates):
        jobs = bot.jobs.filter(kind=Job.Kind.BULK)
        delete_rows(campaign, jobs.filter(state=Job.State.FAILED))
        missing = campaign.contexts.exclude(pk__in=jobs.values("context")).exclude(replies__bot=bot)
        for contexts in in_batches(missing.order_by("order")):
            with locked(pk=campaign.pk):
                new = (Job(bot=bot, kind=Job.Kind.BULK, context=each, turns=each.turns) for each in contexts)
                rows.insert_new(list(new))
                wake(bot, Job.Kind.BULK)
            yield


def request_trial(bot: Bot, turns: Sequence[str] = ()) -> Job:
    """Have the bot answer once on its own worker: by default, one of the campaign's contexts."""
    turns = turns or bot.campaign.contexts.values_list("turns", flat=True).first() or SMALL_TALK
    with locked(pk=bot.campaign_id):
        bot.replies.filter(context=None).delete()
        job = bot.jobs.create(kind=Job.Kind.TRIAL, turns=list(turns))
        wake(bot, Job.Kind.TRIAL)
    return job


def trial_reply(bot: Bot) -> Reply | None:
    return bot.replies.filter(context=None).last()
