"""The stopping rules. A new one is a class here, listed in `STOPPING_RULES` and named in `Rules.stop`."""

import math
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence

from django.db.models import Exists, F, Q

from annotation.extensions.tasks import labels_per_item
from annotation.models import Campaign, Computation, Item, Ranking
from annotation.spec.rules import Rules
from annotation.stats.interims import interim_sizes
from annotation.stats.majority import IN_FULL_EVERY, can_stop_early, is_rated_in_full, votes_that_matter
from annotation.workers.background import ask_for

Label = Mapping[str, str]


class StoppingRule:
    """As it stands, `stop: never`."""

    summary = "Never: buy every label"
    columns: Sequence[str] = ()
    """Of judgements.csv, by which the analysis allows for it."""

    def most_labels(self, campaign: Campaign) -> int:
        """What an item takes if it is rated in full."""
        return labels_per_item(campaign)

    def labels_needed(self, campaign: Campaign, item: Item, labels: Sequence[Label]) -> int:
        """How many the item needs in all, however the rest turn out. It offers no more places than that."""
        return self.most_labels(campaign)

    def horizons(self, campaign: Campaign) -> Mapping[str, float]:
        """By bot id, how many contexts are open to raters."""
        return defaultdict(lambda: math.inf)

    def note_labels(self, campaign: Campaign, *, is_revised: bool = True) -> None:
        """An item has all the labels that it needs, or earlier labels have changed."""

    def may_open_more(self, campaign: Campaign) -> bool:
        """Whether it could yet offer places that are not on offer now."""
        return False

    def describe(self, rules: Rules) -> Iterator[str]:
        """Sentences for the report's methods."""
        yield from ()


class Majority(StoppingRule):
    summary = "When an item's majority is decided"
    columns: Sequence[str] = ("in_full",)

    def labels_needed(self, campaign: Campaign, item: Item, labels: Sequence[Label]) -> int:
        most, rules = self.most_labels(campaign), campaign.rules
        if takes_every_label(rules, item):
            return most
        return min(most, len(labels) + votes_that_matter(rules.questions, labels, most))

    def describe(self, rules: Rules) -> Iterator[str]:
        if all(map(can_stop_early, rules.questions)):
            yield (
                "An item took no more labels once its majorities were decided, "
                f"except in one context in {IN_FULL_EVERY}."
            )


class SettledRanking(Majority):
    """`annotation.stopping.interims` moves its horizons."""

    summary = "When a bot's rank is settled"
    columns = ("in_full", "look", "looks")

    def horizons(self, campaign: Campaign) -> Mapping[str, float]:
        """A bot that no interim analysis has met yet is open as far as the first."""
        ranking, _ = Ranking.objects.get_or_create(campaign=campaign)
        first = interim_sizes(campaign.contexts.count())[0]
        return defaultdict(lambda: first, ranking.horizons)

    def note_labels(self, campaign: Campaign, *, is_revised: bool = True) -> None:
        if is_revised:
            Ranking.objects.filter(campaign=campaign).update(revision=F("revision") + 1)
        ask_for(campaign.pk, Computation.Kind.INTERIM)

    def may_open_more(self, campaign: Campaign) -> bool:
        is_due = Exists(campaign.computations.filter(kind=Computation.Kind.INTERIM))
        return Ranking.objects.filter(Q(is_open_ended=True) | is_due, campaign=campaign).exists()

    def describe(self, rules: Rules) -> Iterator[str]:
        yield from super().describe(rules)
        within = f", or within {rules.margin:g} points of," if rules.margin else ""
        yield (
            "Contexts were rated in a random order, and a bot could stop at a planned look once it was "
            f"known to be different from{within} each other bot."
        )


STOPPING_RULES = {"never": StoppingRule(), "majority": Majority(), "ranking": SettledRanking()}


def rule_of(campaign: Campaign) -> StoppingRule:
    return STOPPING_RULES[campaign.rules.stop]


def takes_every_label(rules: Rules, item: Item) -> bool:
    """Whether the item is rated in full, whatever its votes are."""
    could_stop = stops_at_majority(rules) and all(map(can_stop_early, rules.questions))
    return not could_stop or is_rated_in_full(item.order)


def stops_at_majority(rules: Rules) -> bool:
    return isinstance(STOPPING_RULES[rules.stop], Majority)


def may_open_more(campaign: Campaign) -> bool:
    return rule_of(campaign).may_open_more(campaign)
