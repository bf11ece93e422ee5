"""Storing the items that a task type makes. Storing the same again changes nothing."""

import json
from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby
from operator import attrgetter

from annotation.actions.authors import mark_left_out, read_writings, writings_in
from annotation.actions.locking import in_batches, locked
from annotation.actions.places import recount_places
from annotation.models import Assignment, Bar, Campaign, Item, Preparation


def store_items(campaign: Campaign, items: Iterable[Item]) -> int:
    """Store the items that are new, and return how many. People in `facts["authors"]` are barred."""
    return sum(store_in_batches(campaign, items))


def store_in_batches(campaign: Campaign, items: Iterable[Item]) -> Iterator[int]:
    """Like `store_items`, and yield the count of each batch. The items are made with the lock free."""
    by_bot = (list(own) for _, own in groupby(items, attrgetter("bot_id")))
    for batch in by_bot if campaign.task.draws_samples else in_batches(items):
        with locked(pk=campaign.pk) as current:
            added = _store_batch(current, batch)
        yield added


def _store_batch(campaign: Campaign, batch: Sequence[Item]) -> int:
    writings = read_writings(campaign, batch)
    items = [
        item
        for item in batch
        if {own.author for own in writings_in(item, writings)} >= set(item.facts.get("authors", ()))
    ]
    if len(items) < len(batch):  # an author has been erased since these were made
        campaign.preparations.create(step=Preparation.Step.ITEMS)
    alike = Item.objects.filter(campaign=campaign, key__in=[item.key for item in items]).defer("content")
    stored, wanted = {item.key: item for item in alike}, campaign.task.labels_per_item(campaign.rules)
    new, changed = [], []
    for item in items:
        mark_left_out(campaign, item, writings)
        if old := stored.get(item.key):
            item.pk = old.pk
            if _shared_by(item) != _shared_by(old):
                changed.append(item)
        else:
            item.campaign_id, item.target = campaign.pk, wanted if item.kind == Item.Kind.WORK else 0
            item.allowed = 0 if item.is_withheld else item.target
            new.append(item)
    Item.objects.bulk_create(new)
    Item.objects.bulk_update(changed, ("bot", "other_bots", "facts", "is_withheld"))
    _bar_people(items, new)
    to_count = changed if campaign.rules.stop == "never" else changed + new
    if ids := [item.pk for item in to_count if item.bot_id]:
        recount_places(campaign, Item.objects.filter(pk__in=ids))
    return len(new)


def _shared_by(item: Item) -> tuple[set[int], set[str]]:
    return set(item.bot_ids), set(item.facts.get("authors", ()))


def _bar_people(items: Sequence[Item], new: Sequence[Item]) -> None:
    """Nobody rates their own words, or rates again what they rated before."""
    barred = {
        (item.pk, person) for item in items for person in (*item.facts.get("authors", ()), *item.also_barred)
    }
    repeats = {item.repeats_id: item.pk for item in new if item.repeats_id}
    earlier = Assignment.objects.filter(item__in=repeats).values_list("item", "rater__person")
    barred |= {(repeats[item_id], person) for item_id, person in earlier}
    Bar.objects.bulk_create((Bar(item_id=pk, person=person) for pk, person in barred), ignore_conflicts=True)


def has_examples(campaign: Campaign, examples: Iterable[Item]) -> bool:
    """Whether these are exactly the items with known answers that the campaign has."""

    def as_json(items: Iterable[Item]) -> str:
        return json.dumps({item.key: (item.content, item.facts) for item in items}, sort_keys=True)

    return as_json(examples) == as_json(campaign.items.filter(bot=None))
