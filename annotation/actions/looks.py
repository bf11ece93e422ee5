"""`stop: ranking`: a worker compares the bots at each look, and moves their horizons.

A bot's horizon is the number of contexts that are open to raters: its next look, and a few more to work on
while that look's last labels come in. Requests only count the changes that may call for a look.
"""

import logging
import threading
from bisect import bisect_right
from collections.abc import Mapping, Sequence
from datetime import timedelta
from typing import TYPE_CHECKING

from django.db.models import F, QuerySet
from django.utils import timezone

from annotation.actions.generation import send
from annotation.actions.locking import in_batches, locked
from annotation.actions.places import apply_stopping_rule
from annotation.models import Campaign, Item, Ranking
from annotation.reports.activity import leases
from annotation.reports.stopping import completed_runs
from annotation.stats.looks import plan_looks

if TYPE_CHECKING:
    from annotation.stats.sequential import Standing

USUAL_OVERRUN = 10
TRIES = 3
LONGEST_LOOK, REST = timedelta(minutes=2), timedelta(seconds=5)

_looking = threading.Lock()
logger = logging.getLogger(__name__)


def may_open_more(campaign: Campaign) -> bool:
    """Whether a look, pending or later, could offer places that are not on offer now."""
    ranking = campaign.rules.stop == "ranking" and Ranking.objects.filter(campaign=campaign).first()
    return bool(ranking and (ranking.is_open_ended or ranking.changes > ranking.seen))


def _due_looks() -> QuerySet[Ranking]:
    """While items are being stored or recounted, a look would see half of the change."""
    now = timezone.now()
    unseen = Ranking.objects.filter(changes__gt=F("seen"), tries__lt=TRIES).exclude(held_until__gt=now)
    return unseen.exclude(campaign__preparations__held_until__gt=now)


def wake_for_looks() -> None:
    for campaign_id in _due_looks().values_list("campaign", flat=True):
        send("look", campaign_id)


def why_not_looking(campaign: Campaign) -> str:
    """The reason, if looks have failed so often that no more are tried."""
    spent = Ranking.objects.filter(campaign=campaign, tries__gte=TRIES).exclude(held_until__gt=timezone.now())
    return next((ranking.error or "Its worker died. Has it enough memory?" for ranking in spent), "")


def allow_more_tries(campaign: Campaign) -> None:
    if why_not_looking(campaign):
        Ranking.objects.filter(campaign=campaign).update(tries=1, error="")


def take_look(campaign_id: int) -> None:
    """One at a time, for memory's sake. The sweep asks again for any that is passed over."""
    if not _looking.acquire(blocking=False):
        return
    try:
        with locked(pk=campaign_id):
            # Counted beforehand, as a look can also kill its worker.
            due = _due_looks().filter(campaign=campaign_id)
            is_ours = due.update(tries=F("tries") + 1, held_until=timezone.now() + LONGEST_LOOK, error="")
        if is_ours:
            _try_look(Ranking.objects.select_related("campaign").get(campaign=campaign_id))
    finally:
        _looking.release()


def _try_look(ranking: Ranking) -> None:
    ours = Ranking.objects.filter(pk=ranking.pk, held_until=ranking.held_until)
    try:
        _look(ranking, ours)
    except Exception:
        logger.exception("The interim analysis of %s failed", ranking.campaign.name)
        retry_at = timezone.now() + REST if ranking.tries < TRIES else None
        ours.update(held_until=retry_at, error="The worker's log says why.")
    else:
        ours.update(seen=ranking.changes, tries=0, held_until=None)


def _look(ranking: Ranking, ours: QuerySet[Ranking]) -> None:
    campaign = ranking.campaign
    looks, runs = plan_looks(campaign.contexts.count()), completed_runs(campaign)
    reached = sorted((bot, bisect_right(looks, run)) for bot, run in runs.items())
    mark = repr((ranking.revision, reached, _is_being_mended(campaign)))
    # A look that broke off may have left any item on the wrong side of a horizon.
    is_retry = ranking.tries > 1
    if mark == ranking.mark and not is_retry:
        return
    names = dict(campaign.bots.filter(pk__in=runs).values_list("pk", "name"))
    standing = _assess(campaign, list(names.values()), len(looks))
    unsettled = [bot for bot, name in names.items() if name not in standing.settled and runs[bot] < looks[-1]]
    # Nobody waits for a bot that is behind only because it has no more replies.
    active = [bot for bot in unsettled if names[bot] in standing.active] or unsettled
    horizons = dict.fromkeys(map(str, names), 0) | _next_horizons(campaign, active, runs, looks)
    is_open_ended = any(horizons[str(bot)] < looks[-1] for bot in unsettled)
    with locked(pk=campaign.pk):
        if not ours.update(
            mark=mark, horizons=horizons, is_open_ended=is_open_ended, standing=vars(standing)
        ):
            return
        _note_changes(campaign, ranking.standing.get("settled", ()), standing.settled)
    furthest = max(looks[-1 if is_retry else 0], *horizons.values(), *ranking.horizons.values(), 0)
    affected = campaign.items.filter(was_complete=False, order__lt=furthest).order_by("order")
    for ids in in_batches(affected.values_list("pk", flat=True)):
        with locked(pk=campaign.pk) as current:
            apply_stopping_rule(current, Item.objects.filter(pk__in=ids))


def _is_being_mended(campaign: Campaign) -> bool:
    """Whether items that were complete lack labels again. When they no longer do, it is time to look."""
    reopened = campaign.items.filter(kind=Item.Kind.WORK, was_complete=True, taken__lt=F("allowed"))
    return reopened.exists() or leases(campaign).filter(item__was_complete=True).exists()


def _assess(campaign: Campaign, bots: Sequence[str], looks: int) -> "Standing":
    # Imported here to keep pandas out of the web process.
    from annotation.reports.results import judgements_frame
    from annotation.stats.sequential import assess_ranking

    rules = campaign.rules
    return assess_ranking(judgements_frame(campaign), rules.questions, bots, looks, rules.margin)


def _next_horizons(
    campaign: Campaign, active: Sequence[int], runs: Mapping[int, int], looks: Sequence[int]
) -> dict[str, int]:
    # However large the crowd, this gives each rater a few more labels.
    for_the_crowd = leases(campaign).count() // max(1, len(active))
    sizes = {str(bot): looks[bisect_right(looks, runs[bot])] for bot in active}
    return {bot: size + max(min(USUAL_OVERRUN, size // 10), for_the_crowd) for bot, size in sizes.items()}


def _note_changes(campaign: Campaign, before: Sequence[str], now: Sequence[str]) -> None:
    for name in sorted(set(before) ^ set(now)):
        state = "settled" if name in now else "no longer settled"
        campaign.audit_entries.create(text=f"The place of {name} is {state}")
