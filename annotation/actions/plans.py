"""Plans for the console. A page asks for one, and a worker makes it."""

import hashlib
import logging
import threading
from datetime import timedelta

from django.db.models import Max, Sum
from django.utils import timezone

from annotation.actions.generation import send
from annotation.actions.locking import locked
from annotation.models import Campaign, StoredPlan
from botrunner.errors import InputError

PLANS_KEPT = 10
ASK_AGAIN_AFTER = timedelta(seconds=5)

_planning = threading.Lock()
logger = logging.getLogger(__name__)


def ask_for_plan(campaign: Campaign, gap: float | None = None, pilot: Campaign | None = None) -> StoredPlan:
    """Return at once. Ask again until it has a `document` or an `error`, which also mends a lost message."""
    key = _digest(campaign, gap, pilot)
    plan = campaign.plans.filter(key=key).first()
    if plan and (plan.document or plan.error or timezone.now() - plan.asked_at < ASK_AGAIN_AFTER):
        return plan
    with locked(pk=campaign.pk):
        asked = {"gap": gap, "pilot": pilot, "asked_at": timezone.now()}
        plan, _ = campaign.plans.update_or_create(key=key, defaults=asked)
        campaign.plans.filter(pk__in=campaign.plans.order_by("-asked_at").values("pk")[PLANS_KEPT:]).delete()
        send("make_plan", plan.pk)
    return plan


def _digest(campaign: Campaign, gap: float | None, pilot: Campaign | None) -> str:
    """Every change to a campaign's bots or state leaves an audit entry."""
    facts: list[object] = [gap, campaign.rules_json, campaign.audit_entries.aggregate(Max("pk"))]
    if pilot:
        # A pilot that is still running counts as changed once it has grown by about a tenth.
        labels = pilot.raters.aggregate(labels=Sum("submitted", default=0))["labels"]
        facts += [pilot.pk, (labels**8).bit_length(), pilot.audit_entries.aggregate(Max("pk"))]
    return hashlib.sha256(repr(facts).encode()).hexdigest()


def compute_plan(plan_id: int) -> None:
    """One at a time. The page asks again for any that is passed over."""
    if not _planning.acquire(blocking=False):
        return
    try:
        unmade = StoredPlan.objects.filter(pk=plan_id, document__isnull=True, error="")
        if plan := unmade.first():
            unmade.update(**_outcome(plan))
    finally:
        _planning.release()


def _outcome(plan: StoredPlan) -> dict[str, object]:
    # Imported here to keep pandas out of the web process.
    from annotation.planning.plans import make_plan
    from annotation.reports.results import judgements_frame

    try:
        pilot = judgements_frame(plan.pilot) if plan.pilot else None
        return {"document": make_plan(plan.campaign, plan.gap, pilot)}
    except InputError as fault:
        return {"error": str(fault)}
    except Exception:
        logger.exception("The plan of %s could not be made", plan.campaign.name)
        return {"error": "The plan could not be made. The worker's log says why."}
