"""A rater's two pages beside their work: resuming in another browser, and withdrawing."""

from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import path
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_http_methods

from annotation.actions import raters
from annotation.actions.erasure import erase
from annotation.models import Campaign
from annotation.recruiting.base import Refusal
from annotation.views.arrival import keep_cookies, rater_cookie
from annotation.views.errors import problem


@never_cache
@require_http_methods(["GET", "POST"])
def resume(request: HttpRequest, token: str, secret: str) -> HttpResponse:
    """It takes a press of a button, so that a messenger's preview of the link does not use it up."""
    campaign = get_object_or_404(Campaign, token=token)
    try:
        if request.method == "GET":
            raters.find_resumable(campaign, secret)
            return render(request, "annotation/rater/resume.html")
        cookie = rater_cookie(campaign, raters.resume(campaign, secret))
    except Refusal as refusal:
        return problem(request, refusal.title, refusal.advice, refusal.status)
    return keep_cookies(redirect(campaign.rater_path), [cookie])


@never_cache
@require_http_methods(["GET", "POST"])
def withdraw(request: HttpRequest, token: str) -> HttpResponse:
    campaign = get_object_or_404(Campaign, token=token)
    if not (rater := raters.find_rater(campaign, request.COOKIES.get("rater", ""))):
        advice = (
            "Open this page in the browser in which you took part, or ask the researcher to erase your data."
        )
        return problem(request, "We cannot tell who you are", advice, 403)
    if request.method == "POST" and rater.consented_at:
        erase(rater)
    elif rater.consented_at and not rater.erased_at:
        return render(
            request, "annotation/rater/withdrawal.html", {"rater": rater, "path": campaign.rater_path}
        )
    return redirect(campaign.rater_path)


urlpatterns = [
    path("r/<slug:token>/resume/<slug:secret>/", resume, name="resume"),
    path("r/<slug:token>/withdraw/", withdraw, name="withdraw"),
]
