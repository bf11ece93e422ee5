"""Returns that are only asked for, approvals that nobody gave, and studies that fill up."""

from datetime import timedelta

import pytest
from django.db.models import F

from annotation.campaigns.lifecycle import change_caps
from annotation.erasure.erasing import erase
from annotation.models import Payment, Rater, Study
from annotation.pay import payouts
from annotation.pay.budget import committed_cost
from annotation.pay.spend import campaign_spend
from annotation.recruiting.prolific import studies
from annotation.results.progress import campaign_progress
from annotation.results.stalls import find_stalls
from botrunner.errors import InputError
from tests.paying import PAY, confirm_all, follow, ledger, let_an_hour_pass_in_the_ledger, poll, take_part
from tests.researcher import Researcher, upload

ONE_PLACE = PAY | {"budget": "1.00"}  # a reward of 60 pence costs 86


def decline(prolific):
    submission = prolific.enrol()
    prolific.enter_code(submission, follow(submission["link"]).press("decline").code)
    return submission


def never_come(prolific):
    submission = prolific.enrol()
    submission["status"] = "AWAITING REVIEW"
    return submission


def stop_early(prolific):
    return take_part(prolific, 1, returns=False)


@pytest.mark.parametrize("leave", [decline, never_come, stop_early])
def test_a_return_that_is_only_requested_frees_no_money(study, prolific, leave):
    campaign = study(pay=ONE_PLACE)
    leave(prolific)
    poll()
    assert (committed_cost(campaign), prolific.is_recruiting) == (86, False)
    with pytest.raises(InputError, match="room for 0 more"):
        studies.buy_places(campaign, 1, 1, 60, "ann")

    prolific.pass_days(21)
    poll()
    assert (ledger(), prolific.paid.total()) == ([("reward", 60, "paid")], 60)
    assert campaign_spend(campaign).paid == committed_cost(campaign) == 86


def test_a_full_study_is_started_again_after_each_return(study, prolific):
    campaign = study(pay=ONE_PLACE)
    for _ in range(2):
        submission = decline(prolific)
        poll()
        prolific.give_up(submission)
        assert prolific.study["status"] == "AWAITING REVIEW"
        poll()
        assert (committed_cost(campaign), prolific.is_recruiting) == (0, True)


def test_a_full_study_waits_for_the_budget_before_it_is_started_again(study, prolific):
    campaign = study(pay=ONE_PLACE)
    take_part(prolific, 1)
    assert not prolific.is_recruiting
    change_caps(campaign, pay=PAY)
    poll()
    assert prolific.is_recruiting


def test_recruiting_pauses_as_soon_as_the_last_place_that_the_budget_covers_is_taken(study, prolific):
    study(bought=2, pay=PAY | {"budget": "2.00"})
    take_part(prolific, 1)  # their bonus leaves enough for one of the two places
    assert prolific.is_recruiting
    prolific.enrol()
    poll()
    assert (prolific.is_recruiting, "who are arriving" in Study.objects.get().paused_because) == (False, True)


def test_a_study_that_fills_and_loses_a_place_within_one_poll_is_started_again(study, prolific):
    study()
    submission = prolific.enrol()

    def finish_and_return():
        prolific.enter_code(submission, codes["no_place"])
        prolific.give_up(submission)

    codes = Study.objects.get().codes
    prolific.faults[f"{prolific.study['id']}/"] = [finish_and_return]
    poll()
    poll()
    assert prolific.is_recruiting


@pytest.mark.parametrize(("bought", "where"), [(1, "here"), (2, "here"), (2, "on Prolific")])
def test_a_study_that_a_researcher_stopped_stays_stopped(study, prolific, bought, where):
    campaign = study(bought=bought)
    submission = decline(prolific)
    if where == "here":
        studies.steer(campaign, "STOP", "ann")
    else:
        prolific.answer("POST", f"studies/{prolific.study['id']}/transition", {}, {"action": "STOP"})
    prolific.give_up(submission)
    poll()
    assert prolific.study["status"] == "AWAITING REVIEW"


def test_a_pause_whose_reply_was_lost_is_still_lifted(study, prolific):
    campaign = study(places=1)
    follow(prolific.enrol()["link"]).start()
    prolific.faults["/transition/"] = ["lost"]
    poll()
    assert prolific.study["status"] == "PAUSED"
    change_caps(campaign, places=2)
    poll()
    assert prolific.study["status"] == "ACTIVE"


def test_lagging_statuses_pay_nobody_twice_and_take_no_payment_back(study, prolific):
    campaign = study()
    take_part(prolific, 2)
    prolific.lag()
    before = prolific.lagging
    confirm_all(campaign)
    poll()
    poll()
    assert ledger() == [("reward", 60, "sent")]
    for prolific.lagging in ({}, before):
        poll()
        assert (ledger(), prolific.paid.total()) == ([("reward", 60, "paid")], 60)


