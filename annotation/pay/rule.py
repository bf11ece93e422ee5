"""The pay rule: what work earns and costs.

Each item is credited with a fixed time at the campaign's hourly rate. So idling earns nothing, a quick rater
loses nothing, and the most that a rater can cost is known before they start. Each task type gives its
items' `timing`.
"""

import math
from dataclasses import dataclass
from decimal import ROUND_UP, Decimal
from fractions import Fraction
from typing import Self

from annotation.extensions.platforms import PLATFORMS
from annotation.extensions.tasks import TASK_TYPES
from annotation.models import Rater
from annotation.spec.money import format_money, to_minor, with_fee
from annotation.spec.rules import Rules

SECONDS_TO_START = {"instructions": 120, "tutorial": 90, "qualification": 180}

FEE_STEP = Decimal("0.0001")  # as the ledger stores it
# Prolific's minimum, in minor units an hour. It serves as the yardstick on other platforms too.
MINIMUM_HOURLY = {"GBP": 600, "USD": 800}


@dataclass(frozen=True)
class Terms:
    """What a rater agrees to. A later change to the campaign's pay leaves it as it is."""

    currency: str
    hourly: int
    start_seconds: int
    item_seconds: int
    reward: int = 0
    """What the platform pays for a finished submission, however few items there turn out to be."""
    fewest_turns: int = 1
    most_turns: int = 1
    fee: Decimal = Decimal(0)
    """The platform's, in percent."""

    @classmethod
    def on_offer(cls, rules: Rules) -> Self:
        """Unpaid, they hold only the times."""
        timing, shown = TASK_TYPES[rules.task].timing(rules), {"instructions": True} | dict(rules.screening)
        start = sum(seconds for part, seconds in SECONDS_TO_START.items() if shown[part])
        if not (pay := rules.pay):
            return cls("", 0, start, timing.seconds, 0, *timing[1:])
        hourly = math.ceil(to_minor(pay.hourly, pay.currency))
        fee = (
            PLATFORMS[rules.recruit.platform].usual_fee
            if pay.fee is None
            else pay.fee.quantize(FEE_STEP, ROUND_UP)
        )
        return cls(pay.currency, hourly, start, pay.seconds_per_item or timing.seconds, 0, *timing[1:], fee)

    @classmethod
    def of(cls, rules: Rules) -> Self | None:
        return cls.on_offer(rules) if rules.pay else None

    @classmethod
    def agreed_by(cls, rater: Rater) -> Self | None:
        stored = rater.stored_terms
        return cls(**stored | {"fee": Decimal(stored["fee"])}) if stored else None

    def describe_item(self, noun: str) -> str:
        text = f"each {noun} counts as {self.item_seconds:,} seconds"
        longer = f" at {self.fewest_turns} turns, and in proportion up to {self.most_turns}"
        return text + longer * (self.fewest_turns < self.most_turns)

    def seconds(self, items: int | Fraction) -> int | Fraction:
        return self.start_seconds + items * self.item_seconds

    def minutes(self, items: int) -> int:
        return math.ceil(self.seconds(items) / 60)

    def price(self, items: int | Fraction) -> int:
        """What the start and so many items earn, rounded up."""
        return math.ceil(Fraction(self.hourly * self.seconds(items), 3600))

    def at_their_longest(self, items: int) -> Fraction:
        return Fraction(items * self.most_turns, self.fewest_turns)

    def most(self, items: int) -> int:
        """The most that a rater with so many items can be owed."""
        return max(self.reward, self.price(self.at_their_longest(items)))

    def cost_of(self, earned: int) -> int:
        """With the fee, which is rounded up on the reward and on the rest apart."""
        return with_fee(self.reward, self.fee) + with_fee(max(0, earned - self.reward), self.fee)

    def cost(self, items: int) -> int:
        """The most that a rater with so many items can cost."""
        return self.cost_of(self.most(items))


@dataclass(frozen=True)
class Place:
    """One rater's share of a campaign, as they and the researcher are told it. Unpaid, it has no terms."""

    items: int
    terms: Terms | None

    @property
    def pay(self) -> int:
        """For all its items, with every chat at its shortest."""
        return max(self.terms.reward, self.terms.price(self.items)) if self.terms else 0

    @property
    def most(self) -> int:
        return self.terms.most(self.items) if self.terms else 0

    @property
    def cost(self) -> int:
        """Of `pay`."""
        return self.terms.cost_of(self.pay) if self.terms else 0

    @property
    def minutes(self) -> int:
        return self.terms.minutes(self.items) if self.terms else 0

    @property
    def fingerprint(self) -> str:
        """Differs if the pay that a newcomer reads does."""
        if not (terms := self.terms):
            return ""
        figures = terms.currency, terms.hourly, terms.item_seconds, terms.reward, self.items
        return " ".join(map(str, figures))


@dataclass(frozen=True)
class Cost:
    """`pay` and `total`, which has the platform's fee, are in minor units; None for an unpaid campaign."""

    raters: int
    hours: float
    pay: int | None
    total: int | None


def estimate_cost(rules: Rules, items: int, raters: int | None = None) -> Cost:
    """Estimate what it takes to have `items` assignments done: labels of single replies, or whole chats.

    Checks are added here. By default each rater does all that they may.
    """
    checks = rules.checks
    work_each = max(1.0, rules.items_per_rater * (1 - checks.gold) - checks.attention)
    raters = raters or max(math.ceil(items / work_each), 1)
    each = Fraction(math.ceil(items * rules.items_per_rater / work_each), raters)
    terms = Terms.on_offer(rules)
    hours, price = float(raters * terms.seconds(each) / 3600), terms.price(each)
    return (
        Cost(raters, hours, raters * price, raters * terms.cost_of(price))
        if rules.pay
        else Cost(raters, hours, None, None)
    )


def warn_of_low_rate(hourly: int, currency: str, subject: str) -> list[str]:
    minimum = MINIMUM_HOURLY.get(currency, 0)
    if hourly >= minimum:
        return []
    rate, floor = format_money(hourly, currency), format_money(minimum, currency)
    return [f"{subject} {rate} an hour, which is below Prolific's minimum of {floor}."]


def pay_warnings(rules: Rules) -> list[str]:
    """What a researcher should hear about the pay before anyone is recruited."""
    terms = Terms.of(rules)
    return warn_of_low_rate(terms.hourly, terms.currency, "The campaign pays") if terms else []
