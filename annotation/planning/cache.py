"""Plans for the console. A page asks for one, and a worker makes it."""

import hashlib
from functools import partial
from typing import Any

from django.db.models import Max, Sum
from django.utils import timezone

from annotation.models import Campaign, Computation, StoredPlan
from annotation.models.locking import locked
from annotation.results.judgements import judgements_frame
from annotation.workers.background import ask_for, outcome_of

PLANS_KEPT = 10
PLAN = Computation.Kind.PLAN


def ask_for_plan(campaign: Campaign, gap: float | None = None, pilot: Campaign | None = None) -> StoredPlan:
    """Return at once. Ask again until it has a `document` or an `error`."""
    key = _digest(campaign, gap, pilot)
    plan = campaign.plans.filter(key=key).first()
    if plan and (
        plan.document or plan.error or campaign.computations.filter(kind=PLAN, subject=plan.pk).exists()
    ):
        return plan
    with locked(pk=campaign.pk):
        asked = {"gap": gap, "pilot": pilot, "asked_at": timezone.now()}
        plan, _ = campaign.plans.update_or_create(key=key, defaults=asked)
        campaign.plans.filter(pk__in=campaign.plans.order_by("-asked_at").values("pk")[PLANS_KEPT:]).delete()
        ask_for(campaign.pk, PLAN, subject=plan.pk)
    return plan


def _digest(campaign: Campaign, gap: float | None, pilot: Campaign | None) -> str:
    """Every change to a campaign's bots or state leaves an audit entry."""
    facts: list[object] = [gap, campaign.rules_json, campaign.audit_entries.aggregate(Max("pk"))]
    if pilot:
        # A pilot that is still running counts as changed once it has grown by about a tenth.
        labels = pilot.raters.aggregate(labels=Sum("submitted", default=0))["labels"]
        facts += [pilot.pk, (labels**8).bit_length(), pilot.audit_entries.aggregate(Max("pk"))]
    return hashlib.sha256(repr(facts).encode()).hexdigest()


def compute_plan(computation: Computation) -> None:
    from annotation.planning.plans import make_plan  # keeps pandas out of the web process

    def work(plan: StoredPlan) -> dict[str, Any]:
        return make_plan(plan.campaign, plan.gap, judgements_frame(plan.pilot) if plan.pilot else None)

    wanted = StoredPlan.objects.filter(pk=computation.subject, document__isnull=True, error="")
    if plan := wanted.first():
        document, error = outcome_of(computation, partial(work, plan))
        wanted.update(**{"error": error} if error else {"document": document})
