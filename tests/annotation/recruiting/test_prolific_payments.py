import random
from concurrent.futures import ThreadPoolExecutor

import pytest
from django.db import connection

from annotation.erasure.erasing import erase
from annotation.models import Payment, Rater, Study
from annotation.pay import payouts
from annotation.pay.files import PAYMENT_FILES
from annotation.recruiting.prolific import payments, studies
from annotation.recruiting.prolific.statuses import take_export
from botrunner.errors import InputError
from tests.paying import PAY, confirm_all, ledger, let_an_hour_pass_in_the_ledger, poll, take_part


def ids():
    return list(Payment.objects.values_list("pk", flat=True))


def test_money_moves_only_after_a_confirmation_and_is_paid_only_once_prolific_shows_it(study, prolific):
    campaign = study(bought=2)
    finisher, leaver = take_part(prolific, 2), take_part(prolific, 1)
    poll()
    assert not prolific.paid

    shown = confirm_all(campaign)
    assert (shown.pay, shown.total) == (105, 86 + 65)
    with pytest.raises(InputError, match="has changed"):
        payouts.confirm(campaign, ids(), shown.fingerprint, "ann")
    poll()
    assert ledger() == [("reward", 60, "paid"), ("direct", 45, "sent")]
    prolific.let_bonuses_arrive()
    poll()
    assert ledger() == [("reward", 60, "paid"), ("direct", 45, "paid")]
    assert prolific.paid == {finisher["participant"]: 60, leaver["participant"]: 45}


@pytest.mark.parametrize(("fault", "was_paid"), [("lost", True), ("lost on the way", False), (502, False)])
def test_a_lost_reply_to_a_payment_waits_for_a_person(study, prolific, fault, was_paid):
    campaign = study()
    take_part(prolific, 1)
    prolific.faults["/pay/"] = [fault]
    confirm_all(campaign)
    for _ in range(2):
        poll()
        prolific.let_bonuses_arrive()
    assert (ledger(), prolific.count("/pay/")) == ([("direct", 45, "unknown")], 1)
    assert ("now shows" in Payment.objects.get().note) == was_paid

    with pytest.raises(InputError, match="Prolific shows one" if was_paid else "can take 30 minutes"):
        payouts.resolve(campaign, ids(), was_paid=False, actor="ann")
    let_an_hour_pass_in_the_ledger()
    payouts.resolve(campaign, ids(), was_paid=was_paid, actor="ann")
    if not was_paid:
        confirm_all(campaign)
    poll()
    assert prolific.paid.total() == 45


@pytest.mark.parametrize("is_confirmed_again", [False, True])
def test_a_bonus_that_shows_after_it_was_given_up_for_lost_is_not_sent_again(
    study, prolific, is_confirmed_again
):
    campaign = study()
    take_part(prolific, 1)
    prolific.faults["/pay/"] = ["lost"]
    confirm_all(campaign)
    poll()
    let_an_hour_pass_in_the_ledger()
    payouts.resolve(campaign, ids(), was_paid=False, actor="ann")
    payouts.top_up(campaign, 2, 45, "ann")
    if is_confirmed_again:
        confirm_all(campaign)
    prolific.let_bonuses_arrive()
    poll()
    assert (ledger(), prolific.paid.total()) == ([("direct", 45, "paid"), ("direct", 45, "owed")], 45)


@pytest.mark.parametrize("faults", [{"/pay/": [429]}, {"/pay/": [400]}, {"/bonus-payments/": ["lost"]}])
def test_a_refused_bonus_is_owed_again_and_not_sent_again_by_itself(study, prolific, faults):
    campaign = study()
    take_part(prolific, 1)
    prolific.faults = {end: list(met) for end, met in faults.items()}
    confirm_all(campaign)
    poll()
    poll()
    assert (ledger(), prolific.paid.total()) == ([("direct", 45, "owed")], 0)
    assert "Nothing was paid" in Payment.objects.get().note


def test_a_worker_that_dies_while_paying_leaves_the_sum_to_a_person(study, prolific, monkeypatch):
    campaign = study()
    take_part(prolific, 1)
    confirm_all(campaign)
    with monkeypatch.context() as patch, pytest.raises(SystemExit):
        patch.setattr(payments, "_pay_bonuses", lambda *arguments: exit())
        poll()
    let_an_hour_pass_in_the_ledger()
    poll()
    assert (ledger(), prolific.count("/pay/")) == ([("direct", 45, "unknown")], 0)


def test_an_earlier_bonus_is_not_taken_for_this_one(study, prolific):
    campaign = study()
    take_part(prolific, 1)["bonus_payments"].append(100)
    confirm_all(campaign)
    poll()
    assert ledger() == [("direct", 45, "sent")]


@pytest.mark.parametrize(("budget", "paid"), [("0.90", 45), ("0.89", 0)])
def test_a_higher_fee_is_paid_only_once_confirmed_and_within_the_budget(study, prolific, budget, paid):
    campaign = study(pay=PAY | {"budget": budget})
    take_part(prolific, 1)
    prolific.fee = 1
    confirm_all(campaign)
    poll()
    assert not prolific.paid
    assert "Prolific asks £0.90, not the £0.65 confirmed" in Payment.objects.get().note
    assert confirm_all(campaign).total == (90 if paid else 65)
    poll()
    assert prolific.paid.total() == paid


def test_a_finisher_whom_prolific_timed_out_stays_unpaid_and_can_get_a_bonus_instead(study, prolific):
    campaign = study()
    take_part(prolific, 2)["status"] = "TIMED-OUT"
    confirm_all(campaign)
    poll()
    assert (ledger(), prolific.paid.total()) == ([("reward", 60, "owed")], 0)
    assert "TIMED-OUT cannot be approved" in Payment.objects.get().note

    payouts.pay_as_bonus(campaign, ids(), "ann")
    confirm_all(campaign)
    poll()
    assert (ledger(), prolific.paid.total()) == ([("direct", 60, "sent")], 60)


