"""Raters who go away without a word: they are paid for what they did, and their place is freed."""

from datetime import timedelta

from django.db.models import Exists, OuterRef, Q, QuerySet
from django.utils import timezone

from annotation.actions.budget import reserve_again
from annotation.actions.locking import locked
from annotation.actions.raters import advance, finish
from annotation.models import Assignment, Campaign, Rater

LONGEST_ABSENCE = timedelta(hours=1)
_PRESENCE_NOTED_EVERY = timedelta(minutes=1)


def note_presence(rater: Rater) -> None:
    """For pages that show no item; otherwise the assignment tells when they were last there."""
    if timezone.now() - rater.seen_at > _PRESENCE_NOTED_EVERY:
        rater.seen_at = timezone.now()
        rater.save(update_fields=("seen_at",))


def settle_vanished() -> None:
    """Without pay or a cap on places there is nothing to settle, and a rater may take weeks."""
    for campaign in Campaign.objects.exclude(state=Campaign.State.DRAFT):
        if (campaign.rules.pay or campaign.rules.places) and _vanished(campaign).exists():
            with locked(pk=campaign.pk) as campaign:
                for rater in _vanished(campaign):
                    finish(rater, Rater.Outcome.VANISHED)


def _vanished(campaign: Campaign) -> QuerySet[Rater]:
    since = timezone.now() - LONGEST_ABSENCE
    latest = Assignment.objects.filter(rater=OuterRef("pk"), number=OuterRef("leased"))
    busy = latest.filter(Q(active_at__gt=since) | Q(expires_at__gt=timezone.now()))
    return campaign.raters.filter(~Exists(busy), outcome="", consented_at__isnull=False, seen_at__lt=since)


def welcome_back(rater: Rater) -> None:
    """Let a rater who had vanished go on, if there is still room. Call it with the campaign locked."""
    is_barred = rater.erased_at or rater.exclusion_reason or rater.campaign.state == Campaign.State.CLOSED
    if rater.outcome == Rater.Outcome.VANISHED and not is_barred and reserve_again(rater):
        advance(rater, rater.last_stage)
