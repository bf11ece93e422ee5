"""The site's own record of a campaign's study."""

from collections.abc import Mapping

from annotation.models import Campaign, Study
from annotation.models.raters import ENDINGS, new_code
from botrunner.errors import InputError


def study_of(campaign: Campaign) -> Study:
    """A researcher who gave a completion code has a study that knows no codes but theirs."""
    recruit = campaign.rules.recruit
    if recruit.platform != "prolific":
        raise InputError(f"{campaign.name} does not recruit through Prolific; see `recruit.platform`.")
    codes = {"completed": recruit.completion_code} if recruit.completion_code else all_codes({})
    return Study.objects.get_or_create(campaign=campaign, defaults={"codes": codes | recruit.codes})[0]


def all_codes(given: Mapping[str, str]) -> dict[str, str]:
    return {ending: given.get(ending) or new_code() for ending in ENDINGS}
