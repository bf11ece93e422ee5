"""Work out what stored campaigns lack: open settings, the rounds of chats, and work that is still due."""

import json
from collections import defaultdict
from itertools import count
from typing import Any

from django.db import migrations
from django.db.models import F

NEVER_FILLED = ("system", "key_env", "queue")
FORMER_DEFAULT_LENGTH = 128


def complete_stored_campaigns(apps: Any, schema_editor: Any) -> None:
    for bot in apps.get_model("annotation", "Bot").objects.filter(stored_settings__isnull=False):
        bot.left_open = [
            key for key in bot.stored_settings if _may_have_been_filled(bot.stored_settings, key)
        ]
        bot.save(update_fields=("left_open",))
    rankings = apps.get_model("annotation", "Ranking").objects
    for campaign in apps.get_model("annotation", "Campaign").objects.all():
        if json.loads(campaign.rules_json)["task"] == "pairwise":
            _recover_rounds(campaign)
        if campaign.state == "preparing":
            campaign.computations.create(kind="items")
        if campaign.items.filter(ineligibilities__isnull=False).exists():
            campaign.computations.create(kind="authors")
        if rankings.filter(campaign=campaign, changes__gt=F("seen")).exists():
            campaign.computations.create(kind="interim")


def _may_have_been_filled(settings: dict[str, Any], key: str) -> bool:
    if key == "max_tokens" and settings["backend"] == "openai":
        return settings[key] == FORMER_DEFAULT_LENGTH
    return key not in NEVER_FILLED


def _recover_rounds(campaign: Any) -> None:
    """A chat keeps the round in which it was first paired. Any other takes the first that its bot lacks."""
    if not (chats := list(campaign.transcripts.order_by("pk"))):
        return
    names = {str(pk): name for pk, name in campaign.bots.values_list("pk", "name")}
    paired: dict[tuple[str, ...], dict[int, None]] = defaultdict(dict)
    for order, content in campaign.items.filter(kind="work").order_by("pk").values_list("order", "content"):
        for bot_id, bubbles in content["sides"].items():
            paired[names[bot_id], *(text for text, _ in bubbles)][order] = None
    taken: dict[str, set[int]] = defaultdict(set)
    bots = {chat.pk: next(turn["bot"] for turn in chat.turns if turn["bot"]) for chat in chats}
    for chat in chats:
        rounds = paired[bots[chat.pk], *(turn["text"] for turn in chat.turns)]
        chat.round = next((number for number in rounds if number not in taken[bots[chat.pk]]), None)
        taken[bots[chat.pk]].add(chat.round)
    for chat in chats:
        if chat.round is None:
            chat.round = next(number for number in count() if number not in taken[bots[chat.pk]])
            taken[bots[chat.pk]].add(chat.round)
        chat.save(update_fields=("round",))


class Migration(migrations.Migration):
    dependencies = (("annotation", "0004_date_stored_bots"),)

    operations = (migrations.RunPython(complete_stored_campaigns),)
