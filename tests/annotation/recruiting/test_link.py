from datetime import timedelta
from urllib.parse import urlsplit

import pytest
from django.test import Client, RequestFactory
from django.utils import timezone

from annotation.extensions.platforms import Refusal
from annotation.models import Rater
from annotation.work import throttling
from annotation.work.raters import issue_resume_link
from botrunner.errors import InputError
from tests.visitor import Visitor


def test_the_return_address_carries_the_id_as_text(launch):
    back = "https://example.org/credit?token=t&survey_code={id}&cc={code}"
    campaign = launch(recruit={"id_parameter": "code", "return_url": back, "completion_code": "A B"})
    visitor = Visitor(f"{campaign.rater_path}?code=12%263%7Bcode%7Dx").start()
    visitor.answer_all()
    href = visitor.page.select_one("a.primary")["href"]
    assert href == "https://example.org/credit?token=t&survey_code=12%263%7Bcode%7Dx&cc=A%20B"


def test_each_outcome_can_have_its_code(launch):
    path = launch(
        recruit={"completion_code": "DONE", "codes": {"partial": "PART", "no_consent": "NO"}}
    ).rater_path
    assert Visitor(path).start().answer().press("leave").code == "PART"
    assert Visitor(path).press("decline").code == "NO"


@pytest.mark.parametrize(
    ("recruit", "complaint"),
    [
        ({"return_url": "https://example.org/{id}"}, "needs `id_parameter`"),
        ({"return_url": "https://example.org/{pid}", "id_parameter": "a"}, "{pid} is not known"),
        ({"signed": True}, "only Prolific"),
        ({"platform": "sona"}, "link for any other"),
    ],
)
def test_settings_that_cannot_work_are_refused_at_launch(launch, recruit, complaint):
    with pytest.raises(InputError) as refusal:
        launch(recruit=recruit)
    assert complaint in str(refusal.value)


def test_two_people_can_share_a_browser_one_after_the_other(launch):
    path = launch(recruit={"id_parameter": "who"}).rater_path
    first = Visitor(f"{path}?who=one").start().answer()
    assert "Before you start" in Visitor(f"{path}?who=two", first.client).text


def test_a_resume_link_expires(launch):
    Visitor(launch().rater_path).start()
    path = urlsplit(issue_resume_link(Rater.objects.get())).path
    Rater.objects.update(resume_until=timezone.now() - timedelta(seconds=1))
    assert Client().post(path).status_code == 404


def request_from(address, forwarded=None):
    return RequestFactory().get("/", REMOTE_ADDR=address, headers={"X-Forwarded-For": forwarded or ""})


@pytest.mark.parametrize(
    ("peer", "forwarded", "client"),
    [
        ("127.0.0.1", None, "127.0.0.1"),
        ("127.0.0.1", "192.0.2.7", "192.0.2.7"),
        ("::ffff:127.0.0.1", "127.0.0.1, 192.0.2.7", "192.0.2.7"),
        ("192.0.2.7", "127.0.0.1", "192.0.2.7"),
        ("127.0.0.1", "nonsense", "127.0.0.1"),
    ],
)
def test_only_our_own_proxies_are_believed(peer, forwarded, client):
    assert throttling.client_address(request_from(peer, forwarded)) == client


def arrivals_let_in(requests):
    let_in = 0
    for request in requests:
        try:
            throttling.count_arrival(request)
        except Refusal:
            break
        let_in += 1
    return let_in


def test_a_class_and_a_local_benchmark_get_in_but_a_flood_does_not():
    assert arrivals_let_in([request_from("127.0.0.1", "192.0.2.7")] * 700) == 600
    assert arrivals_let_in(request_from(f"2001:db8::{host:x}") for host in range(700)) == 600
    assert arrivals_let_in([request_from("127.0.0.1")] * 2_000) == 2_000


def test_those_already_in_are_not_throttled(launch, monkeypatch):
    monkeypatch.setattr(throttling, "JOINS_PER_WINDOW", 1)
    path = launch().rater_path
    inside, late = (Visitor(path, Client(REMOTE_ADDR="192.0.2.7")) for _ in range(2))
    assert (late.status, "Too many" in late.text, Rater.objects.count()) == (429, True, 1)
    assert len(inside.start().answer_all()) == 6
