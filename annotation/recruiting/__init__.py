"""Where raters come from. Each platform is one module here, with a `PLATFORM`."""

from annotation.recruiting import link
from annotation.recruiting.base import Platform
from botrunner.errors import InputError

PLATFORMS: dict[str, Platform] = {"link": link.PLATFORM}


def load_platform(name: str) -> Platform:
    if name not in PLATFORMS:
        raise InputError(f"recruit.platform: {name!r} is not known. Use one of: {', '.join(PLATFORMS)}.")
    return PLATFORMS[name]
