"""Amounts on pages."""

from django import template

from annotation.money import format_money
from annotation.pay import Place, Terms, describe_item_time

register = template.Library()
register.filter("money", format_money)


@register.inclusion_tag("annotation/rater/terms.html", takes_context=True)
def pay_terms(context: template.Context, place: Place, terms: Terms) -> dict[str, object]:
    """The rule by which a rater is paid, for the consent page."""
    return {
        "place": place,
        "terms": terms,
        "task": context["task"],
        "rules": context["rules"],
        "item_time": describe_item_time(context["rules"], context["task"].noun),
        "start": terms.price(0),
    }
