"""Who still fits within the budget and the cap on places. Call these with the campaign locked.

Before a rater starts, the most that they can cost is set aside, so no number of raters at once can overspend.
"""

import math
from bisect import bisect_right
from collections.abc import Callable
from dataclasses import asdict, replace

from django.db.models import Count, Q

from annotation.models import Campaign, Item, Payment, Rater
from annotation.models.raters import COMPLETE
from annotation.money import to_minor, with_fee
from annotation.pay import Terms, fee_percent
from annotation.recruiting import load_platform
from annotation.rules import Rules
from botrunner.errors import InputError


def budget_of(rules: Rules) -> int | None:
    pay = rules.pay
    return int(to_minor(pay.budget, pay.currency)) if pay and pay.budget else None


def committed_cost(campaign: Campaign) -> int:
    """All that is paid, owed or set aside, with the platform's fee."""
    amounts = campaign.raters.filter(committed__gt=0).values_list("committed").annotate(raters=Count("pk"))
    return sum(raters * with_fee(amount, fee_percent(campaign.rules)) for amount, raters in amounts)


def budget_allows(campaign: Campaign, instead_of: int = 0) -> Callable[[int], bool]:
    """Return the test of whether one rater may be promised an amount, in place of an earlier promise."""
    if (budget := budget_of(campaign.rules)) is None:
        return lambda amount: True
    fee = fee_percent(campaign.rules)
    left = budget - committed_cost(campaign) + with_fee(instead_of, fee)
    return lambda amount: amount <= instead_of or with_fee(amount, fee) <= left


def places_taken(campaign: Campaign) -> int:
    return campaign.raters.filter(Q(outcome="") | Q(outcome__in=COMPLETE), consented_at__isnull=False).count()


def items_per_place(campaign: Campaign) -> int:
    """A rater's cap or, in a small campaign, all the work with the gold that is mixed into it."""
    rules = campaign.rules
    work = campaign.items.filter(kind=Item.Kind.WORK)[: rules.items_per_rater].count()
    return min(rules.items_per_rater, math.ceil(work / (1 - rules.checks.gold)))


def current_terms(campaign: Campaign) -> Terms | None:
    if not (terms := Terms.of(campaign.rules)):
        return None
    platform = load_platform(campaign.rules.recruit.platform)
    return replace(terms, reward=platform.reward(campaign, terms.price(items_per_place(campaign))))


def affordable_items(campaign: Campaign, terms: Terms) -> int:
    """How many items a newcomer can be promised: a whole place, or what the budget still covers of one."""
    allows, sizes = budget_allows(campaign), range(1, items_per_place(campaign) + 1)
    return bisect_right(sizes, False, key=lambda items: not allows(terms.most(items)))


def why_full(campaign: Campaign) -> str:
    """Say why a newcomer would be turned away although there may be work; empty if they would not."""
    if _lacks_places(campaign):
        return f"All {campaign.rules.places:,} places are taken."
    terms = budget_of(campaign.rules) and current_terms(campaign)
    if terms and not budget_allows(campaign)(terms.most(1)):
        return "The budget is spent or set aside for raters at work."
    return ""


def _lacks_places(campaign: Campaign) -> bool:
    return bool(campaign.rules.places and places_taken(campaign) >= campaign.rules.places)


def reserve_place(rater: Rater) -> None:
    """Fix the terms of a newcomer for whom there is room, and set their pay aside."""
    campaign = rater.campaign
    if terms := current_terms(campaign):
        load_platform(rater.platform).fix_reward(campaign, terms.reward)
        rater.stored_terms, rater.quota = asdict(terms), affordable_items(campaign, terms)
        rater.committed = terms.most(rater.quota)
        rater.save(update_fields=("stored_terms", "quota", "committed"))


def reserve_again(rater: Rater) -> bool:
    """Give a rater who had vanished their place back. Return whether there was room."""
    if _lacks_places(rater.campaign):
        return False
    if not (terms := rater.terms):
        return True
    # A reward comes on top of whatever was sent for their part of the work.
    sent = sum(payment.amount for payment in rater.payments.exclude(state=Payment.State.OWED))
    if not _promise(rater, max(terms.most(rater.quota), sent + terms.reward) + rater.top_up):
        return False
    rater.payments.filter(state=Payment.State.OWED).delete()
    return True


def may_do_more(rater: Rater) -> bool:
    """Whether the cap and the budget allow the rater another item. Within their quota it takes no query."""
    if rater.submitted >= rater.campaign.rules.items_per_rater:
        return False
    if rater.submitted < rater.quota or not (terms := rater.terms):
        return True
    if not _promise(rater, rater.committed + terms.most(rater.quota + 1) - terms.most(rater.quota)):
        return False
    rater.quota += 1
    rater.save(update_fields=("quota",))
    return True


def _promise(rater: Rater, amount: int) -> bool:
    if is_allowed := budget_allows(rater.campaign, instead_of=rater.committed)(amount):
        rater.committed = amount
        rater.save(update_fields=("committed",))
    return is_allowed


def check_new_pay(campaign: Campaign, rules: Rules) -> None:
    """Raise `InputError` if the campaign cannot go over to these rules."""
    load_platform(rules.recruit.platform).check(rules)
    promised = campaign.raters.exclude(stored_terms=None).values_list("stored_terms", flat=True).first()
    if promised and promised["currency"] != (rules.pay and rules.pay.currency):
        raise InputError(f"pay: raters have been promised pay in {promised['currency']}. Keep that currency.")
