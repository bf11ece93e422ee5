"""Where raters come from. Each platform is one module here, with a `PLATFORM`."""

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
