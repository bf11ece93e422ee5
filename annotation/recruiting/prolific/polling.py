"""What a worker does for each Prolific study every half minute. No lock is held during a call."""

from collections.abc import Sequence
from datetime import timedelta
from functools import partial

from django.utils import timezone

from annotation.models import Campaign, Payment, Study
from annotation.models.locking import locked
from annotation.pay.budget import awaiting_return
from annotation.pay.ledger import move
from annotation.recruiting.prolific import api
from annotation.recruiting.prolific.offers import why_not_recruit
from annotation.recruiting.prolific.payments import check_bonuses, hold_overdue, send_confirmed
from annotation.recruiting.prolific.statuses import take_statuses
from annotation.recruiting.prolific.studies import FILLED, refresh_study, transition
from botrunner.errors import InputError

Kind, State = Payment.Kind, Payment.State

INTERVAL, INTERVAL_WHEN_DONE, LONGEST_POLL = timedelta(seconds=30), timedelta(hours=1), timedelta(minutes=10)


def poll_studies() -> None:
    hold_overdue()
    if not api.has_token():
        return
    for study in Study.objects.filter(uses_token=True, poll_due_at__lte=timezone.now()).exclude(
        external_id=""
    ):
        ours, until = Study.objects.filter(pk=study.pk), timezone.now() + LONGEST_POLL
        if not ours.filter(poll_due_at=study.poll_due_at).update(poll_due_at=until):
            continue  # another worker has it
        try:
            ours.update(error=_poll(study.campaign), polled_at=timezone.now())
        finally:
            # A confirmation in the meantime has brought the next poll forward.
            ours.filter(poll_due_at=until).update(poll_due_at=timezone.now() + _interval(study))


def _interval(study: Study) -> timedelta:
    under_way = study.campaign.payments.filter(state__in=(State.QUEUED, State.SENT, State.UNKNOWN))
    is_waiting = under_way.exists() or awaiting_return(study.campaign).exists()
    is_done = Study.objects.filter(pk=study.pk, status="COMPLETED").exists()
    return INTERVAL_WHEN_DONE if is_done and not is_waiting else INTERVAL


def _poll(campaign: Campaign) -> str:
    """Return what went wrong, if anything did."""
    try:
        study, listed_at = refresh_study(campaign), timezone.now()
        parts = (study.external_id, *study.child_ids)
        submissions = list({found.id: found for part in parts for found in api.submissions(part)}.values())
    except InputError as error:
        return str(error)
    take_statuses(campaign, submissions, listed_at)
    _reprice_rewards(study)
    errors = []
    # One that fails does not hold up the others.
    for step in (partial(_steer, submissions=submissions), send_confirmed, check_bonuses):
        try:
            step(study)
        except InputError as error:
            errors.append(str(error))
    return " ".join(dict.fromkeys(errors))


def _reprice_rewards(study: Study) -> None:
    """An approval pays what the study says on Prolific. If that is another sum, it is confirmed afresh."""
    with locked(pk=study.campaign_id) as campaign:
        stale = campaign.payments.filter(kind=Kind.REWARD).exclude(amount=study.reward)
        note = "The reward on Prolific differs from what was promised; any shortfall is a bonus."
        move(stale, [State.OWED, State.QUEUED], State.OWED, amount=study.reward, note=note)


def _count_arriving(study: Study, submissions: Sequence[api.Submission]) -> int:
    """Those who hold a place on Prolific, and for whom nothing is set aside here."""
    under_way = {found.id for found in submissions if found.status in api.UNDER_WAY}
    provided_for = study.campaign.raters.filter(committed__gt=0).values_list("submission_id", flat=True)
    return len(under_way - set(provided_for))


def _steer(study: Study, submissions: Sequence[api.Submission]) -> None:
    """Recruit just while a newcomer would be let in, but never undo a researcher's pause or stop."""
    study.refresh_from_db()  # a researcher may have steered it while its submissions were read
    stored = Study.objects.filter(pk=study.pk)
    because = why_not_recruit(study.campaign, _count_arriving(study, submissions))
    given_up = sum(found.status in api.GIVEN_UP for found in submissions)
    if study.status == "ACTIVE":
        # The reason goes in first: a pause whose reply is lost would else pass for a researcher's.
        stored.filter(status="ACTIVE").update(paused_because=because, kept_stopped=False)
        # It may have filled up, and lost a submission, since its status was read.
        if given_up != study.given_up and refresh_study(study.campaign).status == "ACTIVE":
            stored.update(given_up=given_up)
        if because:
            transition(study, "PAUSE", because=because)
    elif study.status == "PAUSED":
        if not study.paused_because:
            stored.update(kept_stopped=True)
        elif not because:
            transition(study, "START")
    else:
        stored.update(paused_because="")
        # One that ended short of its places was stopped by someone.
        was_full = len(submissions) - study.given_up >= study.places
        has_room = len(submissions) - given_up < study.places
        if study.status == FILLED and was_full and has_room and not (because or study.kept_stopped):
            transition(study, "START")
