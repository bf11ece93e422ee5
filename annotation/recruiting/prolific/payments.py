"""Sending confirmed sums to Prolific. Each is claimed first, and marked paid only once Prolific shows it."""

from collections.abc import Iterable, Sequence
from datetime import timedelta

from django.utils import timezone

from annotation.actions.ledger import move
from annotation.actions.locking import locked
from annotation.models import Payment, Study
from annotation.money import format_money, to_major
from annotation.recruiting.prolific import api

Kind, State = Payment.Kind, Payment.State

BONUSES_PER_CALL = 200
LONGEST_WAIT = timedelta(minutes=30)
# Prolific's published fee is rounded.
FEE_TOLERANCE = 1.002

NOT_FOUND = "Prolific has no such submission in this study."
NOT_RETURNED = (
    "Their submission can still be approved, so they could be paid twice. "
    "Confirm this again once it is returned or timed out, or approve it on Prolific instead."
)


def bonus_lines(payments: Iterable[Payment]) -> str:
    """Prolific's bonus list: no header, and amounts in pounds or dollars."""
    return "".join(f"{row.worker},{to_major(row.amount, row.currency)}\n" for row in payments)


def send_confirmed(study: Study) -> None:
    queued = study.campaign.payments.filter(state=State.QUEUED)
    for reward in queued.filter(kind=Kind.REWARD):
        _approve(study, reward)
    while bonuses := list(queued.filter(kind=Kind.DIRECT)[:BONUSES_PER_CALL]):
        if claimed := _move(
            study, [row for row in bonuses if _prepare(study, row)], State.QUEUED, State.SENDING
        ):
            _pay_bonuses(study, claimed)


def _approve(study: Study, reward: Payment) -> None:
    if not (_prepare(study, reward) and _move(study, [reward], State.QUEUED, State.SENDING)):
        return
    try:
        found = api.call("POST", f"submissions/{reward.submission}/transition", json={"action": "APPROVE"})
    except api.NoReply:
        found = {}  # the next poll shows whether it went through
    except api.ProlificError as error:
        _move(study, [reward], State.SENDING, State.OWED, note=str(error))
        return
    _move(study, [reward], State.SENDING, State.PAID if found.get("status") == "APPROVED" else State.SENT)


def _prepare(study: Study, payment: Payment) -> bool:
    """Note the bonuses that the submission has had, or owe the sum again if it must not be sent."""
    found = api.find_submission(study.external_id, payment.worker, payment.submission)
    if found and not _would_pay_twice(payment, found["status"]):
        return bool(_move(study, [payment], State.QUEUED, State.QUEUED, bonuses_before=_bonuses(found)))
    _move(study, [payment], State.QUEUED, State.OWED, note=NOT_RETURNED if found else NOT_FOUND)
    return False


def _would_pay_twice(payment: Payment, status: str) -> bool:
    """Prolific approves what nobody returns or reviews, and its reward would come on top of the bonus."""
    is_instead_of_reward = not payment.rater.payments.filter(kind=Kind.REWARD).exists()
    return is_instead_of_reward and status not in (*api.GIVEN_UP, "SCREENED OUT")


def _pay_bonuses(study: Study, bonuses: Sequence[Payment]) -> None:
    try:
        bulk_id = _set_up(study, bonuses)
    except api.ProlificError as error:  # setting up pays nothing, whatever became of the call
        _move(study, bonuses, State.SENDING, State.OWED, note=f"Nothing was paid. {error}")
        return
    try:
        # Every repeat of this call would pay again.
        api.call("POST", f"bulk-bonus-payments/{bulk_id}/pay", tries=1)
    except api.NoReply as error:
        _move(study, bonuses, State.SENDING, State.UNKNOWN, note=str(error))
    except api.ProlificError as error:
        _move(study, bonuses, State.SENDING, State.OWED, note=f"Nothing was paid. {error}")
    else:
        _move(study, bonuses, State.SENDING, State.SENT)


def _set_up(study: Study, bonuses: Sequence[Payment]) -> str:
    request = {"study_id": study.external_id, "csv_bonuses": bonus_lines(bonuses).strip()}
    bulk = api.call("POST", "submissions/bonus-payments", json=request)
    confirmed = sum(row.cost for row in bonuses)
    if bulk["total_amount"] > confirmed * FEE_TOLERANCE:
        asked, agreed = (
            format_money(round(total), bonuses[0].currency) for total in (bulk["total_amount"], confirmed)
        )
        raise api.ProlificError(
            f"Prolific asks {asked}, not the {agreed} confirmed. Set the fee, with any tax."
        )
    return bulk["id"]


def check_bonuses(study: Study) -> None:
    """Mark sent bonuses as paid once they show. Of an unknown outcome, only note what shows."""
    for bonus in study.campaign.payments.filter(kind=Kind.DIRECT, state__in=(State.SENT, State.UNKNOWN)):
        shows = (
            _bonuses(api.call("GET", f"submissions/{bonus.submission}"))
            >= bonus.bonuses_before + bonus.amount
        )
        if bonus.state == State.UNKNOWN:
            note = "Prolific now shows this bonus." if shows else "Prolific does not show this bonus so far."
            _move(study, [bonus], State.UNKNOWN, State.UNKNOWN, note=note, changed_at=bonus.changed_at)
        elif shows:
            _move(study, [bonus], State.SENT, State.PAID)


def hold_overdue() -> None:
    """Leave to a person whatever a worker died while sending, or Prolific never showed."""
    waiting = (State.SENDING, State.SENT)
    overdue = Payment.objects.filter(state__in=waiting, changed_at__lt=timezone.now() - LONGEST_WAIT)
    for campaign_id in set(overdue.values_list("campaign", flat=True)):
        with locked(pk=campaign_id):
            move(overdue.filter(campaign=campaign_id), waiting, State.UNKNOWN, note="It was never confirmed.")


def _bonuses(submission: api.Json) -> int:
    return round(sum(submission.get("bonus_payments") or ()))


def _move(study: Study, rows: Sequence[Payment], before: str, state: str, **fields: object) -> list[Payment]:
    with locked(pk=study.campaign_id) as campaign:
        return move(campaign.payments.filter(pk__in=[row.pk for row in rows]), [before], state, **fields)
