"""What a worker does for each Prolific study every half minute. No lock is held during a call."""

from collections.abc import Sequence
from datetime import timedelta

from django.utils import timezone

from annotation.actions.budget import why_full
from annotation.actions.ledger import balance, enter, move
from annotation.actions.locking import locked
from annotation.actions.raters import finish
from annotation.models import Campaign, Payment, Rater, Study
from annotation.recruiting.prolific import api
from annotation.recruiting.prolific.offers import open_items
from annotation.recruiting.prolific.payments import check_bonuses, hold_overdue, send_confirmed
from annotation.recruiting.prolific.studies import refresh_study, transition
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
    is_waiting = study.campaign.payments.filter(state__in=(State.QUEUED, State.SENT, State.UNKNOWN)).exists()
    is_done = Study.objects.filter(pk=study.pk, status="COMPLETED").exists()
    return INTERVAL_WHEN_DONE if is_done and not is_waiting else INTERVAL


def _poll(campaign: Campaign) -> str:
    """Return what went wrong, if anything did."""
    try:
        study = refresh_study(campaign)
        _take_statuses(study, list(api.submissions(study.external_id)))
    except InputError as error:
        return str(error)
    _reprice_rewards(study)
    errors = []
    for step in (_steer, send_confirmed, check_bonuses):  # one that fails does not hold up the others
        try:
            step(study)
        except InputError as error:
            errors.append(str(error))
    return " ".join(dict.fromkeys(errors))


def _take_statuses(study: Study, submissions: Sequence[api.Json]) -> None:
    statuses: dict[tuple[str, ...], str] = {
        (found["participant_id"], found["id"]): found["status"] for found in submissions
    }
    with locked(pk=study.campaign_id) as campaign:
        # An erased rater's ids are left only in their sums.
        payees = {
            pk: tuple(ids) for pk, *ids in campaign.payments.values_list("rater", "worker", "submission")
        }
        rewarded = campaign.payments.filter(kind=Kind.REWARD, state=State.PAID).values("rater")
        for pk, outcome, *ids in campaign.raters.exclude(pk__in=rewarded).values_list(
            "pk", "outcome", "external_id", "submission_id"
        ):
            status = statuses.get(payees.get(pk) or tuple(ids))
            if status in api.GIVEN_UP:
                campaign.raters.filter(pk=pk).update(submission_state=Rater.Submission.GIVEN_UP)
                balance(campaign.raters.get(pk=pk))
            if status in api.GIVEN_UP and outcome in ("", Rater.Outcome.VANISHED):
                finish(campaign.raters.get(pk=pk), Rater.Outcome.RETURNED)
            elif status == "APPROVED" and campaign.rules.pay:
                _note_approval(campaign.raters.get(pk=pk), study.reward)


def _note_approval(rater: Rater, reward: int) -> None:
    """Whoever approved it, the reward is spent, and counts towards what the rater is owed."""
    rewards = rater.payments.filter(kind=Kind.REWARD)
    if not rewards.exists():
        enter(rater, Kind.REWARD, reward)
        move(rater.payments.all(), [State.QUEUED], State.OWED)  # a bonus that the reward may now cover
    move(rewards, State.values, State.PAID, amount=reward)


def _reprice_rewards(study: Study) -> None:
    """An approval pays what the study says on Prolific. If that is another sum, it is confirmed afresh."""
    with locked(pk=study.campaign_id) as campaign:
        stale = campaign.payments.filter(kind=Kind.REWARD).exclude(amount=study.reward)
        note = "The reward on Prolific differs from what was promised; any shortfall is a bonus."
        move(stale, [State.OWED, State.QUEUED], State.OWED, amount=study.reward, note=note)


def _steer(study: Study) -> None:
    """Pause recruiting while a newcomer would be turned away. Resume only a pause that was made here."""
    because = _why_not_recruit(study.campaign)
    if because and study.status == "ACTIVE":
        transition(study, "PAUSE", because=because)
    elif not because and study.status == "PAUSED" and study.paused_because:
        transition(study, "START")
    elif study.paused_because and study.status != "PAUSED":
        Study.objects.filter(pk=study.pk).update(paused_because="")


def _why_not_recruit(campaign: Campaign) -> str:
    if campaign.state != Campaign.State.OPEN:
        return f"The campaign is {campaign.state}."
    if not open_items(campaign).exists():
        return "No work is open."
    return why_full(campaign)
