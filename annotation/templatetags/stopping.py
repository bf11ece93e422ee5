"""The overview's panel on what a stopping rule has settled and saved."""

from typing import Any

from django import template

from annotation.models import Campaign
from annotation.reports.stopping import read_stopping
from annotation.stats.looks import MINIMUM_RATERS, plan_looks

register = template.Library()


@register.inclusion_tag("annotation/console/parts/stopping.html")
def stopping_summary(campaign: Campaign) -> dict[str, Any]:
    if campaign.rules.stop == "never" or not (stopping := read_stopping(campaign)).savings.full_protocol:
        return {}
    panel: dict[str, Any] = {"rules": campaign.rules, "savings": stopping.savings}
    if campaign.rules.stop == "ranking":
        looks = plan_looks(campaign.contexts.count())
        panel |= {"bots": stopping.bots, "looks": looks, "minimum_raters": MINIMUM_RATERS}
    return panel
