"""Where raters come from. Each platform is one module here, with a `PLATFORM`."""

from annotation.models import Campaign
from annotation.recruiting import link
from annotation.recruiting.base import Platform
from annotation.recruiting.prolific import platform as prolific
from botrunner.errors import InputError

PLATFORMS: dict[str, Platform] = {"link": link.PLATFORM, "prolific": prolific.PLATFORM}


def load_platform(name: str) -> Platform:
    if name not in PLATFORMS:
        raise InputError(
            f"recruit.platform: {name!r} is not known. Use prolific, or link for any other platform."
        )
    return PLATFORMS[name]


def entry_url(campaign: Campaign) -> str:
    """The raters' link, with any parameters that the campaign's platform fills in."""
    return load_platform(campaign.rules.recruit.platform).entry_url(campaign)
