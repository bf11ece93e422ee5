"""Having the bots of live campaigns loaded and answering before a rater is let in.

A bot is warm on a worker once it has answered there, until it fails a chat or is unloaded.
"""

import logging
import threading
import time

from django.db import connection

from annotation.actions.generation import SMALL_TALK
from annotation.jobs import PATIENCE, ask, mark_warm
from annotation.loaded_bots import unload_idle
from annotation.models import Bot, Campaign, Job, Worker
from botrunner.protocol import BotError

SECONDS_BETWEEN_TRIES = 10

logger = logging.getLogger(__name__)
_warming: dict[int, threading.Thread] = {}


def cold_bots(campaign: Campaign) -> list[str]:
    """Name the bots that no living worker holds warm."""
    warm = campaign.bots.filter(warm_on__in=Worker.objects.alive())
    return list(campaign.bots.exclude(pk__in=warm).values_list("name", flat=True))


def keep_warm(queue: str, worker: str) -> None:
    """Start warming the queue's live bots that are cold here, and unload the bots that are idle."""
    running = Campaign.objects.filter(state__in=(Campaign.State.OPEN, Campaign.State.PAUSED))
    live = [campaign.pk for campaign in running if campaign.task.is_live]
    bots = list(Bot.objects.filter(campaign__in=live, queue=queue).select_related("campaign"))
    marks = Worker.warm_bots.through.objects.filter(worker__name=worker)
    warm = set(marks.values_list("bot", flat=True))
    if unloaded := warm - unload_idle(keep={bot.pk for bot in bots}):
        marks.filter(bot__in=unloaded).delete()
    for bot in bots:
        if bot.pk not in warm and not (bot.pk in _warming and _warming[bot.pk].is_alive()):
            # Loading takes far longer than the sweep may.
            _warming[bot.pk] = threading.Thread(target=_warm_or_rest, args=(bot, worker), daemon=True)
            _warming[bot.pk].start()


def warm_up(bot: Bot, worker: str) -> bool:
    (outcome,) = ask(bot, [SMALL_TALK], PATIENCE[Job.Kind.TRIAL].seconds)
    if isinstance(outcome, BotError):
        logger.warning("Raters of %s are waiting for %s: %s", bot.campaign.name, bot.name, outcome.summary)
        return False
    mark_warm(bot, worker)
    return True


def _warm_or_rest(bot: Bot, worker: str) -> None:
    try:
        if not warm_up(bot, worker):
            time.sleep(SECONDS_BETWEEN_TRIES)
    finally:
        connection.close()
