"""A campaign's caps, rules, members and audit trail, and cloning or discarding it."""

from django.contrib import messages
from django.core.paginator import Paginator
from django.http import HttpResponse
from django.shortcuts import redirect, render
from django.urls import path
from django.views.decorators.http import require_POST

from annotation.campaigns import cloning, lifecycle, revisions
from annotation.campaigns.forms.caps import CapsForm
from annotation.campaigns.forms.rules import RulesForm, rules_as_yaml
from annotation.models import Campaign
from annotation.models.locking import locked
from annotation.researchers import accounts
from annotation.researchers.access import Request, campaign_view, errors_shown_in, posted

ENTRIES_PER_PAGE = 25


@campaign_view
def settings(request: Request, campaign: Campaign) -> HttpResponse:
    form = CapsForm(posted(request), campaign)
    if form.is_valid():
        with errors_shown_in(form), locked(pk=campaign.pk) as current:
            lifecycle.change_caps(current, request.user.username, **form.caps(current))
            return _saved(request, campaign)
    return _settings_page(request, campaign, caps_form=form)


@campaign_view
@require_POST
def revise(request: Request, campaign: Campaign) -> HttpResponse:
    form = RulesForm(request.POST, request.FILES, campaign)
    if form.is_valid():
        with errors_shown_in(form), locked(pk=campaign.pk) as current:
            examples = form.cleaned_data["examples"]
            revisions.revise_draft(current, form.document(current), examples, request.user.username)
            return _saved(request, campaign)
    return _settings_page(request, campaign, rules_form=form)


@campaign_view
@require_POST
def change_members(request: Request, campaign: Campaign) -> HttpResponse:
    if leaving := request.POST.get("remove"):
        accounts.remove_member(campaign, leaving, request.user)
    else:
        accounts.add_member(campaign, request.POST.get("add", "").strip(), request.user)
    return _saved(request, campaign)


@campaign_view
@require_POST
def clone(request: Request, campaign: Campaign) -> HttpResponse:
    copy = cloning.clone(campaign, request.POST.get("name", "").strip(), request.user)
    messages.success(request, f"This is a draft copy of {campaign.name}, with no raters or labels.")
    return redirect("overview", copy.name)


@campaign_view
@require_POST
def discard(request: Request, campaign: Campaign) -> HttpResponse:
    revisions.discard_draft(campaign, request.user)
    messages.success(request, f"The draft {campaign.name} has been discarded.")
    return redirect("home")


def _saved(request: Request, campaign: Campaign) -> HttpResponse:
    messages.success(request, "Saved.")
    return redirect("settings", campaign.name)


def _settings_page(request: Request, campaign: Campaign, **forms: object) -> HttpResponse:
    entries = Paginator(campaign.audit_entries.order_by("-pk"), ENTRIES_PER_PAGE)
    context = {
        "campaign": campaign,
        "caps_form": CapsForm(None, campaign),
        "rules_form": RulesForm(None, None, campaign),
        "rules": rules_as_yaml(campaign),
        "members": campaign.members.order_by("username"),
        "governs": accounts.governs(request.user, campaign),
        "page": entries.get_page(request.GET.get("page")),
    }
    return render(request, "annotation/campaigns/settings.html", context | forms)


urlpatterns = [
    path("settings/", settings, name="settings"),
    path("settings/rules/", revise, name="revise"),
    path("settings/members/", change_members, name="members"),
    path("settings/clone/", clone, name="clone"),
    path("settings/discard/", discard, name="discard"),
]
