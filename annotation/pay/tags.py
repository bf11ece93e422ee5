"""Amounts on pages."""

from typing import Any

from django import template

from annotation.models import Campaign
from annotation.pay.rule import Place, Terms
from annotation.pay.spend import campaign_spend
from annotation.spec.money import format_money

register = template.Library()
register.filter("money", format_money)


@register.inclusion_tag("annotation/pay/terms.html", takes_context=True)
def pay_terms(context: template.Context, place: Place, terms: Terms) -> dict[str, object]:
    """The rule by which a rater is paid, for the consent page."""
    return {
        "place": place,
        "terms": terms,
        "task": context["task"],
        "rules": context["rules"],
        "item_time": terms.describe_item(context["task"].noun),
        "start": terms.price(0),
    }


@register.inclusion_tag("annotation/pay/spend_summary.html")
def spend_summary(campaign: Campaign) -> dict[str, Any]:
    return {"campaign": campaign, "spend": campaign_spend(campaign)}
