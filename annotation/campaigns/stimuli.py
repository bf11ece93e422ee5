"""Storing what is to be rated. Storing the same again changes nothing; a difference is refused."""

import hashlib
import json
import random
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from annotation.models import Assignment, Bot, Campaign, Computation, Context, Item, Reply
from annotation.models.campaigns import DEFAULT_QUEUE
from annotation.models.locking import create_rows, locked
from botrunner.errors import InputError
from botrunner.protocol import as_messages
from botrunner.reasoning import split_reasoning
from botrunner.registry import BotSettings

FROZEN = "That is fixed once a campaign is launched; change it back, or give the campaign a new name."


def item_key(*identity: Any) -> str:
    """An id that the same stimulus gets in every campaign, so that campaigns can be joined on it."""
    return hashlib.sha256(json.dumps(identity).encode()).hexdigest()[:16]


def stored_contexts(campaign: Campaign) -> dict[str, tuple[str, ...]]:
    return {context.key: tuple(context.turns) for context in campaign.contexts.order_by("pk")}


def store_contexts(
    campaign: Campaign, contexts: Mapping[str, Sequence[str]], metadata: Mapping[str, Any] = {}
) -> None:
    if stored := stored_contexts(campaign):
        if stored != {key: tuple(turns) for key, turns in contexts.items()}:
            raise InputError(f"The contexts differ from those that {campaign.name} has. {FROZEN}")
        return
    new = [
        Context(
            campaign=campaign,
            key=key,
            order=order,
            messages=as_messages(contexts[key]),
            metadata=metadata.get(key, {}),
        )
        for order, key in enumerate(random.sample(list(contexts), len(contexts)))
    ]
    create_rows(campaign, new)


def store_bot(campaign: Campaign, name: str, settings: BotSettings | None = None) -> Bot:
    values = settings.model_dump(mode="json") if settings else {}
    fields = {
        "stored_settings": values or None,
        "queue": (settings and settings.queue) or DEFAULT_QUEUE,
        "left_open": [key for key, value in values.items() if value is None],
    }
    with locked(pk=campaign.pk):
        bot, _ = campaign.bots.get_or_create(name=name, defaults=fields)
    if bool(values) != bool(bot.stored_settings):
        raise InputError(f"bots.{name}: the source has a bot of this name too. Rename this one.")
    for key, value in values.items():
        # Ready replies are compared one by one.
        if key != "file" and not _is_as_stored(bot, key, value):
            raise InputError(f"bots.{name}.{key} differs from what {campaign.name} has. {FROZEN}")
    return bot


def _is_as_stored(bot: Bot, key: str, value: Any) -> bool:
    """What a file leaves open, as it did at first, keeps the value that the bot's trial gave it."""
    if value is None and key in bot.left_open:
        return True
    return value == (bot.settings.model_dump(mode="json") | (bot.stored_settings or {})).get(key)


def store_replies(bot: Bot, replies: Mapping[str, Reply]) -> None:
    """Store copies of these replies, which are by their context's key."""
    context_ids = dict(bot.campaign.contexts.values_list("key", "pk"))
    for key, reply in replies.items():
        reply.pk, reply.bot, reply.context_id = None, bot, context_ids[key]
    stored = {key: rest for key, *rest in bot.replies.values_list("context__key", "text", "author")}
    for key in filter(stored.__contains__, replies):
        (text, author), reply = stored[key], replies[key]
        if author and reply.author and (text, author) != (reply.text, reply.author):
            _take_rewritten(bot, reply)
        # Release 0.1.0 stored a reply with its reasoning in it.
        elif text != reply.text and split_reasoning(text)[1] != reply.text:
            raise InputError(f"The reply of {bot.name} to {key} differs from the stored one. {FROZEN}")
    create_rows(bot.campaign, (reply for key, reply in replies.items() if key not in stored))


def _take_rewritten(bot: Bot, reply: Reply) -> None:
    """A rater has corrected their reply, or has written one in place of an excluded rater's.

    A text that raters have been assigned stays while its author counts, as their labels are about it.
    """
    with locked(pk=bot.campaign_id) as campaign:
        if not (old := bot.replies.filter(context=reply.context).first()):
            return
        authored = campaign.items.filter(ineligibilities__person=old.author, context=old.context_id)
        items = [item for item in authored if bot.pk in item.bot_ids]
        assigned = set(Assignment.objects.filter(item__in=items).values_list("item", flat=True))
        if any(item.pk in assigned and bot.pk not in item.facts.get("left_out", ()) for item in items):
            return
        Item.objects.filter(pk__in={item.pk for item in items} - assigned).delete()
        for name in "reply", "other_reply":
            for item in campaign.items.filter(pk__in=assigned, **{name: old}):
                item.content[name] = old.text
                Item.objects.filter(pk=item.pk).update(content=item.content, **{name: None})
        old.delete()
        reply.save()
        if items:
            campaign.computations.create(kind=Computation.Kind.ITEMS)


def stand_in_for(bots: Iterable[Bot], text: str) -> None:
    """Give the bots a made-up reply to each context that lacks one. The text has a `{}` for their number."""
    for number, bot in enumerate(bots, start=1):
        keys = bot.campaign.contexts.exclude(replies__bot=bot).values_list("key", flat=True)
        store_replies(
            bot, {key: Reply(text=text.format(number), settings={"stand_in": True}) for key in keys}
        )
