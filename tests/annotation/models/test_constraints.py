"""What the database keeps apart, and what it refuses to hold twice."""

import pytest
from django.db import IntegrityError

from annotation.models import Judgement, Payment
from tests.paying import PAY, follow
from tests.visitor import Visitor


def test_a_rater_cannot_have_two_answers_to_one_question(launch):
    Visitor(launch().rater_path).start().answer(sensible="no")
    second = Judgement.objects.get(question="sensible")
    second.pk, second.answer = None, "yes"
    with pytest.raises(IntegrityError):
        second.save()


def test_two_workers_with_one_submission_id_are_each_owed_their_own_pay_once(launch):
    campaign = launch(contexts=1, recruit={"platform": "prolific"}, pay=PAY)
    for worker in ("first", "second"):
        follow(f"{campaign.rater_url}?PROLIFIC_PID={worker}&STUDY_ID=s&SESSION_ID=same").start().answer_all()
    owed = Payment.objects.order_by("worker")
    assert [(line.worker, line.submission) for line in owed] == [("first", "same"), ("second", "same")]

    again = owed.first()
    again.pk = None
    with pytest.raises(IntegrityError):
        again.save()