@pytest.mark.parametrize("items", [1, 2])
def test_a_part_payment_on_prolific_is_left_to_a_person_and_counted_in_full(study, prolific, items):
    campaign = study()
    prolific.approve(take_part(prolific, items, returns=False), percent=50)
    poll()
    assert (ledger(), committed_cost(campaign)) == ([("reward", 60, "unknown")], 86)
    let_an_hour_pass_in_the_ledger()
    with pytest.raises(InputError, match="Prolific shows one"):
        payouts.resolve(campaign, [Payment.objects.get().pk], was_paid=False, actor="ann")
    payouts.resolve(campaign, [Payment.objects.get().pk], was_paid=True, actor="ann")
    poll()
    assert (ledger(), prolific.paid.total()) == ([("reward", 60, "paid")], 30)


def test_the_return_of_someone_erased_before_any_work_frees_their_reward(study, prolific):
    campaign, submission = study(), prolific.enrol()
    follow(submission["link"]).start()
    erase(Rater.objects.get(), "ann")
    assert committed_cost(campaign) == 86
    prolific.give_up(submission)
    poll()
    assert committed_cost(campaign) == 0


def test_a_submission_that_prolific_never_lists_holds_no_reward(study, prolific):
    campaign = study()
    del prolific.submissions[decline(prolific)["id"]]
    poll()
    assert committed_cost(campaign) == 86
    Rater.objects.update(arrived_at=F("arrived_at") - timedelta(hours=1))
    poll()
    assert committed_cost(campaign) == 0


@pytest.mark.parametrize("signed", [False, True])
def test_raters_of_child_studies_are_let_in_and_paid(study, prolific, signed):
    campaign = study(bought=2, signed=signed)
    for child in ("women", "men"):
        take_part(prolific, 1, child=child)
    confirm_all(campaign)
    poll()
    assert list(prolific.paid.values()) == [45, 45]


def test_without_a_token_a_bonus_waits_until_prolifics_export_shows_the_return(study, prolific):
    ann = Researcher("ann")
    campaign = study(owner=ann.user, bought=3)
    studies.allow_token(campaign, False)
    returned, approved, waiting = (stop_early(prolific) for _ in range(3))
    assert "Not yet returned: 3" in ann.open("/c/pilot/pay/").text
    assert "Nothing can be paid" in ann.open("/c/pilot/pay/preview/").text

    earlier = prolific.export()
    prolific.give_up(returned)
    prolific.approve(approved)
    for export in (earlier, prolific.export()):
        ann.open("/c/pilot/pay/").send(ann.form("Read the statuses"), export=upload("export.csv", export))
    assert [row.worker for row in payouts.payable(campaign)] == [returned["participant"]]
    assert ledger() == [("direct", 45, "owed"), ("direct", 45, "owed"), ("reward", 60, "paid")]
    listed = ann.client.get("/c/pilot/pay/files/unreturned.csv").content.decode()
    assert [row["participant"] in listed for row in (returned, approved, waiting)] == [False, False, True]


@pytest.mark.parametrize(
    ("text", "why"),
    [
        (
            "Submission id,Participant id,Status\nanother,{participant},APPROVED\n",
            "No submission in that file",
        ),
        ("Submission id,Participant id,Status\n{id},=1+1,APPROVED\n", "export.csv, row 2"),
        ("id,reply\nc0,Hello\n", "demographic data"),
    ],
)
def test_another_file_changes_nothing(study, prolific, text, why):
    ann = Researcher("ann")
    studies.allow_token(study(owner=ann.user), False)
    export = upload("export.csv", text.format(**stop_early(prolific)))
    assert why in ann.open("/c/pilot/pay/").send(ann.form("Read the statuses"), export=export).errors
    assert ledger() == [("direct", 45, "owed")]


def test_the_status_names_a_budget_that_covers_only_part_of_a_place(study, prolific):
    def stalls():
        campaign.refresh_from_db()
        return dict(find_stalls(campaign, campaign_progress(campaign)))

    campaign, raised = study(raters_per_item=3), PAY | {"hourly": 14}  # one item costs £1.01, and both £1.35
    change_caps(campaign, pay=raised | {"budget": "1.20"})
    assert "no_raters" in stalls()  # the place that is published can still be taken

    change_caps(campaign, pay=raised | {"budget": "2.50"})
    take_part(prolific, 2)
    assert "does not cover another place on Prolific, at up to £1.35" in stalls()["full"]
    with pytest.raises(InputError, match="room for 0 more"):
        studies.buy_places(campaign, 1, 1, 60, "ann")