def test_a_reward_that_differs_on_prolific_is_confirmed_afresh(study, prolific):
    campaign = study()
    take_part(prolific, 2)
    confirm_all(campaign)
    prolific.study["reward"] = 50
    poll()
    assert (ledger(), prolific.paid.total()) == ([("reward", 50, "owed"), ("direct", 10, "owed")], 0)


def test_an_approval_on_prolifics_own_site_is_entered_and_replaces_the_bonus(study, prolific):
    campaign = study()
    submission = take_part(prolific, 1)
    confirm_all(campaign)
    submission["status"] = "AWAITING REVIEW"
    prolific.approve(submission)
    poll()
    assert ledger() == [("reward", 60, "paid")]


def test_an_erased_rater_is_paid_and_their_ids_then_go(study, prolific):
    campaign = study()
    submission = take_part(prolific, 2)
    erase(Rater.objects.get(), "ann")
    prolific.faults["/transition/"] = ["lost"]
    confirm_all(campaign)
    poll()
    poll()
    assert (ledger(), prolific.paid.total()) == ([("reward", 60, "paid")], 60)
    stored = str([*Rater.objects.values(), *Payment.objects.values()])
    assert submission["participant"] not in stored
    assert submission["id"] not in stored


@pytest.mark.parametrize(("reward", "bonus"), [(60, 0), (40, 5)])
def test_an_approval_of_an_erased_rater_keeps_their_id_just_while_more_is_owed(
    study, prolific, reward, bonus
):
    campaign = study()
    submission = take_part(prolific, 1, returns=False)
    erase(Rater.objects.get(), "ann")
    prolific.study["reward"], submission["status"] = reward, "APPROVED"
    poll()
    assert sum(row.amount for row in payouts.payable(campaign)) == bonus
    assert (submission["participant"] in str([*Payment.objects.values()])) == bool(bonus)


def test_no_bonus_stands_in_for_a_reward_that_prolific_may_still_pay(study, prolific):
    campaign = study()
    submission = take_part(prolific, 1, returns=False)
    poll()
    assert not payouts.payable(campaign)

    prolific.give_up(submission)
    poll()
    prolific.lag()
    submission["status"] = "AWAITING REVIEW"  # the return was undone, which no list shows yet
    confirm_all(campaign)
    poll()
    assert (ledger(), prolific.paid.total()) == ([("direct", 45, "owed")], 0)
    assert "paid twice" in Payment.objects.get().note

    submission["status"] = "RETURNED"
    confirm_all(campaign)
    poll()
    assert prolific.paid.total() == 45


def test_a_study_that_cannot_be_paused_holds_up_no_payment(study, prolific):
    campaign = study(bought=3, raters_per_item=2)
    take_part(prolific, 2), take_part(prolific, 2)
    prolific.faults[f"{prolific.study['id']}/transition/"] = [400]
    confirm_all(campaign)
    poll()
    assert (prolific.paid.total(), "refused (400)" in Study.objects.get().error) == (120, True)


def test_without_the_token_the_files_are_in_prolifics_form_and_serve_once(study, prolific, tmp_path):
    campaign = study(bought=2)
    studies.allow_token(campaign, False)
    finisher, leaver = take_part(prolific, 2), take_part(prolific, 1)
    assert PAYMENT_FILES["bonuses"](campaign, "") == ""
    (tmp_path / "export.csv").write_text(prolific.export())
    take_export(campaign, tmp_path / "export.csv", "ann")
    confirm_all(campaign)
    poll()
    batch = Payment.objects.first().batch

    assert PAYMENT_FILES["bonuses"](campaign, batch) == f"{leaver['participant']},0.45\n"
    assert PAYMENT_FILES["approvals"](campaign, batch) == f"{finisher['participant']}\n"
    assert (not prolific.paid, not payouts.payable(campaign)) == (True, True)
    payouts.resolve(campaign, ids(), was_paid=True, actor="ann")
    assert PAYMENT_FILES["bonuses"](campaign, batch) == ""


@pytest.mark.django_db(transaction=True)
def test_rival_workers_and_random_faults_pay_nobody_twice_and_mark_nobody_in_error(
    study, prolific, monkeypatch
):
    monkeypatch.setattr(payments, "BONUSES_PER_CALL", 2)
    campaign, chance = study(raters_per_item=12, bought=5), random.Random(5)
    prolific.largest_page = 5
    due = {take_part(prolific, items)["participant"]: 30 + 15 * items for items in [1, 1, 2] * 4}
    for end in ("/pay/", "/bonus-payments/", "/transition/", "/submissions/"):
        prolific.faults[end] = chance.sample(["lost", "lost on the way", 429, 502, None, None], 6)

    def work(_):
        try:
            poll()
        finally:
            connection.close()

    for _ in range(20):
        if payouts.payable(campaign):
            confirm_all(campaign)
        with ThreadPoolExecutor(2) as workers:
            list(workers.map(work, range(2)))
        assert all(prolific.paid[worker] in (0, amount) for worker, amount in due.items())
        assert all(prolific.paid[row.worker] == row.amount for row in Payment.objects.filter(state="paid"))
        prolific.let_bonuses_arrive()
        let_an_hour_pass_in_the_ledger()
        for row in Payment.objects.filter(state="unknown"):
            payouts.resolve(campaign, [row.pk], was_paid=bool(prolific.paid[row.worker]), actor="ann")
        if not Payment.objects.exclude(state="paid"):
            break
    assert (+prolific.paid, Study.objects.get().error) == (due, "")
    assert {state for *_, state in ledger()} == {"paid"}
