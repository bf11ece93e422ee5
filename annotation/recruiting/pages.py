"""The Recruiting page: the link, the codes and places, and the study on Prolific."""

from collections import Counter
from pathlib import Path
from typing import Any

from django.contrib import messages
from django.db.models import Count
from django.http import Http404, HttpResponse
from django.shortcuts import redirect, render
from django.urls import path
from django.views.decorators.http import require_http_methods, require_POST

from annotation.campaigns.uploads import received
from annotation.extensions.platforms import entry_url
from annotation.models import Campaign, Rater
from annotation.pay.budget import places_taken, why_full
from annotation.pay.rule import pay_warnings
from annotation.recruiting.prolific import api, offers, studies
from annotation.recruiting.prolific.forms import NewStudyForm, OwnStudyForm, PlacesForm, SpendForm, cleaned
from annotation.recruiting.prolific.records import study_of
from annotation.recruiting.prolific.statuses import take_export
from annotation.researchers.access import Request, campaign_view
from annotation.spec.money import to_major, to_minor
from botrunner.errors import InputError

DESCRIPTION = (
    "You will judge conversations with chatbots. Chatbots can say things that are offensive or untrue, and "
    "you can skip anything that upsets you. If you stop early, what you did is paid as a bonus."
)


@campaign_view
def show(request: Request, campaign: Campaign) -> HttpResponse:
    context = {
        "campaign": campaign,
        "recruit": campaign.rules.recruit,
        "entry_url": entry_url(campaign),
        "is_closed": campaign.state == Campaign.State.CLOSED,
        "taken": places_taken(campaign),
        "why_full": why_full(campaign),
        "warnings": pay_warnings(campaign.rules),
        "standings": _standings(campaign),
    }
    if campaign.rules.recruit.platform == "prolific":
        context |= _prolific(campaign)
    return render(request, "annotation/recruiting/recruiting.html", context)


def _standings(campaign: Campaign) -> dict[str, int]:
    """How many raters there are at each stage and with each outcome."""
    counts: Counter[str] = Counter()
    for stage, outcome, count in campaign.raters.values_list("stage", "outcome").annotate(Count("pk")):
        counts[outcome or stage] += count
    return {name: counts[name] for name in (*Rater.Stage.values, *Rater.Outcome.values) if counts[name]}


def _prolific(campaign: Campaign) -> dict[str, Any]:
    study, offer = study_of(campaign), offers.offer_of(campaign)
    reward = offer and to_major(offer.terms.reward, offer.terms.currency)
    places = {"places": offer and max(1, offer.places)}
    return {
        "study": study,
        "offer": offer,
        "has_token": api.has_token(),
        "own_form": OwnStudyForm(
            initial={"study_id": study.external_id, "code": study.codes["completed"], "reward": reward}
        ),
        "new_form": NewStudyForm(initial=places | {"title": "Judge chatbots", "description": DESCRIPTION}),
        "places_form": PlacesForm(initial=places),
    }


def _done(request: Request, campaign: Campaign, message: str) -> HttpResponse:
    messages.success(request, message)
    return redirect("recruiting", campaign.name)


@campaign_view
@require_POST
def allow_token(request: Request, campaign: Campaign) -> HttpResponse:
    if not request.user.is_superuser:
        raise Http404
    is_allowed = request.POST.get("allow") == "yes"
    studies.allow_token(campaign, is_allowed, request.user.username)
    return _done(
        request, campaign, f"This campaign may {'now' if is_allowed else 'no longer'} use the token."
    )


@campaign_view
@require_POST
def note_study(request: Request, campaign: Campaign) -> HttpResponse:
    given, pay = cleaned(OwnStudyForm, request.POST), campaign.rules.pay
    reward = int(to_minor(given["reward"], pay.currency)) if pay and given["reward"] else 0
    studies.note_study(campaign, given["study_id"], given["code"], reward, request.user.username)
    return _done(request, campaign, "The study is recorded.")


@campaign_view
@require_POST
def create_study(request: Request, campaign: Campaign) -> HttpResponse:
    studies.create_study(campaign, actor=request.user.username, **cleaned(NewStudyForm, request.POST))
    return _done(
        request, campaign, "The draft is on Prolific. Add any screeners there, then publish it here."
    )


@campaign_view
@require_http_methods(["GET", "POST"])
def spend(request: Request, campaign: Campaign) -> HttpResponse:
    """Show what publishing the draft or adding places would cost, and do it once that is confirmed."""
    if request.method == "POST":
        studies.buy_places(campaign, actor=request.user.username, **cleaned(SpendForm, request.POST))
        return _done(request, campaign, "Prolific has the places.")
    study = studies.refresh_study(campaign)
    is_draft = study.status == offers.DRAFT
    places = study.places if is_draft else cleaned(PlacesForm, request.GET)["places"]
    offer = offers.checked_offer(campaign, places)
    context = {"study": study, "offer": offer, "is_draft": is_draft, "places": places}
    context |= {"campaign": campaign, "total": places * offer.place.cost}
    return render(request, "annotation/recruiting/spend.html", context)


@campaign_view
@require_POST
def steer(request: Request, campaign: Campaign) -> HttpResponse:
    if (action := request.POST.get("action", "")) not in ("PAUSE", "START", "STOP"):
        raise InputError("Choose whether to pause, resume or stop the study.")
    studies.steer(campaign, action, request.user.username)
    return _done(request, campaign, f"{studies.DEEDS[action]} the study on Prolific.")


@campaign_view
@require_POST
def read_statuses(request: Request, campaign: Campaign) -> HttpResponse:
    study_of(campaign)  # refuses any other platform
    if len(files := request.FILES.getlist("export")) != 1:
        raise InputError("Choose the file from Prolific first.")
    with received(files) as uploads:
        take_export(campaign, Path(uploads.find("export", files[0].name)), request.user.username)
    messages.success(request, "The ledger has Prolific’s statuses.")
    return redirect("pay", campaign.name)


urlpatterns = [
    path("recruiting/", show, name="recruiting"),
    path("recruiting/token/", allow_token, name="allow_token"),
    path("recruiting/note/", note_study, name="note_study"),
    path("recruiting/create/", create_study, name="create_study"),
    path("recruiting/spend/", spend, name="spend_on_study"),
    path("recruiting/steer/", steer, name="steer_study"),
    path("pay/statuses/", read_statuses, name="read_statuses"),
]
