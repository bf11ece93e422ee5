"""Raters whose work deserves a look."""

from annotation.models import Campaign


def flagged_rater_ids(campaign: Campaign) -> set[int]:
    return set()
