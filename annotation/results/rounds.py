"""Rating rounds. A bot that joins a campaign with labels starts one, as raters may since have changed."""

from datetime import datetime

from django.db.models import Case, Expression, F, Min, Q, Value, When
from django.db.models.lookups import GreaterThan

from annotation.models import Assignment, Campaign, Item


def given_at(path: str = "") -> Case:
    """When an assignment's labels were given. Work that was broken off ends only when its lease does."""
    is_handed_in = Q(**{f"{path}state__in": Assignment.HANDED_IN})
    return Case(When(is_handed_in, then=F(f"{path}ended_at")), default=F(f"{path}active_at"))


def round_starts(campaign: Campaign) -> list[datetime]:
    """When each round after the first began. Bots that were added with no label between them share one."""
    if not (first_arrival := campaign.raters.aggregate(at=Min("arrived_at"))["at"]):
        return []
    labelled = Assignment.objects.filter(
        rater__campaign=campaign, item__kind=Item.Kind.WORK, judgements__isnull=False
    ).alias(given_at=given_at())
    starts: list[datetime] = []
    for bot in campaign.bots.filter(added_at__gt=first_arrival).order_by("added_at"):
        in_round = labelled.filter(given_at__gt=starts[-1]) if starts else labelled
        if in_round.filter(given_at__lte=bot.added_at).exists():
            starts.append(bot.added_at)
    return starts


def round_of_judgement(starts: list[datetime]) -> Expression:
    """The round in which a judgement was given, from 1."""
    when = given_at("assignment__")
    later = [When(GreaterThan(when, start), then=number) for number, start in enumerate(starts, start=2)]
    return Case(*reversed(later), default=Value(1))
