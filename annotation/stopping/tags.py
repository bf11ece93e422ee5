"""The overview's panel on what a stopping rule has settled and saved."""

from typing import Any

from django import template

from annotation.models import Campaign
from annotation.stats.interims import MINIMUM_RATERS, interim_sizes
from annotation.stopping.progress import read_stopping

register = template.Library()


@register.inclusion_tag("annotation/stopping/summary.html")
def stopping_summary(campaign: Campaign) -> dict[str, Any]:
    if campaign.rules.stop == "never" or not (stopping := read_stopping(campaign)).savings.full_protocol:
        return {}
    panel: dict[str, Any] = {"rules": campaign.rules, "savings": stopping.savings}
    if campaign.rules.stop == "ranking":
        looks = interim_sizes(campaign.contexts.count())
        panel |= {"bots": stopping.bots, "looks": looks, "minimum_raters": MINIMUM_RATERS}
    return panel
