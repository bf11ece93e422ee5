import pytest

from annotation.models import Assignment, Item, Rater
from botrunner.errors import InputError
from tests.paying import PAY, ledger, let_everyone_vanish
from tests.visitor import Visitor

WRONG = {"yes": {"sensible": "no"}, "no": {"sensible": "yes", "specific": "yes"}}


def shown_example(visitor):
    return Item.objects.get(content__reply=visitor.reply)


def sit_test(visitor, right):
    """Answer one attempt's eight examples, `right` of them correctly, and return them."""
    seen = []
    for number in range(8):
        seen.append(example := shown_example(visitor))
        assert example.facts["why"] not in visitor.text
        known = example.facts["answers"]
        visitor.answer(**(known if number < right else WRONG[known["sensible"]]))
    return seen


def test_the_tutorial_explains_each_answer_only_after_it_is_given(launch):
    visitor = Visitor(launch(screening={"tutorial": True}).rater_path).start()
    for number in range(6):
        facts = shown_example(visitor).facts
        assert facts["why"] not in visitor.text
        visitor.answer(**(WRONG[facts["answers"]["sensible"]] if number else facts["answers"]))
        assert facts["why"] in visitor.text
        assert ("Not quite." if number else "Right.") in visitor.text
        visitor.press("next")
    assert "Reply 1" in visitor.text


def test_a_second_attempt_has_new_examples_and_can_pass(launch):
    visitor = Visitor(launch(screening={"qualification": True}).rater_path).start()
    assert "How to answer" in visitor.text
    first = sit_test(visitor, right=5)
    assert "one more attempt" in visitor.text
    assert set(first).isdisjoint(sit_test(visitor.press("next"), right=6))
    assert "Reply 1" in visitor.text


def test_two_failures_end_it_whatever_is_sent_afterwards_and_the_start_is_paid(launch):
    visitor = Visitor(launch(screening={"qualification": True}, pay=PAY).rater_path).start()
    fields = visitor.hidden_fields(".question")
    sit_test(visitor, right=0)
    sit_test(visitor.press("next"), right=5)
    for action in ("start", "next", "consent", ""):
        assert "did not pass" in visitor.post(fields | {"action": action, "sensible": "no"}).text
    assert not Assignment.objects.exists()
    assert ledger() == [("direct", 75, "owed")]


def test_the_test_cannot_be_stepped_over(launch):
    visitor = Visitor(launch(screening={"qualification": True}).rater_path).start()
    fields = visitor.hidden_fields(".question")
    for forged in ({"action": "next"}, {"action": "start"}, {"step": "7", "sensible": "no"}):
        assert "Test 1 of 8" in visitor.post(fields | forged).text


def test_someone_who_vanishes_in_the_test_goes_on_at_the_same_step(launch):
    visitor = Visitor(launch(screening={"qualification": True}, pay=PAY).rater_path).start().answer()
    let_everyone_vanish()
    assert (Rater.objects.get().outcome, ledger()) == ("vanished", [])
    assert "Test 2 of 8" in visitor.open().text


def test_built_in_answers_are_not_used_for_a_question_that_cannot_get_them(launch):
    with pytest.raises(InputError, match="Add `examples:`"):
        launch(questions=[{"name": "sensible", "type": "likert"}], screening=True)
