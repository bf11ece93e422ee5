from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import pytest
from django.db import connection
from django.db.models import F
from django.test.utils import CaptureQueriesContext

from annotation.campaigns.exclusion import exclude
from annotation.campaigns.lifecycle import change_caps, change_state
from annotation.erasure.erasing import erase
from annotation.models import Assignment, Campaign, Conversation, Payment, Rater
from annotation.pay import payouts
from annotation.pay.budget import committed_cost
from annotation.pay.spend import campaign_spend, top_up_factor
from annotation.work.leases import expire_leases
from botrunner.errors import InputError
from tests.chats import Chatter, chat_keys, warm, write_transcripts
from tests.paying import PAY, confirm_all, ledger, let_everyone_vanish
from tests.visitor import Visitor


def amounts():
    return [amount for _, amount, _ in ledger()]


def test_raters_see_the_rule_before_they_consent(launch):
    text = Visitor(launch(pay=PAY).rater_path).text
    assert "up to £1.20" in text
    assert "£9.00 an hour. However long you take, each reply counts as 60 seconds" in text
    assert "If you stop early, withdraw, or stay away" in text


def test_idling_skipping_and_correcting_earn_nothing(launch):
    path = launch(pay=PAY).rater_path
    Visitor(path).start().press("leave")
    visitor = Visitor(path).start().press("skip")
    Assignment.objects.update(active_at=F("active_at") - timedelta(days=1))
    visitor.answer().open("?correct").answer(sensible="no").press("leave")
    assert (amounts(), "£0.45" in visitor.text) == ([45], True)


def test_a_late_answer_is_paid(launch):
    path = launch(contexts=1, ready=["alpha"], raters_per_item=1, pay=PAY).rater_path
    slow = Visitor(path).start()
    Assignment.objects.update(expires_at=F("expires_at") - timedelta(hours=1))
    expire_leases()
    Visitor(path).start().answer()
    slow.answer()
    assert amounts() == [45, 45]


def test_a_longer_chat_earns_more_and_the_budget_holds_the_longest(launch):
    campaign = warm(launch(**chat_keys(turns=[6, 12], pay=PAY)))
    shortest, middling, longest, leaver = raters = [Chatter(campaign.rater_path) for _ in range(4)]
    assert "up to £0.60" in shortest.text
    assert "60 seconds at 6 turns, and in proportion up to 12" in shortest.text
    for rater in raters:
        rater.start()
    assert committed_cost(campaign) == 4 * 60
    shortest.chat(3).finish()
    middling.chat(4).finish()
    longest.chat(6)
    leaver.chat(1).press("leave")
    assert amounts() == [30 + 15, 30 + 20, 30 + 30, 30 + 5]


@pytest.mark.parametrize(("replies", "earned"), [(1, 30 + 15), (4, 30 + 20)])
def test_a_chat_whose_bot_failed_earns_at_least_what_the_shortest_does(launch, replies, earned):
    campaign = warm(launch(**chat_keys(turns=[6, 12], pay=PAY)))
    rater = Chatter(campaign.rater_path).start().chat(replies).say()
    Conversation.objects.update(wait_until=F("wait_until") - timedelta(hours=1))
    assert ("stopped answering" in rater.open().text, amounts()) == (True, [earned])


def test_nobody_is_dealt_a_chat_once_those_that_they_reported_have_used_up_their_pay(launch):
    campaign = warm(launch(**chat_keys(turns=[4, 4], pay=PAY)))
    rater = Chatter(campaign.rater_path).start().chat(1).press("skip")
    assert "Chat 1" in rater.text
    assert "You have earned £0.45" in rater.chat(1).press("skip").text
    assert (Assignment.objects.count(), amounts(), committed_cost(campaign)) == (2, [45], 45)


