from datetime import timedelta

import pytest
from django.utils import timezone

from annotation.campaigns.exclusion import exclude
from annotation.models import Assignment
from annotation.results.replies import replies_table
from botrunner.errors import InputError
from tests.chats import GENERIC, rows_of
from tests.visitor import Visitor

WRITE = {"name": "baseline", "task": "write", "ready": [], "contexts": 1}


def baseline(campaign):
    return [row["reply"] for row in rows_of(replies_table(campaign))]


def test_written_replies_are_rated_as_human_by_everyone_but_their_author(launch):
    author = Visitor(launch(**WRITE).rater_path).start()
    assert author.answer(reply=" ").status == 422
    author.answer(reply="Not muhc").open("?correct").answer(reply="Not much")

    static = launch(contexts=1, ready=["alpha"], source="baseline")
    assert sorted(static.bots.values_list("name", flat=True)) == ["alpha", "human"]
    assert Visitor(static.rater_path, author.client).start().answer_all() == ["a says 0"]
    assert sorted(Visitor(static.rater_path).start().answer_all()) == ["Not much", "a says 0"]


def test_late_skipped_and_excluded_work_is_not_the_baseline(launch):
    campaign = launch(**WRITE)
    Visitor(campaign.rater_path).start().press("skip", reply="Skipped")
    slow = Visitor(campaign.rater_path).start()
    Assignment.objects.update(expires_at=timezone.now() - timedelta(seconds=1))
    careless = Visitor(campaign.rater_path).start().answer(reply="Careless")
    slow.answer(reply="Late").open("?correct").answer(reply="Still late")
    assert baseline(campaign) == ["Careless"]

    exclude(campaign.raters.order_by("pk").last(), "Careless")
    assert baseline(campaign) == []
    Visitor(campaign.rater_path).start().answer(reply="Careful")
    careless.open("?correct").answer(reply="Careless again")
    assert baseline(campaign) == ["Careful"]


@pytest.mark.parametrize(
    ("keys", "complaint"),
    [
        ({"questions": ["sensible"]}, "name: reply"),
        ({"bots": {"Human": GENERIC}}, "Rename"),
        ({"stop": "majority"}, "stop: "),
    ],
)
def test_what_makes_no_sense_in_writing_is_refused(launch, keys, complaint):
    with pytest.raises(InputError, match=complaint):
        launch(**WRITE, **keys)
