import time

import pytest
from django.core.management import call_command
from django.db import connection

from annotation.campaigns.lifecycle import change_caps, change_state
from annotation.models import Campaign, Rater, Study
from annotation.recruiting.prolific import api, studies
from botrunner.errors import InputError
from tests.chats import chat_keys, warm
from tests.paying import PAY, follow, ledger, poll
from tests.visitor import Visitor

RECRUIT = {"platform": "prolific"}


def test_the_draft_has_the_link_the_reward_in_pence_and_a_code_for_each_outcome(study, prolific):
    campaign = study()
    draft = prolific.study
    assert draft["external_study_url"] == (
        f"{campaign.rater_url}?PROLIFIC_PID={{{{%PROLIFIC_PID%}}}}"
        "&STUDY_ID={{%STUDY_ID%}}&SESSION_ID={{%SESSION_ID%}}"
    )
    assert (draft["reward"], draft["estimated_completion_time"], prolific.is_recruiting) == (60, 4, True)
    assert draft["description"] == "<p>Read &lt;b&gt;and&lt;/b&gt; rate.</p><p>Thanks.</p>"
    actions = [code["actions"][0]["action"] for code in draft["completion_codes"]]
    assert actions == ["MANUALLY_REVIEW"] + ["REQUEST_RETURN"] * 4


def test_a_campaign_that_was_not_allowed_never_uses_the_token(launch, prolific):
    campaign = launch(recruit=RECRUIT | {"completion_code": "C1"}, pay=PAY)
    studies.note_study(campaign, "abc", "C1", 0, "ann")
    with pytest.raises(InputError, match="Ask a superuser"):
        studies.create_study(campaign, "Title", "Text", 1, "ann")
    visitor = Visitor(f"{campaign.rater_path}?PROLIFIC_PID=p1&STUDY_ID=abc&SESSION_ID=s1").start()
    visitor.answer_all()
    poll()

    assert (
        visitor.page.select_one("a.primary")["href"] == "https://app.prolific.com/submissions/complete?cc=C1"
    )
    assert Visitor(f"{campaign.rater_path}?PROLIFIC_PID=p2&STUDY_ID=other&SESSION_ID=s2").status == 403
    assert prolific.calls == []


def test_the_token_does_not_serve_another_campaigns_study(study, launch, prolific):
    study()
    other = launch(name="other", recruit=RECRUIT, pay=PAY)
    studies.allow_token(other, True)
    studies.note_study(other, prolific.study["id"], "C1", 0, "bob")
    with pytest.raises(InputError, match="does not lead to this campaign"):
        studies.steer(other, "STOP", "bob")
    assert prolific.study["status"] == "ACTIVE"


def test_a_study_in_another_currency_is_not_published(study, prolific):
    prolific.currency = "USD"
    with pytest.raises(InputError, match="pays this study in USD"):
        study()
    assert prolific.study["status"] == "UNPUBLISHED"


def test_no_more_places_are_bought_than_were_shown_or_than_the_budget_covers(launch, prolific):
    campaign = launch(contexts=1, recruit=RECRUIT, pay=PAY | {"budget": "2.00"})  # a place costs 86 pence
    studies.allow_token(campaign, True)
    with pytest.raises(InputError, match="room for 2 more"):
        studies.create_study(campaign, "Title", "Text", 3, "ann")
    studies.create_study(campaign, "Title", "Text", 1, "ann")
    prolific.study["reward"] = 90
    with pytest.raises(InputError, match="has changed"):
        studies.buy_places(campaign, 1, 0, 60, "ann")
    prolific.study["reward"] = 60
    for shown in (0, 1):
        studies.buy_places(campaign, 1, shown, 60, "ann")
        with pytest.raises(InputError, match="has changed"):  # a double click
            studies.buy_places(campaign, 1, shown, 60, "ann")
    assert (prolific.study["status"], prolific.study["total_available_places"]) == ("ACTIVE", 2)
    with pytest.raises(InputError, match="room for 0 more"):  # although nobody has taken those two
        studies.buy_places(campaign, 1, 2, 60, "ann")


@pytest.mark.parametrize("change", [{"participant": "other"}, {"study_id": "other"}, {"status": "RETURNED"}])
def test_an_arrival_that_prolific_does_not_confirm_is_refused(study, prolific, change):
    study()
    submission = prolific.enrol()
    assert follow(submission["link"].replace(submission["id"], "invented")).status == 403
    submission.update(change)
    assert (follow(submission["link"]).status, Rater.objects.count()) == (403, 0)


def test_an_arrival_outlasts_a_429_and_is_asked_to_retry_in_an_outage(study, prolific):
    study()
    submission = prolific.enrol()
    prolific.faults[f"{submission['id']}/"] = [502, 429]
    visitor = follow(submission["link"])
    assert (visitor.status, "reload" in visitor.text) == (503, True)
    assert len(visitor.open().start().answer_all()) == 2


