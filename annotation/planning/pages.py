"""The console's Plan page."""

from typing import Any

from django import forms
from django.http import HttpResponse
from django.shortcuts import render

from annotation.models import Campaign, Worker
from annotation.models.campaigns import DEFAULT_QUEUE
from annotation.planning.cache import ask_for_plan
from annotation.planning.tables import plan_tables
from annotation.researchers.access import Pages, Request
from annotation.researchers.accounts import visible_campaigns

pages = Pages()


class PlanForm(forms.Form):
    gap = forms.FloatField(label="Gap to detect, in points", min_value=0.01, max_value=100, required=False)
    pilot = forms.ModelChoiceField(
        Campaign.objects.none(),
        label="Raters agree as in",
        to_field_name="name",
        empty_label="The Meena paper",
        required=False,
    )

    def __init__(self, request: Request) -> None:
        super().__init__(request.GET)
        pilots: Any = self.fields["pilot"]
        pilots.queryset = visible_campaigns(request.user).exclude(state=Campaign.State.DRAFT).order_by("name")
        pilots.label_from_instance = lambda pilot: pilot.name + " (simulated)" * pilot.rules.simulated


@pages.of_campaign("plan/", "plan")
def plan(request: Request, campaign: Campaign) -> HttpResponse:
    form = PlanForm(request)
    stored = ask_for_plan(campaign, **form.cleaned_data) if form.is_valid() else None
    context = {
        "campaign": campaign,
        "form": form,
        "stored": stored,
        "tables": plan_tables(stored["document"]) if stored and stored["document"] else (),
        "has_worker": Worker.objects.alive().filter(queue=DEFAULT_QUEUE).exists,
    }
    return render(request, "annotation/planning/plan.html", context)
