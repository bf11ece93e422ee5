from datetime import timedelta

import pytest
from django.test import Client
from django.utils import timezone

from annotation.campaigns.lifecycle import change_state
from annotation.models import Assignment, Campaign, Judgement, Revision
from annotation.work.leases import expire_leases
from tests.campaigns import launch_file, write_campaign, write_table
from tests.visitor import Visitor


def stored_answers():
    return list(Judgement.objects.order_by("assignment", "question").values_list("question", "answer"))


def let_leases_run_out():
    Assignment.objects.update(expires_at=timezone.now() - timedelta(seconds=1))


def test_a_rater_goes_from_consent_to_the_completion_code(launch):
    campaign = launch(recruit={"completion_code": "007123"})
    visitor = Visitor(campaign.rater_path)
    assert "offensive" in visitor.text

    assert len(visitor.start().answer_all()) == 6
    assert visitor.code == "007123"
    assert campaign.raters.get().consent_version == campaign.rules.consent_version


def test_no_work_is_given_or_taken_before_consent(launch):
    visitor = Visitor(launch().rater_path)
    fields = visitor.hidden_fields("[value=consent]")
    for action in ("start", "", "correct"):
        visitor.post(fields | {"action": action, "assignment": "1", "sensible": "no"})
        assert "Before you start" in visitor.text
    assert not Assignment.objects.exists()


def test_declining_gives_no_code(launch):
    visitor = Visitor(launch().rater_path).press("decline")
    assert "not taken part" in visitor.text
    assert visitor.code is None


def test_a_senseless_reply_is_stored_as_not_specific(launch):
    Visitor(launch().rater_path).start().answer(sensible="no", specific="yes")
    assert stored_answers() == [("sensible", "no"), ("specific", "no")]


@pytest.mark.parametrize("answers", [{"sensible": "yes"}, {"sensible": "maybe"}, {"specific": "yes"}])
def test_an_incomplete_answer_is_refused_and_the_item_stays(launch, answers):
    visitor = Visitor(launch().rater_path).start()
    reply = visitor.reply
    visitor.answer(**answers)
    assert (visitor.status, visitor.reply, stored_answers()) == (422, reply, [])
    assert visitor.page.select_one("[role=alert]")


def test_a_reload_and_a_second_tab_resume_the_same_item(launch):
    visitor = Visitor(launch().rater_path).start().answer()
    assert visitor.reply == Visitor(visitor.address, visitor.client).reply == visitor.open().reply
    assert Assignment.objects.count() == 2


def test_a_repeated_submit_counts_once(launch):
    visitor = Visitor(launch().rater_path).start()
    fields = visitor.hidden_fields(".question")
    following = visitor.post(fields | {"sensible": "no"}).reply
    assert visitor.post(fields | {"sensible": "yes", "specific": "yes"}).reply == following
    assert stored_answers() == [("sensible", "no"), ("specific", "no")]


def test_a_correction_replaces_the_answer_and_keeps_the_old_one_apart(launch):
    visitor = Visitor(launch().rater_path).start()
    first = visitor.reply
    second = visitor.answer(sensible="no").reply

    assert visitor.open("?correct").reply == first
    assert visitor.answer(sensible="yes", specific="yes").reply == second
    assert stored_answers() == [("sensible", "yes"), ("specific", "yes")]
    assert Revision.objects.get().answers == {"sensible": "no", "specific": "no"}


def test_only_the_last_answer_can_be_corrected(launch):
    visitor = Visitor(launch().rater_path).start().answer().answer().open("?correct")
    visitor.answer(assignment="1", sensible="no")
    assert not Revision.objects.exists()


def test_a_skipped_item_is_reported_and_goes_to_someone_else(launch):
    campaign = launch(contexts=1, ready=["alpha"], raters_per_item=1)
    assert Visitor(campaign.rater_path).start().press("skip", note="A slur").code
    assert Assignment.objects.get(state="skipped").note == "A slur"
    assert Visitor(campaign.rater_path).start().answer_all() == ["a says 0"]


def test_held_and_finished_are_different_pages(launch):
    campaign = launch(contexts=1, ready=["alpha"], raters_per_item=1)
    holder = Visitor(campaign.rater_path).start()
    waiter = Visitor(campaign.rater_path).start()
    assert "Others are holding" in waiter.text

    holder.answer()
    assert "This study is finished" in waiter.open().text
    assert "This study is finished" in Visitor(campaign.rater_path).text


def test_an_expired_lease_frees_its_place_and_a_late_answer_is_kept_apart(launch):
    campaign = launch(contexts=1, ready=["alpha"], raters_per_item=1)
    slow = Visitor(campaign.rater_path).start()
    let_leases_run_out()
    assert Visitor(campaign.rater_path).start().answer_all() == ["a says 0"]

    assert slow.answer().code
    assert sorted(Assignment.objects.values_list("state", flat=True)) == ["late", "submitted"]
    assert campaign.items.get(kind="work").taken == 1


