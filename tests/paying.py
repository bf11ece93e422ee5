"""Paid campaigns for tests. With `PAY`, the start earns 30 pence and each item 15."""

from datetime import timedelta
from urllib.parse import urlsplit

from django.db.models import F
from django.utils import timezone

from annotation.models import Assignment, Payment, Rater, Study
from annotation.pay import payouts
from annotation.recruiting.prolific import studies
from annotation.recruiting.prolific.polling import poll_studies
from annotation.work.absences import settle_vanished
from annotation.work.leases import expire_leases
from tests.visitor import Visitor

PAY = {"currency": "GBP", "hourly": "9.00", "seconds_per_item": 60}


def ledger():
    return list(Payment.objects.values_list("kind", "amount", "state"))


def confirm_all(campaign):
    ids = list(payouts.payable(campaign).values_list("pk", flat=True))
    return payouts.confirm(campaign, ids, payouts.preview(campaign, ids).fingerprint, "ann")


def let_everyone_vanish():
    hours = timedelta(hours=2)
    Rater.objects.update(seen_at=F("seen_at") - hours)
    Assignment.objects.update(active_at=F("active_at") - hours, expires_at=F("expires_at") - hours)
    expire_leases()
    settle_vanished()


def let_an_hour_pass_in_the_ledger():
    Payment.objects.update(changed_at=F("changed_at") - timedelta(hours=1))


def publish(campaign, places=3):
    studies.allow_token(campaign, True)
    studies.create_study(campaign, "Judge chatbots", "Read <b>and</b> rate.\r\nThanks.", places, "ann")
    studies.buy_places(campaign, places, 0, Study.objects.get(campaign=campaign).reward, "ann")
    return campaign


def take_part(prolific, items, returns=True, **enrolment):
    """Two items complete the study, for 60 pence. One earns a bonus of 45, and a request to return."""
    submission = prolific.enrol(**enrolment)
    visitor = follow(submission["link"]).start().answer()
    visitor = visitor.answer() if items == 2 else visitor.press("leave")
    prolific.enter_code(submission, visitor.code)
    if items == 1 and returns:
        prolific.give_up(submission)
        poll()
    return submission


def poll():
    Study.objects.update(poll_due_at=timezone.now())
    poll_studies()


def follow(link):
    """Open a full address through Django's test client."""
    address = urlsplit(link)
    return Visitor(f"{address.path}?{address.query}")