def test_a_rater_whose_only_item_is_withdrawn_as_they_answer_earns_the_start(launch):
    writing = launch(name="writing", task="write", contexts=1, ready=[])
    Visitor(writing.rater_path).start().answer(reply="Mine")
    rater = Visitor(launch(source="writing", contexts=1, ready=[], pay=PAY).rater_path).start()
    erase(writing.raters.get())
    assert "the person who wrote it withdrew" in rater.answer().text
    assert amounts() == [30]


def test_an_unfinished_review_earns_the_share_of_its_own_replies(launch, tmp_path):
    source = write_transcripts(tmp_path / "chats.jsonl", bots=["alpha"], chats=1, replies=15)
    rater = Visitor(launch(task="review", ready=[], source=source, pay=PAY).rater_path).start()
    for _ in range(7):
        rater.answer()
    rater.press("leave")
    assert amounts() == [30 + 7]


def test_exclusion_and_a_later_cut_leave_agreed_pay_alone(launch):
    campaign = launch(pay=PAY)
    visitor = Visitor(campaign.rater_path).start()
    change_caps(campaign, pay=PAY | {"hourly": "1"})
    visitor.answer_all()
    exclude(Rater.objects.get(), "careless")
    assert amounts() == [120]


def test_nobody_agrees_to_pay_that_they_have_not_seen(launch):
    campaign = launch(pay=PAY)
    visitor = Visitor(campaign.rater_path)
    change_caps(campaign, pay=PAY | {"hourly": "6"})
    assert "pay has changed" in visitor.press("consent").text
    assert ("£6.00 an hour" in visitor.text, Rater.objects.get().consented_at) == (True, None)
    assert visitor.start().has_questions


def test_a_rater_known_by_no_id_gets_their_own_code_beside_the_shared_one(launch):
    visitor = Visitor(launch(pay=PAY, recruit={"completion_code": "DONE"}).rater_path).start()
    visitor.answer_all()
    assert (visitor.code, Rater.objects.get().code in visitor.text) == ("DONE", True)


def test_the_currency_cannot_change_under_raters(launch):
    campaign = launch(pay=PAY)
    Visitor(campaign.rater_path).start()
    with pytest.raises(InputError, match="promised pay in GBP"):
        change_caps(campaign, pay=PAY | {"currency": "USD"})


@pytest.mark.django_db(transaction=True)
def test_raters_at_once_cannot_pass_the_budget(launch):
    campaign = launch(raters_per_item=20, pay=PAY | {"budget": "5.00", "fee": 50})
    visitors = [Visitor(campaign.rater_path) for _ in range(8)]

    def work(visitor):
        try:
            while "Before you start" in visitor.text:  # again, if only a shorter place is left
                visitor.press("consent")
            return len(visitor.press("start").answer_all()) if "What to do" in visitor.text else 0
        finally:
            connection.close()

    with ThreadPoolExecutor(8) as pool:
        done = sorted(pool.map(work, visitors))
    assert done == [0] * 5 + [4, 6, 6]
    assert campaign_spend(campaign).owed == committed_cost(campaign) == 495


def test_money_that_a_leaver_did_not_earn_goes_to_whoever_was_turned_away(launch):
    path = launch(pay=PAY | {"budget": "1.20"}).rater_path
    first = Visitor(path).start().answer()
    second = Visitor(path)
    assert "full just now" in second.text
    first.press("leave")
    assert "up to £0.75" in second.open().text
    assert len(second.start().answer_all()) == 3


def test_a_raised_cap_reaches_raters_at_work_as_far_as_the_budget_goes(launch):
    campaign = launch(items_per_rater=2, pay=PAY | {"budget": "0.90"})
    visitor = Visitor(campaign.rater_path).start()
    change_caps(campaign, items_per_rater=6)
    assert (len(visitor.answer_all()), amounts()) == (4, [90])


def test_pay_adds_no_query_to_a_label(launch):
    counts = []
    for name, pay in (("free", None), ("paid", PAY | {"budget": 100})):
        visitor = Visitor(launch(name=name, pay=pay).rater_path).start()
        with CaptureQueriesContext(connection) as queries:
            visitor.answer()
        counts.append(len(queries))
    assert counts[0] == counts[1]


