"""Raters joining, consenting, finishing and being excluded."""

import hashlib
import secrets

from django.utils import timezone

from annotation.actions.leases import release
from annotation.actions.locking import locked
from annotation.actions.places import recount_places
from annotation.models import Assignment, Campaign, Rater
from annotation.recruiting.base import Arrival, Refusal


def digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()


def find_rater(campaign: Campaign, secret: str) -> Rater | None:
    """Return the rater whose cookie holds this secret."""
    return next(iter(campaign.raters.filter(secret_hash=digest(secret))), None)


def join(campaign: Campaign, arrival: Arrival) -> str:
    """Let someone in, or back in, and return the secret for their cookie."""
    secret = secrets.token_urlsafe(24)
    with locked(pk=campaign.pk) as campaign:
        platform = campaign.rules.recruit.platform
        rater, is_new = campaign.raters.get_or_create(
            platform=platform,
            external_id=arrival.external_id,
            defaults={"person": digest(f"{platform}:{arrival.external_id}"), "secret_hash": digest(secret)},
        )
        if not (is_new or arrival.proven or rater.stage == Rater.Stage.CONSENT):
            raise Refusal(
                "You started this study in another browser",
                "Please go on in that browser. If you cannot, ask the researcher for a link to resume.",
            )
        rater.secret_hash, rater.submission_id = digest(secret), arrival.submission_id
        rater.save(update_fields=("secret_hash", "submission_id"))
    return secret


def accept_consent(rater: Rater, version: str) -> None:
    rater.stage, rater.consent_version, rater.consented_at = Rater.Stage.INSTRUCTIONS, version, timezone.now()
    rater.save(update_fields=("stage", "consent_version", "consented_at"))


def advance(rater: Rater, stage: Rater.Stage) -> None:
    rater.stage = stage
    rater.save(update_fields=("stage",))


def finish(rater: Rater, outcome: Rater.Outcome) -> None:
    """End the rater's part, and free whatever they hold. Call it with the campaign locked."""
    for assignment in rater.assignments.filter(ended_at=None):
        release(assignment, Assignment.State.RELEASED)
    rater.stage, rater.outcome, rater.finished_at = Rater.Stage.FINISHED, outcome, timezone.now()
    rater.save(update_fields=("stage", "outcome", "finished_at"))


def exclude(rater: Rater, reason: str, actor: str = "") -> None:
    """Leave the rater's labels out and collect them again. Their pay and their raw labels stay."""
    _set_exclusion(rater, reason.strip() or "No reason given", actor)


def reinstate(rater: Rater, actor: str = "") -> None:
    _set_exclusion(rater, "", actor)


def _set_exclusion(rater: Rater, reason: str, actor: str) -> None:
    with locked(pk=rater.campaign_id) as campaign:
        rater = campaign.raters.get(pk=rater.pk)
        rater.exclusion_reason = reason
        rater.save(update_fields=("exclusion_reason",))
        if reason and rater.stage != Rater.Stage.FINISHED:
            finish(rater, Rater.Outcome.COMPLETED)
        recount_places(campaign, campaign.items.filter(assignments__rater=rater))
        text = f"Excluded {rater.pseudonym}: {reason}" if reason else f"Reinstated {rater.pseudonym}"
        campaign.audit_entries.create(actor=actor, text=text)
