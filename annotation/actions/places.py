"""How many places each item offers, and how many are taken. Call these with the campaign locked."""

from django.db.models import Count, OuterRef, QuerySet, Subquery
from django.db.models.functions import Coalesce, Greatest

from annotation import rows
from annotation.models import Assignment, Campaign, Item


def take_place(item_id: int) -> Item | None:
    """Take one of the item's places and return the item, if it has one free."""
    item = rows.find(Item, pk=item_id)
    if not item or item.taken >= item.allowed:
        return None
    item.taken += 1
    rows.update(item, "taken")
    return item


def recount_places(campaign: Campaign, items: QuerySet[Item]) -> None:
    """Work the items' places out afresh from their assignments and the campaign's rules."""
    holders = Assignment.objects.filter(
        item=OuterRef("pk"),
        state__in=(Assignment.State.LEASED, Assignment.State.SUBMITTED),
        rater__exclusion_reason="",
    )
    taken = Coalesce(Subquery(holders.values("item").annotate(count=Count("pk")).values("count")), 0)
    wanted = campaign.task.labels_per_item(campaign.rules)
    # Labels already bought stay, also when the cap is lowered or their rater is let back in.
    items.filter(kind=Item.Kind.WORK).update(taken=taken, target=Greatest(taken, wanted), allowed=wanted)
    campaign.task.limit_places(campaign)
