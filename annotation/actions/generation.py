"""Asking workers for replies."""

import logging
from collections.abc import Sequence
from functools import partial

from celery import current_app
from django.db import transaction
from kombu.exceptions import KombuError

from annotation.actions.material import BATCH
from annotation.models import Bot, Campaign, Job, Reply

SMALL_TALK = ("Hi!", "How are you?")

logger = logging.getLogger(__name__)


def send(task: str, *ids: int | str, queue: str | None = None, after: float | None = None) -> None:
    """Wake a worker once the transaction commits. If the message is lost, the sweep finds the work."""
    transaction.on_commit(partial(_publish, task, ids, queue, after))


def _publish(task: str, ids: Sequence[int | str], queue: str | None, after: float | None) -> None:
    try:
        current_app.send_task(
            f"annotation.tasks.{task}", ids, queue=queue, countdown=after, ignore_result=True
        )
    except (KombuError, OSError) as error:
        logger.warning("The broker took no message: %s", error)


def wake(bot: Bot, kind: str, after: float | None = None) -> None:
    send("answer", bot.pk, kind, queue=bot.queue, after=after)


def request_replies(campaign: Campaign) -> bool:
    """Make a job for each reply that is missing, failed ones included. Return whether any is under way."""
    jobs = Job.objects.filter(bot__campaign=campaign, kind=Job.Kind.BULK)
    jobs.filter(state=Job.State.FAILED).delete()
    for bot in campaign.bots.all():
        if bot.generates:
            unasked = campaign.contexts.exclude(pk__in=jobs.filter(bot=bot).values("context"))
            missing = unasked.exclude(replies__bot=bot).order_by("order")
            Job.objects.bulk_create(
                (
                    Job(bot=bot, kind=Job.Kind.BULK, context=context, turns=context.turns)
                    for context in missing
                ),
                batch_size=BATCH,
            )
            wake(bot, Job.Kind.BULK)
    return jobs.filter(ended_at=None).exists()


def request_trial(bot: Bot, turns: Sequence[str] = ()) -> Job:
    """Have the bot answer once on its own worker: by default, one of the campaign's contexts."""
    turns = turns or bot.campaign.contexts.values_list("turns", flat=True).first() or SMALL_TALK
    with transaction.atomic():
        bot.replies.filter(context=None).delete()
        job = bot.jobs.create(kind=Job.Kind.TRIAL, turns=list(turns))
        wake(bot, Job.Kind.TRIAL)
    return job


def trial_reply(bot: Bot) -> Reply | None:
    return bot.replies.filter(context=None).last()
