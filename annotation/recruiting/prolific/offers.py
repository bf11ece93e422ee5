"""What a place on Prolific pays, and how many are wanted and can be afforded."""

import math
from dataclasses import dataclass

from django.db.models import Count, F, Q, QuerySet, Sum

from annotation.actions.budget import budget_of, committed_cost, current_terms, items_per_place, places_taken
from annotation.actions.looks import may_open_more
from annotation.models import Campaign, Item
from annotation.money import format_money, with_fee
from annotation.pay import Terms, estimate_cost, fee_percent
from annotation.recruiting.prolific.platform import study_of
from botrunner.errors import InputError

DRAFT = "UNPUBLISHED"


@dataclass(frozen=True)
class Offer:
    """What to enter on Prolific. `places` more are wanted, and `most_places` more would fit."""

    terms: Terms
    minutes: int
    cost_each: int
    places: int
    most_places: int | None


def offer_of(campaign: Campaign) -> Offer | None:
    """None until the campaign has pay and items."""
    rules, terms, items = campaign.rules, current_terms(campaign), items_per_place(campaign)
    if not (terms and items):
        return None
    fee, unfilled = fee_percent(rules), _unfilled_places(campaign)
    limits = [rules.places - places_taken(campaign)] if rules.places else []
    if (budget := budget_of(rules)) is not None:
        limits.append((budget - committed_cost(campaign)) // with_fee(terms.most(items), fee))
    most = max(0, min(limits) - unfilled) if limits else None
    wanted = max(0, _raters_wanted(campaign) - unfilled)
    places = wanted if most is None else min(wanted, most)
    return Offer(terms, terms.minutes(items), with_fee(terms.reward, fee), places, most)


def checked_offer(campaign: Campaign, places: int) -> Offer:
    if not (offer := offer_of(campaign)):
        raise InputError("A study needs a launched campaign with `pay`. Set the pay, and launch it.")
    if offer.most_places is not None and places > offer.most_places:
        each = format_money(offer.cost_each, offer.terms.currency)
        raise InputError(
            f"The budget and the cap on places leave room for {offer.most_places:,} more at {each} each. "
            "Ask for fewer, or raise them."
        )
    return offer


def _unfilled_places(campaign: Campaign) -> int:
    """Those that are published and that nobody holds. The budget sets nothing aside for them yet."""
    study = study_of(campaign)
    return 0 if study.status == DRAFT else max(0, study.places - places_taken(campaign))


def open_items(campaign: Campaign) -> QuerySet[Item]:
    """The items with a free place, and those that a stopping rule may yet open."""
    is_open = Q(taken__lt=F("allowed")) | (Q(allowed=0) if may_open_more(campaign) else Q())
    return campaign.items.filter(is_open, kind=Item.Kind.WORK)


def _raters_wanted(campaign: Campaign) -> int:
    wanted = open_items(campaign).aggregate(labels=Sum(F("target") - F("taken")), items=Count("pk"))
    if not (labels := wanted["labels"]):
        return 0
    # Nobody labels an item twice, so a small campaign needs more raters than its labels suggest.
    return max(estimate_cost(campaign.rules, labels).raters, math.ceil(labels / wanted["items"]))
