"""When a bot joins a study, new raters rate a few old items again. A change in their votes is drift."""

import random
from collections.abc import Iterator, Mapping

from django.db.models import Q

from annotation.actions.material import item_key
from annotation.models import Campaign, Item
from annotation.reports.activity import leases
from annotation.reports.stopping import takes_every_label

MOST_REPEATS = 50
NEW_ITEMS_PER_REPEAT = 5


def repeated_items(campaign: Campaign, items: Mapping[str, Item]) -> Iterator[Item]:
    """Yield the repeats so far, and more if a bot is new. `items` is all the other work, unsaved, by key."""
    repeated = dict(campaign.items.exclude(repeats=None).values_list("repeats__key", "repeats"))
    for key, original_id in (repeated | _draw_originals(campaign, items, repeated)).items():
        if original := items.get(key):
            yield Item(
                key=item_key("again", key),
                repeats_id=original_id,
                bot_id=original.bot_id,
                other_bots=original.other_bots,
                order=original.order,
                content=original.content,
                facts=original.facts | {"first_key": key},
            )


def _draw_originals(
    campaign: Campaign, items: Mapping[str, Item], repeated: Mapping[str, int]
) -> dict[str, int]:
    """Draw from the items that have every label, as those that stopped early are not typical."""
    stored = campaign.items.filter(kind=Item.Kind.WORK, repeats=None)
    old_bots = set(stored.values_list("bot", flat=True).distinct())
    size = sum(item.bot_id not in old_bots for item in items.values()) // NEW_ITEMS_PER_REPEAT
    if not size:
        return {}
    unfit = Q(pk__in=repeated.values()) | Q(pk__in=leases(campaign).values("item"))
    rated = stored.filter(taken__gte=campaign.rules.raters_per_item).exclude(unfit).only("key", "order")
    fit = [(item.key, item.pk) for item in rated if takes_every_label(campaign.rules, item)]
    return dict(random.sample(fit, min(size, MOST_REPEATS, len(fit))))
