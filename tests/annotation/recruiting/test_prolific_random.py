"""A study in which people do as they please, judged by what Prolific pays."""

import random
from contextlib import suppress

import pytest

from annotation.models import Payment, Rater, Study
from annotation.pay import payouts
from annotation.pay.budget import committed_cost
from annotation.recruiting.prolific import studies
from botrunner.errors import InputError
from tests.paying import PAY, confirm_all, follow, let_an_hour_pass_in_the_ledger, let_everyone_vanish, poll

BUDGET, REWARD, STEPS = 450, 60, 60


class Crowd:
    def __init__(self, campaign, prolific, seed):
        self.campaign, self.prolific, self.chance = campaign, prolific, random.Random(seed)
        self.tabs = {}

    def someone(self, *statuses):
        found = [row for row in self.prolific.submissions.values() if row["status"] in statuses]
        return found and self.chance.choice(found)

    def enrol(self):
        if self.prolific.is_recruiting:
            self.prolific.enrol()

    def work(self):
        if not (submission := self.someone("ACTIVE")):
            return None
        tab = self.tabs[submission["id"]] = self.tabs.get(submission["id"]) or follow(submission["link"])
        tab.open()
        for _ in range(self.chance.randint(1, 5)):
            offered = {field["value"] for field in tab.page.select("[name=action]")}
            if tab.code:
                return self.prolific.enter_code(submission, tab.code)
            if self.chance.random() < 0.2 and (ways_out := offered & {"decline", "leave"}):
                tab.press(min(ways_out))
            elif tab.has_questions:
                tab.answer()
            elif ways_on := offered & {"consent", "start"}:
                tab.press(min(ways_on))
        return None

    def give_up(self):
        if submission := self.someone("ACTIVE", "AWAITING REVIEW"):
            self.prolific.give_up(submission)

    def wait(self):
        let_everyone_vanish()
        self.prolific.pass_days(self.chance.choice([1, 21]))

    def pay(self):
        self.prolific.let_bonuses_arrive()
        poll()
        let_an_hour_pass_in_the_ledger()
        for row in Payment.objects.filter(state="unknown"):
            payouts.resolve(self.campaign, [row.pk], was_paid=row.is_shown, actor="ann")
        for row in Payment.objects.filter(kind="reward", state="owed", rater__submission_state="given_up"):
            payouts.pay_as_bonus(self.campaign, [row.pk], "ann")
        if payouts.payable(self.campaign):
            confirm_all(self.campaign)

    def lose_a_reply(self):
        self.prolific.faults[self.chance.choice(["/pay/", "/transition/"])] = ["lost"]

    def buy_a_place(self):
        with suppress(InputError):
            studies.buy_places(self.campaign, 1, Study.objects.get().places, REWARD, "ann")


@pytest.mark.parametrize("seed", range(2))
def test_the_budget_holds_and_everyone_is_paid_once(study, prolific, seed):
    campaign = study(bought=4, raters_per_item=50, pay=PAY | {"budget": BUDGET / 100, "fee": 50})
    prolific.largest_page = 50
    crowd = Crowd(campaign, prolific, seed)
    deeds = [*[crowd.enrol] * 3, *[crowd.work] * 6, *[crowd.give_up] * 2]
    for _ in range(STEPS):
        crowd.chance.choice([*deeds, crowd.wait, crowd.pay, crowd.lose_a_reply, crowd.buy_a_place])()
        poll()
        assert prolific.paid.total() * 1.5 <= committed_cost(campaign) <= BUDGET

    prolific.faults.clear()
    prolific.pass_days(21)
    for _ in range(3):
        crowd.pay()
    for submission in prolific.submissions.values():
        rater = Rater.objects.filter(submission_id=submission["id"]).first()
        due = REWARD if submission["status"] == "APPROVED" else rater.earned if rater else 0
        assert prolific.paid[submission["participant"]] == due
    assert {row.state for row in Payment.objects.all()} == {"paid"}