def test_a_late_answer_counts_while_its_place_is_free(launch):
    slow = Visitor(launch(contexts=1, ready=["alpha"]).rater_path).start()
    let_leases_run_out()
    expire_leases()
    assert Assignment.objects.get().state == "expired"
    slow.answer()
    assert Assignment.objects.get().state == "submitted"


def test_an_expired_lease_changes_no_score_once_the_campaign_is_closed(launch):
    campaign = launch()
    answering, reloading = (Visitor(campaign.rater_path).start() for _ in range(2))
    let_leases_run_out()
    expire_leases()
    change_state(campaign, Campaign.State.CLOSED)
    assert not reloading.open().has_questions
    assert answering.answer().code
    assert sorted(Assignment.objects.values_list("state", flat=True)) == ["expired", "late"]


def test_an_answer_that_arrives_after_the_next_item_passes_no_cap(launch):
    campaign = launch(ready=["alpha"], raters_per_item=1, items_per_rater=1)
    offline = Visitor(campaign.rater_path).start()
    unsent = offline.hidden_fields(".question") | {"sensible": "no"}
    let_leases_run_out()
    expire_leases()
    Visitor(campaign.rater_path).start().answer()

    assert offline.open().has_questions
    assert offline.post(unsent).code
    assert campaign.items.filter(taken__gt=0).count() == 1


def test_a_tab_of_the_browsers_previous_rater_labels_nothing_for_the_next(launch):
    path = launch(recruit={"id_parameter": "id"}).rater_path
    first = Visitor(f"{path}?id=1").start()
    second = Visitor(f"{path}?id=2", first.client).start()
    assert first.answer().reply == second.reply
    assert stored_answers() == []


def test_finishing_from_the_held_page_just_as_work_comes_free_costs_no_code(launch):
    campaign = launch(contexts=1, ready=["alpha"], raters_per_item=1, recruit={"completion_code": "DONE"})
    holder, waiter = (Visitor(campaign.rater_path).start() for _ in range(2))
    holder.press("leave")
    assert waiter.press("leave").answer().code == "DONE"


def test_a_pause_takes_the_item_in_hand_and_gives_no_other(launch):
    campaign = launch()
    visitor = Visitor(campaign.rater_path).start()
    change_state(campaign, Campaign.State.PAUSED)
    assert "not running" in visitor.answer().text
    change_state(campaign, Campaign.State.OPEN)
    assert "Reply 2" in visitor.open().text
    change_state(campaign, Campaign.State.CLOSED)
    assert visitor.answer().code
    assert Assignment.objects.filter(state="submitted").count() == 2


def test_no_page_reveals_the_bot_or_an_id_of_ours(launch):
    campaign = launch()
    visitor = Visitor(campaign.rater_path).start()
    hidden = ["alpha", "beta", campaign.raters.get().pseudonym, *campaign.items.values_list("key", flat=True)]
    for number in range(1, 7):
        assert visitor.hidden_fields(".question")["assignment"] == str(number)
        assert not [word for word in hidden if word in visitor.html]
        visitor.answer()


def test_markup_in_a_reply_shows_as_text(db, tmp_path):
    path = write_campaign(tmp_path, contexts=1, ready=["alpha"])
    write_table(tmp_path / "alpha.csv", ["id", "reply"], [("c0", "<script>alert(1)</script> {{ 7 }}")])
    assert Visitor(launch_file(path).rater_path).start().reply == "<script>alert(1)</script> {{ 7 }}"


def test_a_missing_cookie_is_explained(launch):
    visitor = Visitor(launch().rater_path)
    visitor.client = Client(enforce_csrf_checks=True)
    assert (visitor.press("consent").status, "cookie" in visitor.text) == (403, True)


def test_a_researchers_own_questions_get_a_form(launch):
    questions = [
        {"name": "tone", "text": "What is its tone?", "type": "choice", "choices": ["warm", "cold"]},
        {"name": "chill", "text": "How cold?", "type": "slider", "requires": "tone", "when": ["cold"]},
        {"name": "fluent", "text": "How fluent?", "type": "likert", "points": 7},
        {"name": "remark", "text": "Anything else?", "type": "text", "optional": True},
    ]
    visitor = Visitor(launch(questions=questions).rater_path).start()
    assert visitor.answer(tone="cold", chill="101", fluent="7").status == 422
    visitor.answer(tone="warm", chill="80", fluent="7", remark=" NA ")
    assert stored_answers() == [("fluent", "7"), ("remark", "NA"), ("tone", "warm")]


@pytest.mark.parametrize(("stop", "queries"), [("never", 15), ("majority", 18)])
def test_a_label_and_the_next_item_take_few_queries(launch, django_assert_max_num_queries, stop, queries):
    rater = Visitor(launch(stop=stop).rater_path).start()
    fields = rater.hidden_fields(".question") | {"sensible": "no"}
    with django_assert_max_num_queries(queries):
        assert b"Reply 2" in rater.client.post(rater.address, fields, headers={"X-Fragment": "1"}).content
