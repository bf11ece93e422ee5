import csv
import io

import pytest
from django.contrib.auth.models import User
from django.test import Client

from annotation.campaigns import launching, lifecycle
from annotation.models import Judgement, Payment, Rater, Study
from annotation.spec.campaign_file import read_campaign
from tests.campaigns import write_campaign
from tests.paying import PAY, ledger
from tests.researcher import Researcher, run_worker
from tests.visitor import Visitor


@pytest.fixture
def ann(db):
    return User.objects.create(username="ann")


def console(user, path):
    client = Client(enforce_csrf_checks=True)
    client.force_login(user)
    return Visitor(f"/c/pilot/{path}", client)


def submit(visitor, selector, **fields):
    """Send the form that holds an element to where that form goes."""
    address = visitor.page.select_one(selector).find_parent("form").get("action") or visitor.address
    response = visitor.client.post(address, visitor.hidden_fields(selector) | fields, follow=True)
    return visitor._arrive(response)


@pytest.mark.parametrize("platform", ["link", "prolific"])
@pytest.mark.parametrize("pay", [None, PAY])
def test_the_pages_open_before_anyone_has_come(launch, ann, platform, pay):
    campaign = launch(ann, recruit={"platform": platform}, pay=pay)
    assert campaign.rater_url in console(ann, "recruiting/").text
    assert ("Nobody is waiting" if pay else "unpaid") in console(ann, "pay/").text
    assert "Nothing can be paid" in console(ann, "pay/preview/").text


def test_paying_by_file_takes_a_preview_a_confirmation_and_the_researchers_word(launch, ann):
    campaign = launch(ann, recruit={"id_parameter": "who"}, pay=PAY | {"currency": "JPY", "hourly": 1500})
    Visitor(f"{campaign.rater_path}?who==cmd()").start().answer_all()
    assert "=cmd()" not in console(ann, "pay/").html
    preview = console(ann, "pay/preview/")
    assert "JP¥200" in preview.text
    assert ledger() == [("direct", 200, "owed")]

    page = submit(preview, "[name=fingerprint]")
    file = page.client.get(page.page.find("a", string="Payment file")["href"]).content.decode("utf-8-sig")
    (row,) = csv.DictReader(io.StringIO(file))
    assert (row["worker"], row["amount"], row["currency"]) == ("'=cmd()", "200", "JPY")
    assert ledger() == [("direct", 200, "in_file")]
    submit(page, "[data-batch] button", action="paid")
    assert ledger() == [("direct", 200, "paid")]


def test_a_preview_that_has_gone_stale_confirms_nothing(launch, ann):
    Visitor(launch(ann, pay=PAY).rater_path).start().answer_all()
    preview = console(ann, "pay/preview/")
    Payment.objects.update(amount=999)
    assert "has changed" in submit(preview, "[name=fingerprint]").text
    assert ledger() == [("direct", 999, "owed")]


def test_another_campaigns_sums_are_out_of_reach(launch, ann):
    Visitor(launch(ann, pay=PAY).rater_path).start().answer_all()
    Visitor(launch(name="other", pay=PAY).rater_path).start().answer_all()
    theirs = Payment.objects.get(campaign__name="other").pk
    assert "Nothing can be paid" in console(ann, f"pay/preview/?ids={theirs}").text
    for sums in (Payment.objects.get(pk=theirs).stamp, f"x,{'9' * 30}"):
        submit(console(ann, "pay/"), "#ledger button", action="waive", sums=sums)
    assert ledger() == [("direct", 120, "owed")] * 2


def test_only_a_superuser_can_allow_the_token(launch, ann):
    launch(ann, recruit={"platform": "prolific"})
    page = console(ann, "recruiting/")
    fields = page.hidden_fields("#rater-id") | {"allow": "yes"}
    assert page.client.post("/c/pilot/recruiting/token/", fields).status_code == 404
    assert not Study.objects.get().uses_token


