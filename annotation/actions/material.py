"""Storing what is to be rated. Storing the same again changes nothing; a difference is refused."""

import hashlib
import json
import random
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from annotation.actions.places import recount_places
from annotation.models import Assignment, Bar, Bot, Campaign, Context, Item, Reply
from annotation.models.campaigns import DEFAULT_QUEUE
from botrunner.errors import InputError
from botrunner.reasoning import split_reasoning
from botrunner.registry import BotSettings

FROZEN = "That is fixed once a campaign is launched; change it back, or give the campaign a new name."
BATCH = 2_000


@dataclass(frozen=True)
class ReadyReply:
    text: str
    settings: dict[str, Any] = field(default_factory=dict)
    author: str = ""
    reasoning: str = ""
    ending: str = "stop"


def item_key(*identity: Any) -> str:
    """An id that the same material gets in every campaign, so that campaigns can be joined on it."""
    return hashlib.sha256(json.dumps(identity).encode()).hexdigest()[:16]


def store_contexts(campaign: Campaign, contexts: Mapping[str, Sequence[str]]) -> None:
    if stored := dict(campaign.contexts.values_list("key", "turns")):
        if stored != {key: list(turns) for key, turns in contexts.items()}:
            raise InputError(f"The contexts differ from those that {campaign.name} has. {FROZEN}")
        return
    shuffled = enumerate(random.sample(list(contexts), len(contexts)))
    Context.objects.bulk_create(
        (Context(campaign=campaign, key=key, order=order, turns=contexts[key]) for order, key in shuffled),
        batch_size=BATCH,
    )


def store_bot(campaign: Campaign, name: str, settings: BotSettings | None = None) -> Bot:
    values = settings.model_dump(mode="json") if settings else None
    queue = (settings and settings.queue) or DEFAULT_QUEUE
    bot, _ = campaign.bots.get_or_create(name=name, defaults={"stored_settings": values, "queue": queue})
    if (values is None) != (bot.stored_settings is None):
        raise InputError(f"bots.{name}: the source has a bot of this name too. Rename this one.")
    # What the file leaves open was filled in by the bot's trial; ready replies are compared one by one.
    for key, value in (values or {}).items():
        if value is not None and key != "file" and value != (bot.stored_settings or {}).get(key):
            raise InputError(f"bots.{name}.{key} differs from what {campaign.name} has. {FROZEN}")
    return bot


def store_replies(bot: Bot, replies: Mapping[str, ReadyReply], context_ids: Mapping[str, int]) -> None:
    """Store replies, by their context's key."""
    stored = dict(bot.replies.values_list("context__key", "text"))
    differing = (key for key, reply in replies.items() if stored.get(key, reply.text) != reply.text)
    # Release 0.1.0 stored a reply with its reasoning in it.
    if changed := [key for key in differing if split_reasoning(stored[key])[1] != replies[key].text]:
        raise InputError(f"The reply of {bot.name} to {changed[0]} differs from the stored one. {FROZEN}")
    Reply.objects.bulk_create(
        (
            Reply(bot_id=bot.pk, context_id=context_ids[key], **vars(reply))
            for key, reply in replies.items()
            if key not in stored
        ),
        batch_size=BATCH,
    )


def store_items(campaign: Campaign, items: Iterable[Item]) -> int:
    """Store the items that are new, and return how many. People in `facts["authors"]` are barred."""
    stored = dict(campaign.items.values_list("key", "other_bots"))
    wanted = campaign.task.labels_per_item(campaign.rules)
    new, is_reshared = [], False
    for item in items:
        if item.key not in stored:
            item.campaign_id = campaign.pk
            item.target = item.allowed = wanted if item.kind == Item.Kind.WORK else 0
            new.append(item)
        elif item.other_bots != stored[item.key]:
            campaign.items.filter(key=item.key).update(bot=item.bot_id, other_bots=item.other_bots)
            is_reshared = True
    Item.objects.bulk_create(new, batch_size=BATCH)
    _bar_people(new)
    if campaign.rules.stop != "never" and (is_reshared or any(item.bot_id for item in new)):
        recount_places(campaign, campaign.items.filter(was_complete=False))
    return len(new)


def has_examples(campaign: Campaign, examples: Iterable[Item]) -> bool:
    """Whether these are exactly the items with known answers that the campaign has."""

    def as_json(items: Iterable[Item]) -> str:
        return json.dumps({item.key: (item.content, item.facts) for item in items}, sort_keys=True)

    return as_json(examples) == as_json(campaign.items.filter(bot=None))


def _bar_people(items: Sequence[Item]) -> None:
    """Nobody rates their own words, or rates again what they rated before."""
    barred = {(item.pk, person) for item in items for person in item.facts.get("authors", ())}
    repeats = {item.repeats_id: item.pk for item in items if item.repeats_id}
    earlier = Assignment.objects.filter(item__in=repeats).values_list("item", "rater__person")
    barred |= {(repeats[item_id], person) for item_id, person in earlier}
    Bar.objects.bulk_create((Bar(item_id=pk, person=person) for pk, person in barred), batch_size=BATCH)
