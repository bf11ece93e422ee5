"""How far a stopping rule has got: the contexts that are complete, what is settled, and what was saved."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from django.db.models import Count, Min, Q, Sum

from annotation.models import Campaign, Item, Ranking
from annotation.rules import Rules
from annotation.stats.majority import can_stop_early, is_rated_in_full


def takes_every_label(rules: Rules, item: Item) -> bool:
    """Whether the item is rated in full, whatever its votes are."""
    can_stop = rules.stop != "never" and all(map(can_stop_early, rules.questions))
    return not can_stop or is_rated_in_full(item.order)


def completed_runs(campaign: Campaign) -> dict[int, int]:
    """For each bot that has items, how many contexts from the start of the random order are complete."""
    contexts = campaign.contexts.count()
    groups = campaign.items.filter(kind=Item.Kind.WORK, repeats=None).values_list("bot", "other_bots")
    runs: dict[int, int] = {}
    for bot, others, gap in groups.annotate(gap=Min("order", filter=Q(was_complete=False), default=contexts)):
        for each in (bot, *others):
            runs[each] = min(gap, runs.get(each, contexts))
    return runs


@dataclass(frozen=True)
class Savings:
    """In labels. Those that are saved will not be bought, unless an exclusion or a new bot reopens them."""

    full_protocol: int
    bought: int
    by_identical_replies: int
    by_majority: int
    by_ranking: int

    @property
    def saved(self) -> int:
        return self.by_identical_replies + self.by_majority + self.by_ranking

    @property
    def percent_saved(self) -> int:
        return 100 * self.saved // self.full_protocol if self.full_protocol else 0


@dataclass(frozen=True)
class BotStanding:
    name: str
    contexts: int
    is_settled: bool
    above: list[str]
    level_with: list[str]
    undecided: list[str]


def read_standing(campaign: Campaign) -> dict[str, Any]:
    """The fields of the last look's `Standing`; none before the first, or under another rule."""
    return Ranking.objects.filter(campaign=campaign).values_list("standing", flat=True).first() or {}


def count_savings(campaign: Campaign) -> Savings:
    """Labels on lease count as bought."""
    names = read_standing(campaign).get("settled", ())
    settled = set(campaign.bots.filter(name__in=names).values_list("pk", flat=True))
    each = campaign.rules.raters_per_item
    groups = campaign.items.filter(kind=Item.Kind.WORK).values_list("bot", "other_bots", "was_complete")
    first = Q(repeats=None)
    totals: Counter[str] = Counter()
    for bot, others, was_complete, items, bought, taken, allowed in groups.annotate(
        items=Count("pk", filter=first),
        bought=Sum("taken"),
        first_taken=Sum("taken", filter=first, default=0),
        first_allowed=Sum("allowed", filter=first, default=0),
    ):
        totals.update(full=items * each * (1 + len(others)), bought=bought, shared=items * each * len(others))
        if was_complete or settled.issuperset([bot, *others]):
            totals["majority" if was_complete else "ranking"] += max(0, items * each - max(taken, allowed))
    return Savings(*(totals[name] for name in ("full", "bought", "shared", "majority", "ranking")))


def bot_standings(campaign: Campaign) -> list[BotStanding]:
    """Those that are known to be above the most others come first."""
    standing, runs = read_standing(campaign), completed_runs(campaign)

    def paired(name: str, pairs: str) -> list[str]:
        return [b if a == name else a for a, b in standing.get(pairs, ()) if name in (a, b)]

    rows = [
        BotStanding(
            bot.name,
            runs.get(bot.pk, 0),
            is_settled=bot.name in standing.get("settled", ()),
            above=[worse for better, worse in standing.get("different", ()) if better == bot.name],
            level_with=paired(bot.name, "within_margin"),
            undecided=paired(bot.name, "undecided"),
        )
        for bot in campaign.bots.all()
    ]
    return sorted(rows, key=lambda row: -len(row.above))


def describe_stopping(campaign: Campaign) -> Iterator[str]:
    rules = campaign.rules
    if not all(map(can_stop_early, rules.questions)):
        yield "A scale or a required text needs every label, so no item stops at its majority."
    if (savings := count_savings(campaign)).by_majority or savings.by_ranking:
        yield (
            f"`stop: {rules.stop}` has saved {savings.by_majority + savings.by_ranking:,} of the full "
            f"protocol's {savings.full_protocol:,} labels."
        )
    for a, b in read_standing(campaign).get("within_margin", ()):
        yield f"{a} and {b} are within the margin of {rules.margin:g} points."