def test_a_study_made_by_hand_is_recorded_with_its_own_code_and_reward(launch, ann):
    campaign = launch(ann, recruit={"platform": "prolific"}, pay=PAY)
    given = {"study_id": "abc", "code": "C1XYZ", "reward": "2.50"}
    assert (
        "Study id: "
        in submit(console(ann, "recruiting/"), "[name=code]", **given | {"study_id": "../me"}).text
    )
    submit(console(ann, "recruiting/"), "[name=code]", **given)
    visitor = Visitor(f"{campaign.rater_path}?PROLIFIC_PID=p&STUDY_ID=abc&SESSION_ID=s")
    assert "Finishing pays £2.50" in visitor.text
    visitor.start().answer_all()
    assert (visitor.code, ledger()) == ("C1XYZ", [("reward", 250, "owed")])


def test_a_rater_who_writes_in_is_found_given_a_link_and_erased(launch, ann):
    Visitor(f"{launch(ann, recruit={'id_parameter': 'who'}).rater_path}?who=ada-17").start().answer()
    pseudonym = Rater.objects.get().pseudonym
    page = submit(console(ann, "recruiting/"), "#rater-id", id=" ada-17 ")
    assert (f"Rater {pseudonym}" in page.text, "ada-17" in page.html) == (True, False)
    link = submit(page, "[action$='resume-link/'] button").page.select_one("#resume-link").text
    assert "Reply 2" in Visitor(link[link.index("/r/") :]).press("resume").text

    submit(console(ann, f"raters/{pseudonym}/"), "#confirm-erasure", confirm="yes")
    assert Judgement.objects.exists()
    assert (
        "were erased"
        in submit(console(ann, f"raters/{pseudonym}/"), "#confirm-erasure", confirm=pseudonym).text
    )
    assert not Judgement.objects.exists()


@pytest.fixture
def payer(launch):
    """A researcher whose one rater is owed £1.20."""
    researcher = Researcher("ann")
    Visitor(launch(researcher.user, pay=PAY).rater_path).start().answer_all()
    return researcher


def make_file(researcher):
    return researcher.open("/c/pilot/pay/preview/").send(researcher.form("Make the payment file"))


@pytest.mark.parametrize("button", ["None was paid", "The platform shows all as paid"])
def test_a_stale_tab_cannot_settle_a_later_payment_file(payer, button):
    stale = make_file(payer).form(button)
    make_file(payer.send(payer.form("None was paid")))
    assert "has changed since that page" in payer.send(stale).errors
    assert ledger() == [("direct", 120, "in_file")]


def test_marking_a_file_as_paid_asks_first_and_can_be_undone(payer):
    assert make_file(payer).page.select_one("[data-batch] [value=paid]")["data-confirm"]
    payer.send(payer.form("The platform shows all as paid")).open("/c/pilot/pay/?view=paid")
    payer.send(payer.form("Undo marking as paid"), sums=payer.page.select_one("#ledger [name=sums]")["value"])
    assert ledger() == [("direct", 120, "in_file")]


@pytest.mark.parametrize(("budget", "items", "pay"), [(None, 8, "£0.60"), ("0.50", 5, "£0.49")])
def test_the_preview_of_a_draft_gives_the_figures_that_raters_get(db, tmp_path, budget, items, pay):
    researcher = Researcher("ann")
    file = write_campaign(tmp_path, contexts=4, pay={"currency": "GBP", "hourly": 9, "budget": budget})
    campaign = lifecycle.create_draft(read_campaign(file), researcher.user)
    previewed = researcher.open("/c/pilot/preview/").texts("#pay-terms")
    assert f"of up to {items} " in researcher.open("/c/pilot/preview/?restart=task").text
    assert (pay in previewed[0], f"for {items} items" in previewed[0]) == (True, True)

    launching.launch(campaign)
    run_worker()
    assert previewed[0] in Visitor(campaign.rater_path).text