def test_a_signed_link_needs_no_api_call_and_resumes_in_another_browser(study, prolific):
    study(signed=True)
    link = prolific.enrol()["link"]
    first = follow(link).start().answer()
    assert follow(link).reply == first.reply
    assert not [path for _, path in prolific.calls if "submissions" in path]


def test_a_signed_link_for_another_submission_resumes_nothing(study, prolific):
    study(signed=True)
    submission = prolific.enrol()
    follow(submission["link"]).start().answer()
    bare = submission["link"].partition("&prolific_token")[0]
    assert follow(prolific.sign(bare.replace(submission["id"], "another"))).status == 403


def test_skipping_everything_does_not_earn_the_reward(study, prolific):
    study(contexts=4)
    visitor = follow(prolific.enrol()["link"]).start().answer()
    while visitor.has_questions:
        visitor.press("skip")
    assert (ledger(), visitor.code) == ([("direct", 45, "owed")], Study.objects.get().codes["partial"])


def test_a_link_that_is_unsigned_forged_stale_or_altered_is_refused(study, prolific):
    study(signed=True)
    submission = prolific.enrol()
    bare = submission["link"].partition("&prolific_token")[0]
    links = [
        bare,
        f"{bare}&prolific_token=a.b.c",
        prolific.sign(bare, key="someone else's"),
        prolific.sign(bare, exp=time.time() - 600),
        prolific.sign(bare, aud="https://example.org/"),
        submission["link"].replace(submission["participant"], "victim"),
    ]
    assert [follow(link).status for link in links] == [403] * 6
    assert not Rater.objects.exists()
    assert follow(prolific.sign(bare, aud="127.0.0.1")).status == 200


def test_returned_and_timed_out_places_are_freed_across_pages_and_429s(study, prolific):
    campaign = study(places=5)
    submissions = [prolific.enrol() for _ in range(5)]
    visitors = [follow(submission["link"]).start() for submission in submissions]
    visitors[4].answer()
    poll()
    assert prolific.study["status"] == "PAUSED"

    submissions[0]["status"], submissions[4]["status"] = "RETURNED", "TIMED-OUT"
    prolific.faults["/submissions/"] = [None, 429, 429]
    poll()
    assert list(campaign.raters.order_by("pk").values_list("outcome", flat=True)) == (
        ["returned", "", "", "", "returned"]
    )
    assert "has ended" in visitors[0].open().text
    assert (ledger(), prolific.study["status"]) == ([("direct", 45, "owed")], "ACTIVE")
    assert follow(prolific.enrol()["link"]).start().answer_all()


def test_recruiting_pauses_when_the_budget_is_spent_and_goes_on_when_it_is_raised(study, prolific):
    campaign = study(pay=PAY | {"budget": "1.00"})
    follow(prolific.enrol()["link"]).start().answer_all()
    poll()
    assert (prolific.study["status"], "budget" in Study.objects.get().paused_because) == ("PAUSED", True)
    change_caps(campaign, pay=PAY | {"budget": "5.00"})
    poll()
    assert prolific.study["status"] == "ACTIVE"


def test_nobody_is_recruited_to_wait_for_a_bot_that_does_not_answer(study, prolific):
    campaign = study(**chat_keys(contexts=0))
    poll()
    assert (prolific.study["status"], Study.objects.get().paused_because) == (
        "PAUSED",
        "A bot is not answering.",
    )
    warm(campaign)
    poll()
    assert prolific.study["status"] == "ACTIVE"


def test_recruiting_follows_the_campaign_but_a_researchers_pause_stays(study, prolific):
    campaign = study()
    change_state(campaign, Campaign.State.PAUSED)
    poll()
    assert prolific.study["status"] == "PAUSED"
    studies.steer(campaign, "PAUSE", "ann")
    change_state(campaign, Campaign.State.OPEN)
    poll()
    assert prolific.study["status"] == "PAUSED"


def test_a_failed_poll_is_shown_without_the_token(study, monkeypatch):
    study()
    monkeypatch.setenv("PROLIFIC_API_TOKEN", "mistyped-secret")
    poll()
    assert (
        Study.objects.get().error
        == "Prolific refused (401): the token is not valid. Check PROLIFIC_API_TOKEN."
    )


@pytest.mark.django_db(transaction=True)
def test_prolific_is_never_called_inside_a_transaction(study, prolific, monkeypatch):
    send, inside = api._send, []
    monkeypatch.setattr(
        api, "_send", lambda *a, **k: inside.append(connection.in_atomic_block) or send(*a, **k)
    )
    study(places=1)
    follow(prolific.enrol()["link"]).start().answer_all()
    poll()
    assert set(inside) == {False}


def test_the_operator_sees_what_to_enter_and_can_allow_the_token(launch, capsys):
    campaign = launch(contexts=1, recruit=RECRUIT, pay=PAY)
    call_command("prolific", "pilot", "--token")
    printed = capsys.readouterr().out
    assert f"Code for completed: {campaign.study.codes['completed']}\n" in printed
    assert "Reward: £0.60\nMinutes: 4\nPlaces: 5\nMay use the token: yes" in printed
