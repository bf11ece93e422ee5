"""When so many raters have skipped an item that it is offered no more."""

from collections import defaultdict
from fractions import Fraction

from django.db.models import Count, Exists, OuterRef, QuerySet

from annotation.models import Assignment, Conversation, Item

SKIPS_TO_RETIRE = 3


def weigh_skips(items: QuerySet[Item], least: int = SKIPS_TO_RETIRE) -> dict[int, Fraction]:
    """By item id, for those whose skips weigh at least so much.

    Someone who skips everything says little about any one item. So a rater has one vote, and one more for
    each item that they have done, to share among their skips; no skip counts for more than one.
    """
    skips = Assignment.objects.filter(state=Assignment.State.SKIPPED, rater__exclusion_reason="")
    # A chat in which nothing was sent says nothing about its bot.
    skips = skips.exclude(
        Exists(Conversation.objects.filter(participants__assignment=OuterRef("pk"), jobs=None))
    )
    of_items = skips.filter(item__in=items.values("pk"))
    if not (found := list(of_items.values_list("item", "rater", "rater__submitted"))):
        return {}
    totals = dict(skips.filter(rater__in=of_items.values("rater")).values_list("rater").annotate(Count("pk")))
    weights: dict[int, Fraction] = defaultdict(Fraction)
    for item_id, rater_id, done in found:
        weights[item_id] += min(Fraction(1), Fraction(1 + done, totals[rater_id]))
    return {item_id: weight for item_id, weight in weights.items() if weight >= least}


def should_retire(item: Item, skips: Fraction) -> bool:
    """Whoever has done the item, or is doing it, cancels a skip. One that lacks no label stays."""
    return skips - item.taken >= SKIPS_TO_RETIRE and not 0 < item.allowed <= item.taken
