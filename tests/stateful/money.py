"""Paying, and the second promise: what is owed follows the rule, fits the budget, and is paid once."""

import csv
from collections import Counter

from annotation.models import Payment, Rater
from tests.stateful.books import pence
from tests.stateful.researchers import Researchers
from tests.stateful.site import move


class Money(Researchers):
    def paid_study(self, dice):
        studies = [study for study in self.studies if any(part.terms for part in study.parts)]
        return dice.choice(studies) if studies else None

    def confirm_sums(self, study, dice=None):
        page = self.console(study, "pay/preview/", dice)
        if form := page.form("Make the payment file") or page.form("Pay £"):
            self.attempt("confirm sums", study, form)
        return form

    def settle_file(self, study, page, batch, *, pays, says_so):
        """The researcher is honest: they pay a file once, and say truly whether they have."""
        link = batch.find("a", string="Payment file")["href"]
        if pays and link not in study.files_paid:
            for row in csv.DictReader(self.researcher.open(link).html.lstrip("\ufeff").splitlines()):
                study.transfers[row["rater"]] += pence(f"£{row['amount']}")
                study.files_paid.add(link)
            self.step("pay a file", study, dict(study.transfers))
            if study.last_unpaid_file:  # a colleague's tab still has that file
                self.attempt("None was paid, again", study, study.last_unpaid_file)
        if says_so:
            button = "The platform shows all as paid" if link in study.files_paid else "None was paid"
            form = page.form(button, batch)
            if (is_done := self.press(form)) and link not in study.files_paid:
                study.last_unpaid_file = form
            self.step(button, study, is_refused=not is_done)

    def pay_everyone(self, study):
        """Everyone ends up with what they earned, less what the researcher decided not to pay."""
        while True:
            page = self.console(study, "pay/")
            for batch in _batches(page):
                self.settle_file(study, page, batch, pays=True, says_so=True)
            if not self.confirm_sums(study):
                break
        assert study.transfers == sums(ledger_of(study), but=("waived",))

    @move(3)
    def researcher_pays(self, dice):
        if not (study := self.paid_study(dice)):
            return
        for _ in range(dice.randint(1, 3)):
            self.confirm_sums(study, dice)
            page = self.console(study, "pay/", dice)
            for batch in _batches(page):
                self.settle_file(study, page, batch, pays=dice.random() < 0.5, says_so=dice.random() < 0.6)

    @move(2)
    def researcher_amends_the_ledger(self, dice):
        if not (study := self.paid_study(dice)):
            return
        view, button = dice.choice(
            (("unpaid", "Do not pay"), ("waived", "Owe again"), ("paid", "Undo marking as paid"))
        )
        page = self.console(study, f"pay/?view={view}", dice)
        if form := page.form(button):
            ticks = page.soup.find(id="ledger").find_all(type="checkbox")
            self.attempt(button, study, form, sums=dice.choice(ticks)["value"])
        if offer := page.button("Owe £"):
            is_done = self.press(page.form("Owe £"))
            study.topped_up += pence(offer.text) * is_done
            self.step("top up", study, is_refused=not is_done)

    def verify_money(self, study):
        if "pay" not in study.rules:
            return
        ledger = ledger_of(study)
        entered, to_pay = sums(ledger), sums(ledger, but=("waived",))
        raters = Rater.objects.filter(campaign=study.pk).values_list("pk", "outcome", "top_up")
        standing, cost = {pk: rest for pk, *rest in raters}, 0
        for part in study.parts:
            (outcome, top_up), name = standing[part.pk], part.pseudonym
            least, most = part.earnings(outcome)
            # Prolific pays the reward for any submission that is approved there.
            assert to_pay[name] <= max(most + top_up, part.reward_approved), (
                f"{name} ({outcome}) is owed more than the rule gives"
            )
            if outcome:
                assert entered[name] - top_up >= least, f"{name} ({outcome}) is owed less than the rule gives"
            assert study.transfers[name] <= max(to_pay[name], part.reward_approved), (
                f"{name} has been paid twice"
            )
            if part.terms:
                cost += part.terms.cost(to_pay[name] + max(0, least + top_up - entered[name]))
        assert cost <= max(study.budget, study.promised_before_cut), "The budget is passed"
        assert sum(top_up for _, top_up in standing.values()) == study.topped_up
        assert sums(row for row in ledger if row[-1] == "paid") <= study.transfers, (
            "Marked as paid, and is not"
        )


def ledger_of(study):
    return list(Payment.objects.filter(campaign=study.pk).values_list("rater__pseudonym", "amount", "state"))


def sums(ledger, but=()):
    sums = Counter()
    for pseudonym, amount, state in ledger:
        sums[pseudonym] += amount * (state not in but)
    return sums


def _batches(page):
    return page.soup.find_all("form", {"data-batch": True})
