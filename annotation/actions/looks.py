"""`stop: ranking`: a worker compares the bots at each look, and moves their horizons.

A bot's horizon is the number of contexts that are open to raters: its next look, and a few more to work on
while that look's last labels come in. Requests only count the changes that may call for a look.
"""

import threading
from bisect import bisect_right
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

from django.db.models import F

from annotation.actions.generation import send
from annotation.actions.locking import locked
from annotation.actions.places import apply_stopping_rule
from annotation.models import Campaign, Item, Ranking
from annotation.reports.activity import leases
from annotation.reports.stopping import completed_runs
from annotation.stats.looks import plan_looks

if TYPE_CHECKING:
    from annotation.stats.sequential import Standing

USUAL_OVERRUN = 10

_looking = threading.Lock()


def may_open_more(campaign: Campaign) -> bool:
    """Whether a look, pending or later, could offer places that are not on offer now."""
    ranking = campaign.rules.stop == "ranking" and Ranking.objects.filter(campaign=campaign).first()
    return bool(ranking and (ranking.is_open_ended or ranking.changes > ranking.seen))


def wake_for_looks() -> None:
    for campaign_id in Ranking.objects.filter(changes__gt=F("seen")).values_list("campaign", flat=True):
        send("look", campaign_id)


def take_look(campaign_id: int) -> None:
    """One at a time, for memory's sake. The sweep asks again for any that is passed over."""
    if not _looking.acquire(blocking=False):
        return
    try:
        due = Ranking.objects.filter(campaign=campaign_id, changes__gt=F("seen"))
        if ranking := due.select_related("campaign").first():
            _look(ranking)
    finally:
        _looking.release()


def _look(ranking: Ranking) -> None:
    campaign = ranking.campaign
    looks, runs = plan_looks(campaign.contexts.count()), completed_runs(campaign)
    # Another worker may have looked at later labels meanwhile.
    unless_overtaken = Ranking.objects.filter(pk=ranking.pk, seen__lt=ranking.changes)
    reached = sorted((bot, bisect_right(looks, run)) for bot, run in runs.items())
    mark = repr((ranking.revision, reached, _is_being_mended(campaign)))
    if mark == ranking.mark:
        unless_overtaken.update(seen=ranking.changes)
        return
    names = dict(campaign.bots.filter(pk__in=runs).values_list("pk", "name"))
    standing = _assess(campaign, list(names.values()), len(looks))
    unsettled = [bot for bot, name in names.items() if name not in standing.settled and runs[bot] < looks[-1]]
    # Nobody waits for a bot that is behind only because it has no more replies.
    active = [bot for bot in unsettled if names[bot] in standing.active] or unsettled
    horizons = dict.fromkeys(map(str, names), 0) | _next_horizons(campaign, active, runs, looks)
    with locked(pk=campaign.pk) as campaign:
        if unless_overtaken.update(
            seen=ranking.changes,
            mark=mark,
            horizons=horizons,
            is_open_ended=any(horizons[str(bot)] < looks[-1] for bot in unsettled),
            standing=vars(standing),
        ):
            furthest = max(looks[0], *horizons.values(), *ranking.horizons.values(), 0)
            apply_stopping_rule(campaign, campaign.items.filter(was_complete=False, order__lt=furthest))
            _note_changes(campaign, ranking.standing.get("settled", ()), standing.settled)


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
