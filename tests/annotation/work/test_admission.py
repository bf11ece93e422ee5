from datetime import timedelta

import pytest
from django.db.models import F

from annotation.campaigns.lifecycle import change_state
from annotation.models import Assignment, Campaign, Rater
from annotation.pay.budget import committed_cost
from tests.paying import PAY, ledger
from tests.visitor import Visitor

ONE_ITEM = {"contexts": 1, "ready": ["alpha"], "pay": PAY}


def let_minutes_pass(minutes):
    span = timedelta(minutes=minutes)
    Rater.objects.update(seen_at=F("seen_at") - span)
    Assignment.objects.update(active_at=F("active_at") - span, expires_at=F("expires_at") - span)


@pytest.mark.parametrize(("opens_an_item", "minutes"), [(False, 6), (True, 11)])
def test_idle_reservations_lapse_in_minutes_and_newcomers_are_asked_back(launch, opens_an_item, minutes):
    campaign = launch(pay=PAY | {"budget": "2.40"})
    for _ in range(2):
        idler = Visitor(campaign.rater_path).press("consent")
        if opens_an_item:
            idler.press("start")
    newcomer = Visitor(campaign.rater_path)
    assert ("come back" in newcomer.text, "finished" in newcomer.text) == (True, False)

    let_minutes_pass(minutes)
    assert "up to £1.20" in newcomer.open().text
    assert (committed_cost(campaign), ledger()) == (0, [])


def test_a_slow_reader_goes_on_if_there_is_still_room(launch):
    campaign = launch(pay=PAY | {"budget": "2.40"})
    reader = Visitor(campaign.rater_path).press("consent")
    let_minutes_pass(6)
    Visitor(campaign.rater_path).start()
    assert (len(reader.press("start").answer_all()), committed_cost(campaign)) == (6, 240)


def test_someone_who_has_done_work_keeps_their_place_for_longer(launch):
    path = launch(pay=PAY | {"budget": "1.20"}).rater_path
    Visitor(path).start().answer()
    let_minutes_pass(30)
    assert "full just now" in Visitor(path).text


@pytest.mark.parametrize("opens_the_item", [True, False])
def test_nobody_is_admitted_while_all_the_work_is_held_or_spoken_for(launch, opens_the_item):
    path = launch(raters_per_item=1, **ONE_ITEM).rater_path
    early, holder = Visitor(path), Visitor(path).press("consent")
    if opens_the_item:
        holder.press("start")
    assert "full just now" in early.press("consent").text
    assert "no work for you" in early.press("leave").text
    assert (Rater.objects.exclude(consented_at=None).count(), ledger()) == (1, [])


def test_an_item_that_everyone_skips_costs_nothing(launch):
    campaign = launch(**ONE_ITEM)
    for _ in range(3):
        Visitor(campaign.rater_path).start().press("skip")
    assert "no work for you" in Visitor(campaign.rater_path).text
    assert (ledger(), committed_cost(campaign)) == ([], 0)


def test_a_decline_can_be_taken_back_but_not_into_a_closed_campaign(launch):
    campaign = launch(pay=PAY)
    first, second = (Visitor(campaign.rater_path).press("decline") for _ in range(2))
    assert first.press("reconsider").start().has_questions
    change_state(campaign, Campaign.State.CLOSED)
    assert "no work for you" in second.press("reconsider").text


@pytest.mark.parametrize(("budget", "items", "pay"), [(None, 6, "£1.20"), ("0.90", 4, "£0.90")])
def test_the_consent_page_the_header_and_the_ledger_give_the_same_figures(launch, budget, items, pay):
    visitor = Visitor(launch(pay=PAY | {"budget": budget}).rater_path)
    assert f"up to {pay} . We expect it to take {2 + items} minutes, for {items} items" in visitor.text
    assert f"Reply 1 of up to {items} " in visitor.start().text
    assert (len(visitor.answer_all()), f"earned {pay}" in visitor.text) == (items, True)
