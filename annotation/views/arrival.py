"""Knowing a rater again by their cookie, or letting a new one in."""

import secrets
from typing import NamedTuple

from django.conf import settings
from django.http import HttpRequest, HttpResponse

from annotation.actions.raters import digest, find_rater, join
from annotation.models import Campaign
from annotation.recruiting import load_platform

COOKIE_SECONDS = 180 * 24 * 3600


class Cookie(NamedTuple):
    name: str
    value: str
    path: str


def arrive(request: HttpRequest, campaign: Campaign) -> tuple[str, list[Cookie]]:
    """Return the rater's secret and the cookies that their browser lacks, or raise `Refusal`."""
    platform, query = load_platform(campaign.rules.recruit.platform), request.GET.dict()
    secret = request.COOKIES.get("rater", "")
    known = find_rater(campaign, secret)
    if known and platform.claimed_id(campaign.rules, query) in ("", known.external_id):
        return secret, []

    # This cookie spans campaigns, so that nobody is asked to rate what they wrote in another.
    browser = request.COOKIES.get("browser") or secrets.token_urlsafe(24)
    secret = join(campaign, platform.admit(campaign, query, browser_id=digest(browser)[:24]))
    return secret, [Cookie("browser", browser, "/r/"), Cookie("rater", secret, campaign.rater_path)]


def keep_cookies(response: HttpResponse, cookies: list[Cookie]) -> HttpResponse:
    secure = settings.SESSION_COOKIE_SECURE
    for name, value, path in cookies:
        response.set_cookie(
            name, value, COOKIE_SECONDS, path=path, secure=secure, httponly=True, samesite="Lax"
        )
    return response
