import pytest

from botrunner.rationales.prompts import parse_output, read_request, write_request
from botrunner.rationales.study import Study
from tests.rationales import CORPORA, rationale

DIALOGUE = rationale(1).dialogue


@pytest.mark.parametrize(
    ("setting", "baseline", "prompt"),
    [
        ("matched", None, "explain nli hypothesis: I do. premise: Answer 1."),
        ("unmatched", None, "explain nli context: At a fair. hypothesis: I do. premise: Answer 1."),
        ("matched", "zero-shot", "explain nli hypothesis: I do. premise: Answer 1."),
        ("matched", "circa-only", "nli hypothesis: I do. premise: Answer 1."),
        ("matched", "premise-only", "nli hypothesis: . premise: Answer 1."),
        ("matched", "hypothesis-only", "nli hypothesis: I do. premise: ."),
    ],
)
def test_each_study_shows_the_model_its_own_part_of_a_dialogue(setting, baseline, prompt):
    assert Study(setting=setting, seed=13, baseline=baseline).test_prompt(DIALOGUE) == prompt


def tasks_of(baseline):
    return Study(setting="matched", seed=13, baseline=baseline).tasks(CORPORA, [DIALOGUE])


def test_the_mixture_has_five_tasks_and_circa_only_gives_labels():
    tasks = tasks_of(None)
    sizes = {"circa": 1, "esnli_train": 12, "esnli_train_explained": 12, "cose": 4, "cose_explained": 4}
    assert {name: len(pairs) for name, pairs in tasks.items()} == sizes
    assert tasks["circa"] == [("nli hypothesis: I do. premise: Answer 1.", "entailment")]
    assert tasks["cose_explained"][0] == (
        "explain nli premise: What cuts paper? choice: scissors choice: pillow choice: spoon",
        "scissors explanation: Scissors have blades.",
    )


def test_baselines_leave_out_their_tasks():
    assert list(tasks_of("circa-only")) == ["circa"]
    assert set(tasks_of("zero-shot")) == set(tasks_of(None)) - {"circa"}


@pytest.mark.parametrize(
    ("output", "parsed"),
    [
        ("entailment explanation: A is B.", ("entailment", "A is B.")),
        ("neutral. explanation: One explanation: none.", ("neutral", "One explanation: none.")),
        ("contradiction.", ("contradiction", "")),
        ("**No**\n**Explanation:** It is not.", ("contradiction", "It is not.")),
        ("not entailment explanation: Why.", ("", "Why.")),
        ("", ("", "")),
    ],
)
def test_outputs_are_parsed_without_guessing(output, parsed):
    assert parse_output(output) == parsed


def test_a_request_carries_the_dialogue_and_not_its_label():
    request = write_request(DIALOGUE)
    assert vars(read_request(request)) == vars(DIALOGUE) | {"id": "", "gold": ""}
    assert DIALOGUE.gold not in request
    assert read_request("Hello!") is None
