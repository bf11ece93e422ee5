"""What raters are doing now. No query here reads more than a sliver of the assignments."""

from datetime import datetime, timedelta
from typing import Any, NamedTuple

from django.db.models import Count, Exists, Min, OuterRef, QuerySet, Subquery
from django.utils import timezone

from annotation.models import Assignment, Campaign, Item, Rater
from annotation.models.raters import AT_WORK

RECENT = timedelta(minutes=15)
SHORTEST_SPAN = timedelta(seconds=30)


class Pace(NamedTuple):
    raters: int
    per_hour: float
    last_seen_at: datetime | None


def leases(campaign: Campaign) -> QuerySet[Assignment]:
    return _within(campaign, Assignment.objects.filter(ended_at=None)).order_by("expires_at")


def skips(campaign: Campaign) -> QuerySet[Assignment]:
    return _within(campaign, Assignment.objects.filter(state=Assignment.State.SKIPPED))


def _within(campaign: Campaign, few: QuerySet[Assignment]) -> QuerySet[Assignment]:
    """With a join, SQLite would start from the raters and read all their assignments."""
    return few.filter(Exists(Rater.objects.filter(pk=OuterRef("rater"), campaign=campaign)))


def with_last_seen(raters: QuerySet[Rater]) -> QuerySet[Rater]:
    latest = Assignment.objects.filter(rater=OuterRef("pk"), number=OuterRef("leased"))
    return raters.annotate(last_seen_at=Subquery(latest.values("active_at")))


def measure_pace(campaign: Campaign) -> Pace:
    """How many raters have worked in the last quarter of an hour, and how fast they are together."""
    now = timezone.now()
    seen: Any = with_last_seen(campaign.raters.filter(leased__gt=0))
    active = list(seen.filter(last_seen_at__gt=now - RECENT).values_list("pk", "last_seen_at"))
    if not active:
        return Pace(0, 0, seen.order_by("-last_seen_at").values_list("last_seen_at", flat=True).first())
    done = Assignment.objects.filter(
        Exists(Item.objects.filter(pk=OuterRef("item"), bot__isnull=False)),
        rater__in=[pk for pk, _ in active],
        state=Assignment.State.SUBMITTED,
        ended_at__gt=now - RECENT,
    )
    count, began = done.aggregate(Count("pk"), Min("leased_at")).values()
    per_hour = count * (timedelta(hours=1) / max(now - began, SHORTEST_SPAN)) if count else 0
    return Pace(len(active), per_hour, max(moment for _, moment in active))


def at_work(campaign: Campaign) -> QuerySet[Rater]:
    return campaign.raters.filter(AT_WORK)
