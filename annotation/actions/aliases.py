"""Knowing a person again who comes by a plain link to one campaign, and with an id to another."""

from django.db.models import Q

from annotation.actions.locking import locked
from annotation.models import Alias, Campaign, Rater


def link_to_browser(campaign: Campaign, by_id: str, by_browser: str) -> None:
    """Two ids in one browser stay two people, as in a laboratory."""
    with locked(pk=campaign.pk):
        both_ways = Alias(person=by_id, other=by_browser), Alias(person=by_browser, other=by_id)
        Alias.objects.bulk_create(both_ways, ignore_conflicts=True)


def forget_aliases(erased: Rater) -> None:
    if not Rater.objects.filter(person=erased.person, erased_at=None).exists():
        Alias.objects.filter(Q(person=erased.person) | Q(other=erased.person)).delete()
