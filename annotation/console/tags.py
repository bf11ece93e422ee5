"""Panels on spend, flags and a rater's own data, for the console's other pages."""

from collections import Counter
from typing import Any

from django import template

from annotation.models import Rater
from annotation.results.flags import read_checks, read_signals

register = template.Library()


@register.inclusion_tag("annotation/researchers/rater_flags.html")
def rater_flags(rater: Rater) -> dict[str, Any]:
    return {"rater": rater}


@register.inclusion_tag("annotation/console/rater_panel.html")
def rater_panel(rater: Rater) -> dict[str, Any]:
    alone = Rater.objects.filter(pk=rater.pk)
    checks = read_checks(rater.campaign, alone)
    given, passed = Counter(check.kind for check in checks), Counter(c.kind for c in checks if c.passed)
    return {
        "campaign": rater.campaign,
        "rater": rater,
        "checks": [(kind, passed[kind], count) for kind, count in sorted(given.items())],
        "signals": read_signals(alone).get(rater.pk),
        "payments": rater.payments.all(),
    }
