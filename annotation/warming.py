"""Having the bots of live campaigns loaded and answering before a rater is let in.

A bot is warm on a worker once it has answered there, until it fails a chat or is unloaded.
"""

import logging
import threading
import time
from functools import cache

from django.db import connection
from django.db.models import Exists, OuterRef

from annotation.actions.generation import SMALL_TALK
from annotation.jobs import ask, mark_warm
from annotation.loaded_bots import unload_idle
from annotation.models import Bot, Campaign, Item, Worker
from botrunner.protocol import BotError

SECONDS_FOR_A_TRY, SECONDS_BETWEEN_TRIES = 120, 10

logger = logging.getLogger(__name__)
_warming: dict[int, threading.Thread] = {}


def cold_bots(campaign: Campaign) -> list[str]:
    """Name the bots that raters can be dealt, and that no living worker holds warm."""
    warm = campaign.bots.filter(warm_on__in=Worker.objects.alive())
    launched = campaign.bots.filter(Exists(Item.objects.filter(bot=OuterRef("pk"))))
    return list(launched.exclude(pk__in=warm).values_list("name", flat=True))


def keep_warm(queue: str, worker: str) -> None:
    """Start warming the queue's live bots that are cold here, and unload the bots that are idle."""
    running = Campaign.objects.filter(state__in=(Campaign.State.OPEN, Campaign.State.PAUSED))
    live = [token for token in running.values_list("token", flat=True) if _is_live(token)]
    wanted = set(Bot.objects.filter(campaign__token__in=live, queue=queue).values_list("pk", flat=True))
    marks = Worker.warm_bots.through.objects.filter(worker__name=worker)
    warm = set(marks.values_list("bot", flat=True))
    if unloaded := warm - unload_idle(keep=wanted):
        marks.filter(bot__in=unloaded).delete()
    for bot in Bot.objects.filter(pk__in=wanted - warm).select_related("campaign"):
        if not (bot.pk in _warming and _warming[bot.pk].is_alive()):
            # Loading takes far longer than the sweep may.
            _warming[bot.pk] = threading.Thread(target=_warm_or_rest, args=(bot, worker), daemon=True)
            _warming[bot.pk].start()


@cache
def _is_live(token: str) -> bool:
    """A campaign's task never changes."""
    return Campaign.objects.get(token=token).task.is_live


def warm_up(bot: Bot, worker: str) -> bool:
    (outcome,) = ask(bot, [SMALL_TALK], SECONDS_FOR_A_TRY)
    if isinstance(outcome, BotError) and not outcome.refused:
        logger.warning("Raters of %s are waiting for %s: %s", bot.campaign.name, bot.name, outcome.summary)
        Bot.objects.filter(pk=bot.pk).update(warming_error=str(outcome))
        return False
    mark_warm(bot, worker)
    return True


def _warm_or_rest(bot: Bot, worker: str) -> None:
    try:
        if not warm_up(bot, worker):
            time.sleep(SECONDS_BETWEEN_TRIES)
    finally:
        connection.close()
