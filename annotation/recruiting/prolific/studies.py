"""A campaign's study on Prolific: making it, and starting and stopping its recruiting."""

from typing import Any

from django.utils import timezone
from django.utils.html import linebreaks

from annotation.actions.locking import locked
from annotation.models import Campaign, Study
from annotation.recruiting.prolific import api
from annotation.recruiting.prolific.offers import DRAFT, checked_offer
from annotation.recruiting.prolific.platform import PLATFORM, all_codes, study_of
from botrunner.errors import InputError

CODE_TYPES = {"completed": "COMPLETED", "no_consent": "NO_CONSENT"}
RETURN_REASONS = {
    "partial": "You stopped before the end. What you did is paid as a bonus.",
    "screened_out": "You did not pass the comprehension test in two attempts. Your time is paid as a bonus.",
    "no_consent": "You did not consent to take part.",
    "no_place": "There was no work left when you arrived.",
}
DEEDS = {"PUBLISH": "Published", "PAUSE": "Paused", "START": "Resumed", "STOP": "Stopped"}


def allow_token(campaign: Campaign, is_allowed: bool, actor: str = "") -> None:
    """For the operator or a superuser alone: the token can spend the whole account."""
    deed = "Allowed" if is_allowed else "Forbade"
    _update(campaign, actor, f"{deed} the use of the Prolific token", uses_token=is_allowed)


def note_study(campaign: Campaign, study_id: str, code: str, reward: int, actor: str) -> None:
    """Record a study that the researcher made on Prolific's own site."""
    study = study_of(campaign)
    if study.external_id != study_id and campaign.payments.exists() and study.external_id:
        raise InputError("Raters are owed pay under the present study. Clone the campaign for a new study.")
    if reward not in (0, study.reward) and campaign.raters.exclude(stored_terms=None).exists():
        raise InputError("Raters have been promised the present reward, so it cannot change.")
    fields: dict[str, Any] = {"external_id": study_id, "status": "", "reward": reward or study.reward}
    if code != study.codes["completed"]:  # Prolific made it up, so its study has none of our codes
        fields["codes"] = {"completed": code} | campaign.rules.recruit.codes
    _update(campaign, actor, "Recorded the Prolific study", **fields)


def create_study(campaign: Campaign, title: str, description: str, places: int, actor: str) -> None:
    """Make a draft on Prolific, which costs nothing until it is published."""
    study, offer = _allowed_study(campaign), checked_offer(campaign, places)
    if study.external_id:
        raise InputError("This campaign has a study already.")
    codes = all_codes(study.codes)
    draft = {
        "name": title,
        "internal_name": campaign.name,
        "description": linebreaks(description, autoescape=True),
        "external_study_url": PLATFORM.entry_url(campaign),
        "prolific_id_option": "url_parameters",
        "completion_codes": [_describe_code(ending, code) for ending, code in codes.items()],
        "total_available_places": places,
        "estimated_completion_time": offer.place.minutes,
        "reward": offer.terms.reward,
        "device_compatibility": ["desktop", "tablet", "mobile"],
        "filters": [],
    } | ({"is_external_study_url_secure": True} if campaign.rules.recruit.signed else {})
    made = api.call("POST", "studies", json=draft)
    _update(campaign, actor, "Made a draft on Prolific", external_id=made["id"], codes=codes, **_facts(made))


def _describe_code(ending: str, code: str) -> api.Json:
    """Approval waits for review here, so that no money moves unconfirmed. Nobody is rejected."""
    action = {"action": "MANUALLY_REVIEW"}
    if ending in RETURN_REASONS:
        action = {"action": "REQUEST_RETURN", "return_reason": RETURN_REASONS[ending]}
    return {"code": code, "code_type": CODE_TYPES.get(ending, "OTHER"), "actions": [action]}


def refresh_study(campaign: Campaign) -> Study:
    """Read the study from Prolific. Other calls follow this, so the token serves no one else's study."""
    study = _allowed_study(campaign)
    if not study.external_id:
        raise InputError("This campaign has no study on Prolific yet.")
    found = api.call("GET", f"studies/{study.external_id}")
    if not (found.get("external_study_url") or "").startswith(campaign.rater_url):
        raise InputError("That study on Prolific does not lead to this campaign. Check its id and its link.")
    pay, currency = campaign.rules.pay, found.get("currency_code")
    if pay and currency and currency != pay.currency:
        raise InputError(
            f"Prolific pays this study in {currency}, but the campaign's pay is in {pay.currency}."
        )
    return _update(campaign, **_facts(found))


def buy_places(campaign: Campaign, places: int, shown_places: int, shown_reward: int, actor: str) -> None:
    """Publish the draft or add places, if the study is as the researcher was shown it and all still fits."""
    study = refresh_study(campaign)
    is_draft = study.status == DRAFT
    if (study.places, study.reward, is_draft) != (shown_places or places, shown_reward, not shown_places):
        raise InputError("The study has changed on Prolific, so nothing was spent. Look it over again.")
    if campaign.state != Campaign.State.OPEN:
        raise InputError(f"{campaign.name} is {campaign.state}. Open it before you recruit.")
    checked_offer(campaign, places)
    if is_draft:
        transition(study, "PUBLISH", actor)
    else:
        change = {"total_available_places": study.places + places}
        changed = api.call("PATCH", f"studies/{study.external_id}", json=change)
        _update(campaign, actor, f"Added {places:,} places on Prolific", **_facts(changed))


def steer(campaign: Campaign, action: str, actor: str) -> None:
    """Pause, resume or stop recruiting. A study that a researcher pauses stays so until they resume it."""
    study = refresh_study(campaign)
    if study.status == DRAFT:
        raise InputError("The study is a draft. Publish it first.")
    if (action, study.status) == ("PAUSE", "PAUSED"):
        _update(campaign, actor, "Kept the study paused on Prolific", paused_because="")
    else:
        transition(study, action, actor)


def transition(study: Study, action: str, actor: str = "", because: str = "") -> None:
    """Publish, pause, start or stop a study that has just been refreshed."""
    changed = api.call("POST", f"studies/{study.external_id}/transition", json={"action": action})
    text = f"{DEEDS[action]} the study on Prolific. {because}".rstrip(". ")
    _update(study.campaign, actor, text, status=changed["status"], paused_because=because)


def _allowed_study(campaign: Campaign) -> Study:
    if not (study := study_of(campaign)).uses_token:
        raise InputError("This campaign may not use the Prolific token. Ask a superuser to allow it.")
    return study


def _facts(study: api.Json) -> dict[str, Any]:
    places, reward = int(study["total_available_places"]), int(study["reward"])
    return {"status": study["status"], "places": places, "reward": reward}


def _update(campaign: Campaign, actor: str = "", deed: str = "", **fields: Any) -> Study:
    with locked(pk=campaign.pk) as campaign:
        study = study_of(campaign)
        if actor or "uses_token" in fields:
            fields["poll_due_at"] = timezone.now()
        Study.objects.filter(pk=study.pk).update(**fields)
        if deed:
            campaign.audit_entries.create(actor=actor, text=deed)
    return Study.objects.select_related("campaign").get(pk=study.pk)
