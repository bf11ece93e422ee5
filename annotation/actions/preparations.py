"""Long work on a campaign, done a batch at a time by whichever process is free.

Every step can be begun again, so one whose process dies is taken up by another.
"""

import logging
from collections.abc import Callable, Iterator
from datetime import timedelta

from django.db.models import Exists, F, OuterRef, Q, QuerySet
from django.utils import timezone

from annotation.actions.authors import withhold_excluded
from annotation.actions.generation import request_replies, send
from annotation.actions.items import store_in_batches
from annotation.actions.locking import in_batches, locked, sharing_the_interpreter, when_unlocked
from annotation.actions.places import recount_places
from annotation.models import Campaign, Item, Job, Preparation

Step = Preparation.Step

LAUNCHING = (Step.JOBS, Step.ITEMS)
BATCHES_IN_PASSING = 20
"""Whoever asks for a step does this many batches of it, and leaves a longer one to a worker."""
ATTEMPTS = 3
HOLD, REST = timedelta(seconds=30), timedelta(seconds=5)

logger = logging.getLogger(__name__)


def ask_for(campaign_id: int, *steps: Step, to_the_end: bool = False) -> None:
    """Call it in the transaction that makes the steps necessary."""
    Preparation.objects.bulk_create(Preparation(campaign_id=campaign_id, step=step) for step in steps)
    when_unlocked(lambda: prepare(campaign_id, None if to_the_end else BATCHES_IN_PASSING))


def due_preparations() -> QuerySet[Preparation]:
    """Those that can be taken up now. A campaign has one under way at a time."""
    others = Preparation.objects.filter(campaign=OuterRef("campaign"))
    jobs = Job.objects.filter(bot__campaign=OuterRef("campaign"), ended_at=None)
    is_trying_a_bot = Exists(
        jobs.filter(~Exists(Item.objects.filter(bot=OuterRef("bot"))), kind=Job.Kind.TRIAL)
    )
    lacks_replies = Exists(others.filter(step=Step.JOBS)) | Exists(jobs.filter(kind=Job.Kind.BULK))
    return (
        Preparation.objects.filter(~Exists(others.filter(held_until__gt=timezone.now())), error="")
        .exclude(Q(step__in=LAUNCHING) & is_trying_a_bot)
        .exclude(Q(step=Step.ITEMS) & lacks_replies)
        .order_by("pk")
    )


def prepare(campaign_id: int, most_batches: int | None = None) -> None:
    while (preparation := _take_up(campaign_id)) and _attempt(preparation, most_batches):
        pass


def _take_up(campaign_id: int) -> Preparation | None:
    while due_preparations().filter(campaign=campaign_id).exists():
        with locked(pk=campaign_id) as campaign:
            if not (preparation := due_preparations().filter(campaign=campaign).first()):
                break
            if preparation.attempt >= ATTEMPTS:
                preparation.error = f"It was stopped {ATTEMPTS} times. Has the worker enough memory?"
            else:
                preparation.attempt, preparation.held_until = preparation.attempt + 1, timezone.now() + HOLD
            preparation.save()
        if not preparation.error:
            preparation.campaign = campaign
            return preparation
    return None


@sharing_the_interpreter()
def _attempt(preparation: Preparation, most_batches: int | None) -> bool:
    """Return whether it was finished."""
    ours = Preparation.objects.filter(pk=preparation.pk, attempt=preparation.attempt)
    renewed_at = timezone.now()
    try:
        for batches, _ in enumerate(_STEPS[preparation.step](preparation.campaign)):
            if batches == most_batches:
                _hand_over(ours, preparation.campaign_id)
                return False
            if timezone.now() - renewed_at > REST:
                renewed_at = timezone.now()
                if not ours.update(held_until=renewed_at + HOLD):
                    return False
    except KeyboardInterrupt:
        _hand_over(ours, preparation.campaign_id)
        raise
    except Exception:
        logger.exception("The %s of %s could not be prepared", preparation.step, preparation.campaign.name)
        if preparation.attempt < ATTEMPTS:
            ours.update(held_until=timezone.now() + REST)
        else:
            ours.update(held_until=None, error=f"It failed {ATTEMPTS} times. The log says why.")
        return False
    with locked(pk=preparation.campaign_id) as campaign:
        if ours.delete()[0] and preparation.step == Step.ITEMS and campaign.state == Campaign.State.PREPARING:
            campaign.enter(Campaign.State.OPEN)
    return True


def _hand_over(ours: QuerySet[Preparation], campaign_id: int) -> None:
    ours.update(held_until=None, attempt=F("attempt") - 1)
    send("prepare", campaign_id)


def _make_items(campaign: Campaign) -> Iterator[None]:
    added = 0
    for count in store_in_batches(campaign, campaign.task.items(campaign)):
        added += count
        yield
    if campaign.state != Campaign.State.PREPARING:
        with locked(pk=campaign.pk):
            campaign.audit_entries.create(text=f"Brought the items up to date; {added:,} are new")


def _recount_places(campaign: Campaign) -> Iterator[None]:
    for ids in in_batches(campaign.items.values_list("pk", flat=True)):
        with locked(pk=campaign.pk) as current:
            recount_places(current, Item.objects.filter(pk__in=ids))
        yield


_STEPS: dict[str, Callable[[Campaign], Iterator[None]]] = {
    Step.JOBS: request_replies,
    Step.ITEMS: _make_items,
    Step.PLACES: _recount_places,
    Step.AUTHORS: withhold_excluded,
}
