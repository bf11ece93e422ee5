"""Whether each bot's labels are all in. Until they are, its figures may be read again and again."""

from django.db.models import Sum

from annotation.campaigns.launching import is_launching
from annotation.models import Campaign, Computation, Item, Job, Ranking
from annotation.results.progress import Places, count_places
from annotation.results.rounds import round_starts
from annotation.stats.stages import CLOSED_EARLY, FINAL, INTERIM
from annotation.stopping.rules import may_open_more
from annotation.work.activity import leases
from annotation.workers.background import preparations_of

NEARLY_ALL_PERCENT = 90


def bot_stages(campaign: Campaign) -> dict[str, str]:
    """Return each bot's `campaign_stage`, by name. Ask before reading labels, so that none is missed."""
    state = Campaign.objects.values_list("state", flat=True).get(pk=campaign.pk)
    may_reopen = may_open_more(campaign)
    awaited, places = _awaited_bots(campaign, state), _places_by_bot(campaign, may_reopen)

    def stage(bot: int) -> str:
        if state != Campaign.State.CLOSED:
            return INTERIM if may_reopen or bot in awaited or places[bot].left else FINAL
        return CLOSED_EARLY if places[bot].left and places[bot].percent < NEARLY_ALL_PERCENT else FINAL

    return {name: stage(bot) for bot, name in campaign.bots.values_list("pk", "name")}


def _awaited_bots(campaign: Campaign, state: str) -> set[int]:
    """The bots that have items still to come."""
    due = campaign.bots.filter(jobs__kind=Job.Kind.BULK, jobs__ended_at=None)
    if preparations_of(campaign).filter(kind=Computation.Kind.ITEMS).exclude(held_until=None).exists():
        return set(campaign.bots.values_list("pk", flat=True))  # some of any bot's may be stored
    is_growing = is_launching(campaign) or preparations_of(campaign).exists()
    if is_growing or state in (Campaign.State.DRAFT, Campaign.State.PREPARING):
        due = campaign.bots.filter(pk__in=due.values("pk")) | campaign.bots.filter(items=None)
    return set(due.values_list("pk", flat=True))


def _places_by_bot(campaign: Campaign, may_reopen: bool) -> dict[int, Places]:
    """The re-rated sample is the work of the bots that were added, whose comparisons it corrects."""
    held, work = list(leases(campaign).select_related("item")), Item.objects.filter(bot__campaign=campaign)
    _, places, _ = count_places(work.filter(rerates=None), [own for own in held if not own.item.rerates_id])
    if starts := round_starts(campaign):
        again, _, _ = count_places(work.exclude(rerates=None), [own for own in held if own.item.rerates_id])
        for bot in campaign.bots.filter(added_at__gte=starts[-1]):
            places[bot.pk].wanted += again.wanted
            places[bot.pk].done += again.done
    if may_reopen:
        settled = Ranking.objects.get(campaign=campaign).standing.get("settled", ())
        unopened = work.filter(allowed=0, taken=0, is_retired=False, is_withheld=False)
        for bot, wanted in unopened.exclude(bot__name__in=settled).values_list("bot").annotate(Sum("target")):
            places[bot].wanted += wanted
    return places
