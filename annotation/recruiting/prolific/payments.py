"""Sending confirmed sums to Prolific. Each is claimed first, and marked paid only once Prolific shows it."""

from collections import defaultdict
from collections.abc import Sequence
from decimal import ROUND_UP, Decimal

from django.db.models import F, Q
from django.utils import timezone

from annotation.models import Payment, Study
from annotation.models.locking import locked
from annotation.pay.files import bonus_lines
from annotation.pay.ledger import LONGEST_WAIT, move
from annotation.pay.payouts import within_budget
from annotation.pay.rule import FEE_STEP
from annotation.recruiting.prolific import api
from annotation.spec.money import format_money
from botrunner.errors import InputError

Kind, State = Payment.Kind, Payment.State

BONUSES_PER_CALL = 200
# Prolific's published fee is rounded.
FEE_TOLERANCE = 1.002

NOT_FOUND = "Prolific has no such submission in this study."
NOT_RETURNED = (
    "Their submission can still be approved, so they could be paid twice. "
    "Confirm this again once it is returned or timed out, or approve it on Prolific instead."
)


def send_confirmed(study: Study) -> None:
    queued = study.campaign.payments.filter(state=State.QUEUED)
    for reward in queued.filter(kind=Kind.REWARD):
        _approve(study, reward)
    while bonuses := list(queued.filter(kind=Kind.DIRECT)[:BONUSES_PER_CALL]):
        by_study = defaultdict(list)  # a submission may belong to a child study
        for bonus in bonuses:
            if found := _prepare(study, bonus):
                by_study[found["study_id"]].append(bonus)
        for study_id, ready in by_study.items():
            if claimed := _move(study, ready, State.QUEUED, State.SENDING):
                _pay_bonuses(study, study_id, claimed)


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


def _prepare(study: Study, payment: Payment) -> api.Json | None:
    """Note the bonuses that the submission has had and return it, unless the sum must not be sent."""
    found = api.find_submission(study.external_id, payment.worker, payment.submission)
    if not found or _would_pay_twice(payment, found["status"]):
        _move(study, [payment], State.QUEUED, State.OWED, note=NOT_RETURNED if found else NOT_FOUND)
    elif payment.in_doubt and _shows(found, payment):
        _note_late_bonus(study, payment)
    elif _move(study, [payment], State.QUEUED, State.QUEUED, bonuses_before=_bonuses(found)):
        return found
    return None


def _would_pay_twice(payment: Payment, status: str) -> bool:
    """Prolific approves what nobody returns or reviews, and its reward would come on top of the bonus."""
    is_instead_of_reward = not payment.rater.payments.filter(kind=Kind.REWARD).exists()
    return is_instead_of_reward and status not in api.GIVEN_UP


def _pay_bonuses(study: Study, study_id: str, bonuses: Sequence[Payment]) -> None:
    request = {"study_id": study_id, "csv_bonuses": bonus_lines(bonuses).strip()}
    try:
        bulk = api.call("POST", "submissions/bonus-payments", json=request)
    except api.ProlificError as error:  # setting up pays nothing, whatever became of the call
        _move(study, bonuses, State.SENDING, State.OWED, note=f"Nothing was paid. {error}")
        return
    if bulk["total_amount"] > sum(row.cost for row in bonuses) * FEE_TOLERANCE:
        _owe_at_higher_fee(study, bonuses, bulk["total_amount"])
        return
    try:
        # Every repeat of this call would pay again.
        api.call("POST", f"bulk-bonus-payments/{bulk['id']}/pay", tries=1)
    except api.NoReply as error:
        _move(study, bonuses, State.SENDING, State.UNKNOWN, note=str(error), in_doubt=0)
    except api.ProlificError as error:
        _move(study, bonuses, State.SENDING, State.OWED, note=f"Nothing was paid. {error}")
    else:
        _move(study, bonuses, State.SENDING, State.SENT, in_doubt=0)


def _owe_at_higher_fee(study: Study, bonuses: Sequence[Payment], asked: float) -> None:
    """The sums take the fee that Prolific really asks, if the budget allows, and wait to be confirmed."""
    totals = round(asked), sum(row.cost for row in bonuses)
    new, old = (format_money(total, bonuses[0].currency) for total in totals)
    note = f"Nothing was paid. Prolific asks {new}, not the {old} confirmed. Set the fee, with any tax"
    fee = (Decimal(str(asked)) * 100 / sum(row.amount for row in bonuses) - 100).quantize(FEE_STEP, ROUND_UP)
    try:
        with locked(pk=study.campaign_id) as campaign, within_budget(campaign):
            _move(study, bonuses, State.SENDING, State.OWED, fee=fee, note=f"{note}, and confirm again.")
    except InputError:
        _move(study, bonuses, State.SENDING, State.OWED, note=f"{note}, raise the budget, and confirm again.")


def check_bonuses(study: Study) -> None:
    """Mark sent bonuses as paid once they show. Of an unknown outcome, only note what shows."""
    may_show = Q(state__in=(State.SENT, State.UNKNOWN)) | Q(state=State.OWED, in_doubt__gt=0)
    for bonus in study.campaign.payments.filter(may_show, kind=Kind.DIRECT, is_shown=False):
        shows = _shows(api.call("GET", f"submissions/{bonus.submission}"), bonus)
        if bonus.state == State.UNKNOWN:
            note = "Prolific now shows this bonus." if shows else "Prolific does not show this bonus so far."
            found = {"note": note, "is_shown": shows, "changed_at": bonus.changed_at}
            _move(study, [bonus], State.UNKNOWN, State.UNKNOWN, **found)
        elif shows and bonus.state == State.SENT:
            _move(study, [bonus], State.SENT, State.PAID)
        elif shows:
            _note_late_bonus(study, bonus)


def _note_late_bonus(study: Study, bonus: Payment) -> None:
    """It was given up for lost. Whatever has been added to the sum since stays owed."""
    note = "The earlier call paid this after all."
    _move(study, [bonus], bonus.state, State.PAID, amount=bonus.in_doubt, in_doubt=0, note=note)


def _shows(submission: api.Json, bonus: Payment) -> bool:
    return _bonuses(submission) >= bonus.bonuses_before + (bonus.in_doubt or bonus.amount)


def hold_overdue() -> None:
    """Leave to a person whatever a worker died while sending, or Prolific never showed."""
    waiting = (State.SENDING, State.SENT)
    overdue = Payment.objects.filter(state__in=waiting, changed_at__lt=timezone.now() - LONGEST_WAIT)
    for campaign_id in set(overdue.values_list("campaign", flat=True)):
        with locked(pk=campaign_id):
            found = {"note": "It was never confirmed.", "changed_at": F("changed_at")}
            move(overdue.filter(campaign=campaign_id), waiting, State.UNKNOWN, **found)


def _bonuses(submission: api.Json) -> int:
    return round(sum(submission.get("bonus_payments") or ()))


def _move(study: Study, rows: Sequence[Payment], before: str, state: str, **fields: object) -> list[Payment]:
    with locked(pk=study.campaign_id) as campaign:
        return move(campaign.payments.filter(pk__in=[row.pk for row in rows]), [before], state, **fields)
