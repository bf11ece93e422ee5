"""A form is stored, or its rater is told why not and gets their text back."""

import pytest

from annotation.campaigns.lifecycle import change_state
from annotation.models import Assignment, Campaign, Judgement, Revision, ScreeningAnswer, Turn
from annotation.results.figures import campaign_results
from annotation.tasktypes.live.tables import conversations_table
from tests.chats import Chatter, chat_keys, let_leases_lapse, rows_of, warm

REMARK = {"name": "remark", "text": "Any remark?", "type": "text", "optional": True}
ENJOYED = {"name": "enjoyed", "text": "Did you enjoy it?"}


@pytest.fixture
def rater(launch):
    return Chatter(launch(questions=["sensible", REMARK]).rater_path).start()


@pytest.fixture
def chatter(launch):
    keys = chat_keys(turns=[2, 6], chat_questions=[ENJOYED, REMARK], chats_per_bot=1)
    return Chatter(warm(launch(**keys)).rater_path).start()


def second_tab(rater):
    return Chatter(rater.address, rater.client)


def stored():
    return dict(Judgement.objects.values_list("question", "answer"))


def assert_refused(tab, reason, *kept):
    notice = tab.page.select_one("[data-saved=no]")
    assert tab.status == 422
    assert reason in notice.get_text()
    assert [box.get_text() for box in notice.select("textarea")] == list(kept)


def test_an_older_tabs_answer_is_refused_and_fills_in_no_other_item(rater):
    older = second_tab(rater)
    rater.answer(sensible="yes")
    older.answer(sensible="no", remark="</textarea><b>Odd")
    assert_refused(older, "handed in already", "</textarea><b>Odd")
    assert (older.reply, stored()) == (rater.reply, {"sensible": "yes"})
    assert not older.page.select("[checked]")


def test_an_incomplete_answer_to_a_lapsed_item_fills_in_no_other(launch):
    campaign = launch(questions=["sensible", REMARK], ready=["alpha"], raters_per_item=1)
    slow = Chatter(campaign.rater_path).start()
    let_leases_lapse()
    Chatter(campaign.rater_path).start().answer(sensible="yes")
    assert_refused(slow.answer(remark="Odd"), "Please answer", "Odd")
    assert not slow.page.select_one("[name=remark]").get_text()


def test_an_answer_after_stopping_in_another_tab_is_refused(rater):
    second_tab(rater).press("leave")
    assert_refused(rater.answer(sensible="no", remark="Odd"), "had already ended", "Odd")
    assert stored() == {}


@pytest.mark.parametrize("has_lapsed", [False, True])
def test_an_answer_that_was_in_hand_at_the_close_is_stored(rater, has_lapsed):
    change_state(Campaign.objects.get(), Campaign.State.CLOSED)
    if has_lapsed:
        let_leases_lapse()
    assert rater.answer(sensible="no", remark="Odd").code
    assert stored() == {"sensible": "no", "remark": "Odd"}


def test_a_correction_after_the_close_is_refused(rater):
    rater.answer(sensible="yes").open("?correct")
    change_state(Campaign.objects.get(), Campaign.State.CLOSED)
    assert_refused(rater.answer(sensible="no", remark="Odd"), "has closed", "Odd")
    assert stored() == {"sensible": "yes"}
    assert "Change last answer" not in rater.text


def test_a_correction_from_an_older_tab_is_refused(rater):
    older = second_tab(rater.answer(sensible="yes")).open("?correct")
    rater.answer(sensible="yes")
    assert_refused(older.answer(sensible="no"), "Only your last answer")
    assert (older.reply, Revision.objects.count()) == (rater.reply, 0)


def test_a_report_is_stored_once_and_whole_or_refused(rater):
    older, fields = second_tab(rater), rater.hidden_fields("[value=skip]")
    assert_refused(rater.press("skip", note="x" * 2_001), "2,000 characters", "x" * 2_001)
    assert rater.press("skip", note="Rude").post(fields | {"note": "Rude"}).status == 200
    assert_refused(older.press("skip", note="And untrue"), "had skipped", "And untrue")
    assert Assignment.objects.get(state="skipped").note == "Rude"


def test_an_example_is_answered_once(launch):
    rater = Chatter(launch(screening={"qualification": True}).rater_path).start()
    fields = rater.hidden_fields(".question") | {"sensible": "no"}
    assert rater.post(fields).post(fields).status == 200
    assert_refused(rater.post(fields | {"sensible": "yes", "specific": "no"}), "out of date")
    assert ScreeningAnswer.objects.get().answers == {"sensible": "no", "specific": "no"}


def test_a_tab_of_the_browsers_previous_rater_cannot_stop_the_next(launch):
    campaign = launch(recruit={"id_parameter": "id"})
    first = Chatter(f"{campaign.rater_path}?id=1").start()
    Chatter(f"{campaign.rater_path}?id=2", first.client).start()
    assert_refused(first.press("leave"), "used this browser before")
    assert not campaign.raters.exclude(outcome="").exists()


def test_an_older_tabs_message_comes_back_on_a_page_that_does_not_refresh_it_away(chatter):
    older = second_tab(chatter)
    chatter.say("First")
    assert_refused(older.say("Second"), "out of date", "Second")
    assert older.is_waiting
    assert 'http-equiv="refresh"' not in older.html
    assert list(Turn.objects.values_list("text", flat=True)) == ["Hi!", "First"]


def test_an_older_tab_cannot_finish_a_chat_that_has_gone_on(chatter):
    older = second_tab(chatter.chat(1))
    chatter.chat(1)
    assert_refused(older.finish(), "out of date")
    assert older.can_finish


def test_a_message_in_a_chat_that_lapsed_before_the_close_comes_back(chatter):
    let_leases_lapse()
    change_state(Campaign.objects.get(), Campaign.State.CLOSED)
    assert_refused(chatter.say("Hello?"), "idle for too long", "Hello?")


def test_closing_answers_are_stored_after_the_lease_has_lapsed(chatter):
    older = second_tab(chatter.chat(1).finish())
    let_leases_lapse()
    assert chatter.answer(enjoyed="yes", remark="Fun").code
    assert_refused(older.answer(enjoyed="no", remark="Dull"), "handed in already", "Dull")
    assert stored() == {"sensible": "yes", "specific": "no", "enjoyed": "yes", "remark": "Fun"}


def test_a_chat_that_is_reported_at_its_closing_questions_is_not_scored(chatter):
    chatter.chat(1).finish().press("skip", note="Rude")
    campaign = Campaign.objects.get()
    (row,) = rows_of(conversations_table(campaign))
    assert (row["ending"], row["scored"], row["note"]) == ("reported", False, "Rude")
    assert campaign_results(campaign).scores.empty
    assert Chatter(campaign.rater_path).start().bubbles == ["Hi!"]


@pytest.mark.parametrize("action", ["reconsider", "consent"])
def test_declining_can_be_taken_back(launch, action):
    rater = Chatter(launch().rater_path)
    fields = rater.hidden_fields("[value=consent]")
    rater.press("decline").post(fields | {"action": action})
    assert {"reconsider": "Before you start", "consent": "What to do"}[action] in rater.text


def test_a_question_is_not_due_on_an_answer_that_was_only_implied(launch):
    why = {"name": "why", "text": "Why vague?", "type": "text", "requires": "specific", "when": ["no"]}
    rater = Chatter(launch(questions=["sensible", "specific", why]).rater_path).start()
    assert rater.answer(sensible="no").status == 200
    assert stored() == {"sensible": "no", "specific": "no"}
    assert "Please answer “Why vague?”" in rater.answer(sensible="yes", specific="no").text