def test_a_rater_who_vanishes_is_settled_and_can_come_back_for_the_rest(launch):
    campaign = launch(pay=PAY)
    visitor = Visitor(campaign.rater_path).start().answer()
    let_everyone_vanish()
    assert (Rater.objects.get().outcome, amounts(), committed_cost(campaign)) == ("vanished", [45], 45)
    confirm_all(campaign)

    assert len(visitor.answer_all()) == 5  # the answer in the old tab counts too
    assert ledger() == [("direct", 45, "in_file"), ("direct", 75, "owed")]


def test_a_rater_who_vanished_cannot_pass_the_cap_on_places(launch):
    path = launch(places=1).rater_path
    gone = Visitor(path).start().answer()
    let_everyone_vanish()
    Visitor(path).start()
    assert "Your place has been given up" in gone.open().text


def test_without_pay_or_places_nobody_vanishes(launch):
    Visitor(launch().rater_path).start().answer()
    let_everyone_vanish()
    assert Rater.objects.get().outcome == ""


def test_whoever_is_kept_waiting_can_finish_with_the_completion_code(launch):
    campaign = launch(recruit={"completion_code": "DONE"})
    visitor = Visitor(campaign.rater_path).start()
    change_state(campaign, Campaign.State.PAUSED)
    assert visitor.answer().press("leave").code == "DONE"


def test_a_slow_task_gets_a_warning_and_a_top_up_within_the_budget(launch):
    campaign = launch(contexts=1, pay=PAY | {"budget": "4.00"})
    for _ in range(3):
        Visitor(campaign.rater_path).start().answer_all()
    Rater.objects.update(consented_at=F("finished_at") - timedelta(minutes=12))
    spend = campaign_spend(campaign)
    assert (spend.effective_hourly, "£3.00 an hour, which is below" in spend.warnings[0]) == (300, True)

    factor = top_up_factor(campaign, spend)
    with pytest.raises(InputError, match="pass the budget"):
        payouts.top_up(campaign, factor, 360, "ann")
    assert amounts() == [60] * 3
    change_caps(campaign, pay=PAY)
    payouts.top_up(campaign, factor, 360, "ann")
    spend = campaign_spend(campaign)
    assert (amounts(), spend.effective_hourly, top_up_factor(campaign, spend)) == ([180] * 3, 900, None)


def test_a_waived_sum_frees_the_budget_and_returns_only_if_there_is_room(launch):
    campaign = launch(pay=PAY | {"budget": "1.20"})
    Visitor(campaign.rater_path).start().answer_all()
    waived = [Payment.objects.get().pk]
    payouts.waive(campaign, waived, "ann")
    Visitor(campaign.rater_path).start()
    with pytest.raises(InputError, match="pass the budget"):
        payouts.restore(campaign, waived, "ann")
    let_everyone_vanish()
    payouts.restore(campaign, waived, "ann")
    assert ledger() == [("direct", 120, "owed")]


def test_each_sum_keeps_its_fee_and_the_budget_holds(launch):
    campaign = launch(contexts=1, pay=PAY | {"budget": "2.10"})
    Visitor(campaign.rater_path).start().answer_all()
    payouts.resolve(campaign, [row.pk for row in confirm_all(campaign).payments], was_paid=True, actor="ann")
    at_work = Visitor(campaign.rater_path).start()
    change_caps(campaign, pay=PAY | {"budget": "2.10", "fee": 100})
    at_work.answer_all()
    assert len(Visitor(campaign.rater_path).start().answer_all()) == 1
    spend = campaign_spend(Campaign.objects.get())
    assert (spend.paid, spend.owed, spend.left) == (60, 60 + 2 * 45, 0)


@pytest.mark.parametrize("key", ["budget", "hourly"])
def test_less_than_a_penny_is_refused(launch, key):
    with pytest.raises(InputError, match=r"smallest sum in GBP is 0\.01"):
        launch(pay=PAY | {key: "0.001"})
