"""Keeping raters' flags up to date, so that no page has to read every answer."""

from datetime import timedelta

from django.utils import timezone

from annotation.actions.locking import locked
from annotation.models import Campaign, FlagReview, Rater
from annotation.reports.flags import progress_mark, read_flags

State = Campaign.State

SHORTEST_REST, REST_ONCE_CLOSED = timedelta(seconds=15), timedelta(minutes=10)
LONGEST_REVIEW = timedelta(minutes=10)
REST_PER_SECOND_OF_WORK = 30


def review_due_flags() -> None:
    resting = FlagReview.objects.filter(due_at__gt=timezone.now()).values("campaign")
    for campaign in Campaign.objects.exclude(state=State.DRAFT).exclude(pk__in=resting):
        review, _ = FlagReview.objects.get_or_create(campaign=campaign)
        ours, began = FlagReview.objects.filter(pk=review.pk), timezone.now()
        if review.mark != progress_mark(campaign) and campaign.raters.filter(submitted__gt=0).exists():
            if not ours.filter(due_at__lte=began).update(due_at=began + LONGEST_REVIEW):
                continue  # another worker has it
            review_flags(campaign)
        rest = max(SHORTEST_REST, (timezone.now() - began) * REST_PER_SECOND_OF_WORK)
        ours.update(due_at=timezone.now() + (REST_ONCE_CLOSED if campaign.state == State.CLOSED else rest))


def review_flags(campaign: Campaign) -> None:
    """Flags only ever lead to a person's review: nothing here touches a rater's work or pay."""
    mark, flags = progress_mark(campaign), read_flags(campaign)
    with locked(pk=campaign.pk) as campaign:
        stored = campaign.raters.filter(erased_at=None).values_list("pk", "flags")
        changed = [Rater(pk=pk, flags=flags.get(pk, {})) for pk, old in stored if old != flags.get(pk, {})]
        Rater.objects.bulk_update(changed, ["flags"], batch_size=200)
        FlagReview.objects.update_or_create(campaign=campaign, defaults={"mark": mark})
