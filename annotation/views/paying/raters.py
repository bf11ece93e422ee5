"""What a researcher does when a rater writes in: find them, let them resume, or erase them."""

from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.http import require_POST

from annotation.actions.erasure import erase
from annotation.actions.raters import RESUME_LINK_LIFE, find_by_id, issue_resume_link
from annotation.models import Campaign
from annotation.views.console.access import Request, campaign_view
from botrunner.errors import InputError


@campaign_view
@require_POST
def find(request: Request, campaign: Campaign) -> HttpResponse:
    """By POST, so that the id is in no address and no log."""
    wanted = request.POST.get("id", "").strip()
    if not (rater := find_by_id(campaign, wanted) or campaign.raters.filter(code=wanted.upper()).first()):
        raise InputError("Nobody in this campaign has that id or code. Check it for slips.")
    return redirect("rater", campaign.name, rater.pseudonym)


@campaign_view
@require_POST
def resume_link(request: Request, campaign: Campaign, pseudonym: str) -> HttpResponse:
    rater = get_object_or_404(campaign.raters, pseudonym=pseudonym, erased_at=None)
    link = issue_resume_link(rater, request.user.username)
    context = {"campaign": campaign, "rater": rater, "link": link, "days": RESUME_LINK_LIFE.days}
    return render(request, "annotation/paying/resume_link.html", context)


@campaign_view
@require_POST
def erase_rater(request: Request, campaign: Campaign, pseudonym: str) -> HttpResponse:
    rater = get_object_or_404(campaign.raters, pseudonym=pseudonym)
    if request.POST.get("confirm", "").strip() != pseudonym:
        raise InputError(f"Nothing was erased. Type {pseudonym} to confirm.")
    erase(rater, request.user.username)
    messages.success(request, f"{pseudonym} is erased. Delete any exports that you made before.")
    return redirect("rater", campaign.name, pseudonym)
