"""A campaign's plan, as a JSON document. docs/planning.md describes its keys."""

import math
from collections.abc import Iterator, Mapping
from statistics import fmean
from typing import Any

import pandas as pd

from annotation.models import Campaign
from annotation.money import to_major
from annotation.pay import estimate_cost, fee_percent, item_seconds, pay_warnings
from annotation.planning.assumptions import assume_systems, generic_bots
from annotation.planning.outlooks import MOST_BOTS, Outlook, ScoresOutlook, choose_outlook
from annotation.planning.size import Size, measure_size
from annotation.rules import Rules
from annotation.stats.trials import Stop
from botrunner.errors import InputError

Document = dict[str, Any]


def make_plan(
    campaign: Campaign,
    gap: float | None = None,
    pilot: pd.DataFrame | None = None,
    scores: Mapping[str, float] | None = None,
) -> Document:
    """Plan the whole campaign under each rule that it could have. `pilot` is a table of judgements."""
    rules, size = campaign.rules, measure_size(campaign)
    if not size.items:
        raise InputError(f"{campaign.name} has nothing to rate, so there is nothing to plan.")
    systems = assume_systems(campaign, scores or {}, generic_bots(campaign))
    outlook = choose_outlook(rules, size, systems, pilot)
    stops: tuple[Stop, ...] = (
        ("never",) if "stop" in campaign.task.unused else ("never", "majority", "ranking")
    )
    planner = _Planner(campaign, size, outlook)
    options = [planner.plan_rule(stop, gap) for stop in stops if stop != "ranking" or len(systems) > 1]
    chosen = next((option for option in options if option["stop"] == rules.stop), options[-1])
    return {
        "name": campaign.name,
        "task": rules.task,
        "stop": chosen["stop"],
        "bots": len(systems),
        "items": size.items,
        "size": round(size.units),
        "size_unit": size.unit_name,
        "metric": outlook.metric,
        "gap": gap,
        "currency": rules.pay and rules.pay.currency,
        "rules": options,
        "warnings": [*_check_caps(rules, chosen), *pay_warnings(rules)],
        "notes": [*_explain_cost(campaign, size), *_explain_power(outlook, options, pilot is not None)],
    }


class _Planner:
    def __init__(self, campaign: Campaign, size: Size, outlook: Outlook) -> None:
        self.rules, self.size, self.outlook = campaign.rules, size, outlook
        self.raters_each = campaign.task.labels_per_item(campaign.rules)

    def plan_rule(self, stop: Stop, gap: float | None) -> Document:
        outlook, units = self.outlook, self.size.units
        option = {"stop": stop, **self._price(outlook.share_of_labels(stop, units))}
        option["detectable_gap"] = _rounded(outlook.detectable_gap(stop, units))
        if gap is not None:
            option["power"] = _rounded(100 * outlook.power(stop, units, gap))
            needed = outlook.units_needed(stop, gap)
            option["needed"] = needed and {
                "size": needed,
                **self._price(outlook.share_of_labels(stop, needed, gap) * needed / units),
            }
        return option

    def _price(self, share: float) -> Document:
        """What this share of the full protocol's work takes."""
        assignments = max(1, round(share * (self.size.items + self.size.repeats) * self.raters_each))
        raters = max(estimate_cost(self.rules, assignments).raters, self.raters_each * self.size.versions)
        cost, pay = estimate_cost(self.rules, assignments, raters), self.rules.pay
        amounts = {
            name: float(to_major(amount, pay.currency)) if pay and amount is not None else None
            for name, amount in (("pay", cost.pay), ("cost", cost.total))
        }
        labels = round(assignments * fmean(self.size.labels_each))
        return {"labels": labels, "raters": raters, "hours": round(cost.hours, 2), **amounts}


def _rounded(figure: float) -> float | None:
    return None if math.isnan(figure) else round(figure, 2)


def _check_caps(rules: Rules, chosen: Document) -> Iterator[str]:
    if rules.pay and rules.pay.budget and chosen["cost"] > rules.pay.budget:
        share = float(rules.pay.budget) / chosen["cost"]
        yield f"The budget covers about {share:.0%} of the cost. Raise `pay.budget`, or buy fewer labels."
    if rules.places and rules.places < chosen["raters"]:
        yield f"The work needs {chosen['raters']:,} raters, but `places` lets in {rules.places:,}."


def _explain_cost(campaign: Campaign, size: Size) -> Iterator[str]:
    rules = campaign.rules
    yield f"Hours allow {item_seconds(rules):,} s per {campaign.task.noun}, plus instructions and checks."
    if campaign.task.is_live and rules.turns[0] < rules.turns[1]:
        yield f"That is for chats of {rules.turns[0]} turns. Longer ones cost more, in proportion."
    if not rules.pay:
        yield "To see the cost, set `pay: {currency: GBP, hourly: 9.00}`."
    elif fee := fee_percent(rules):
        yield f"The cost includes the platform's fee of {float(fee):g}%."
    if size.identical:
        yield f"Replies that repeat another bot's need no labels of their own. There are {size.identical:,}."
    if size.repeats:
        yield f"The labels include {size.repeats:,} earlier items that are rated again, as a bot was added."


def _explain_power(outlook: Outlook, options: list[Document], has_pilot: bool) -> Iterator[str]:
    if not outlook.metric:
        return
    agreement = "the pilot's" if has_pilot else "Meena's"
    yield f"Raters are taken to agree as {agreement} did."
    if options[0]["detectable_gap"] is None:
        yield "No gap can be detected with one bot, or with so few labels."
    else:
        metric = "SSA" if outlook.metric == "ssa" else outlook.metric
        yield f"A gap is in points of {metric}. It is detectable if a test finds it 80% of the time."
    if isinstance(outlook, ScoresOutlook) and outlook.bots == MOST_BOTS:
        yield f"The gap is for comparing {MOST_BOTS} bots. With more it is a little wider."
    if options[-1]["stop"] == "ranking":
        scores = ", ".join(f"{score:.3g}" for score in outlook.scores)
        yield (
            f"What “ranking” saves depends on the true scores, taken to be {scores}. "
            "For bots too close to tell apart it buys as many labels as “majority”."
        )
