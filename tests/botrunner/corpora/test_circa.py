from collections import Counter
from dataclasses import replace
from functools import cache
from itertools import combinations

import pytest

from botrunner.corpora.circa import SEEDS, find_circa, read_circa, split_circa
from botrunner.corpora.declarative import declarative
from botrunner.errors import InputError
from tests.rationales import CIRCA, CORPORA
from tests.shared_data import shared_file

HEADER = "id\tcontext\tquestion-X\tcanquestion-X\tanswer-Y\tgoldstandard2\n"


@cache
def real_circa():
    return read_circa(shared_file("circa/circa-data-subset.tsv.gz"))


def test_the_relaxed_labels_become_four_of_inference():
    # Yes, No and In the middle, then Conditional, NA and Other together, as pandas counts them.
    expected = {"entailment": 15_861, "contradiction": 12_302, "neutral": 885, "none": 2_513 + 733 + 479}
    assert Counter(dialogue.gold for dialogue in real_circa()) == expected
    assert sum(dialogue.garbled for dialogue in real_circa()) == 20
    assert all(dialogue.hypothesis for dialogue in real_circa())


def test_seed_13_gives_the_unmatched_split_that_the_study_released():
    splits = split_circa(real_circa(), "unmatched", 13)
    assert splits["test"] == read_circa(shared_file("circa/circa-test-unmatched-13.tsv.gz"))
    assert splits["validation"] == read_circa(shared_file("circa/circa-val-unmatched-13.tsv.gz"))


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("read", [real_circa, lambda: read_circa(CIRCA)])
def test_no_scenario_crosses_an_unmatched_split(read, seed):
    splits = split_circa(read(), "unmatched", seed)
    scenarios = [{dialogue.context for dialogue in rows} for rows in splits.values()]
    assert all(first.isdisjoint(second) for first, second in combinations(scenarios, 2))
    assert [len(each) for each in scenarios] in ([6, 2, 2], [3, 1, 1])
    assert sum(map(len, splits.values())) == len(read())


def test_matched_splits_of_all_circa_have_the_published_sizes_and_survive_missing_rows():
    first = read_circa(CIRCA)[0]
    scenes = [replace(first, id=str(number), context=f"Scene {number % 10}") for number in range(34_268)]
    whole, partial = split_circa(scenes, "matched", 948), split_circa(scenes[1_500:], "matched", 948)
    assert [len(rows) for rows in whole.values()] == [20_560, 6_855, 6_853]
    assert set(partial["test"]) < set(whole["test"])


def test_too_few_scenarios_are_refused_with_the_way_out():
    with pytest.raises(InputError, match="--setting matched"):
        split_circa(read_circa(CIRCA)[:16], "unmatched", 13)


def test_a_missing_statement_is_made_from_the_question(tmp_path):
    (path := tmp_path / "mine.tsv").write_text(HEADER + "7\tA cafe.\tAre you hungry?\t\tI just ate.\tNA\n")
    (dialogue,) = read_circa(path)
    assert (dialogue.hypothesis, dialogue.gold) == ("I am hungry.", "none")


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ("1\tc\tq?\th\ta\tPerhaps\n", "row 2: “Perhaps” is not a label"),
        ("1\tc\tq?\th\ta\tYes\n1\tc\tq?\th\tb\tNo\n", "row 3: the id “1”"),
        ("1\tc\tq?\th\t\tYes\n", "row 2: the question or the answer is empty"),
        ("", "no rows"),
    ],
)
def test_a_bad_row_is_named(tmp_path, rows, message):
    (path := tmp_path / "mine.tsv").write_text(HEADER + rows)
    with pytest.raises(InputError, match=message):
        read_circa(path)


def test_circa_is_found_among_the_other_corpora():
    assert find_circa([CIRCA.parents[1]]) == find_circa([CIRCA, *CORPORA[1:]]) == CIRCA
    with pytest.raises(InputError, match="Circa is missing"):
        find_circa(CORPORA[1:])


@pytest.mark.parametrize(
    ("question", "statement"),
    [
        ("Do you like your job?", "I like my job."),
        ("Are you employed?", "I am employed."),
        ("were you late", "I was late."),
        ("Did you see me?", "I did see you."),
        ("Does your dog bite?", "My dog does bite."),
        ("Can I help you?", "You can help me."),
        ("Don’t you think you are ready?", "I think I am ready."),
        ("Hungry?", "Hungry."),
    ],
)
def test_a_question_becomes_the_answerers_statement(question, statement):
    assert declarative(question) == statement
