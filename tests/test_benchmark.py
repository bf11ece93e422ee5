"""The built-in benchmark and the rater-training examples keep their promised shape."""

import csv
import re
from collections import Counter
from itertools import combinations
from pathlib import Path

import pytest
import yaml

FIXTURES = Path(__file__).parent.parent / "fixtures"
MAX_WORD_OVERLAP = 0.6

SPECIFIC = ("yes", "yes")
VAGUE = ("yes", "no")
NOT_SENSIBLE = ("no", "no")


@pytest.fixture(scope="module")
def rows():
    with (FIXTURES / "benchmark.csv").open(encoding="utf-8", newline="") as file:
        return list(csv.reader(file))


@pytest.fixture(scope="module")
def contexts(rows):
    return [[turn for turn in row[1:] if turn] for row in rows[1:]]


@pytest.fixture(scope="module")
def examples():
    return yaml.safe_load((FIXTURES / "ssa_examples.yaml").read_text(encoding="utf-8"))


def split_words(turns):
    return tuple(re.findall(r"[\w']+", " ".join(turns).lower()))


def are_alike(first, second):
    shared = len(first & second)
    return shared / (len(first) + len(second) - shared) >= MAX_WORD_OVERLAP


def count_answers(entries):
    return Counter((e["answers"]["sensible"], e["answers"]["specific"]) for e in entries)


def test_rows_are_numbered_in_order_under_the_header(rows):
    assert rows[0] == ["id", "turn1", "turn2", "turn3"]
    assert [row[0] for row in rows[1:]] == [f"c{number:04}" for number in range(1, 1478)]


def test_turns_are_trimmed_and_leave_no_gaps(rows, contexts):
    for row, turns in zip(rows[1:], contexts, strict=True):
        assert row[1:] == [turn.strip() for turn in turns] + [""] * (3 - len(turns))


def test_lengths_have_the_proportions_of_the_mini_turing_benchmark(contexts):
    assert Counter(map(len, contexts)) == {1: 315, 2: 500, 3: 662}


def test_a_little_over_half_of_the_contexts_end_in_a_question(contexts):
    questions = sum(turns[-1].endswith("?") for turns in contexts)
    assert 0.55 <= questions / len(contexts) <= 0.60


def test_no_context_repeats_or_begins_another(contexts):
    openings = Counter(split_words(turns[:1]) for turns in contexts)
    assert [opening for opening, count in openings.items() if count > 1] == []


def test_no_two_contexts_are_near_duplicates(contexts):
    vocabularies = [set(split_words(turns)) for turns in contexts]
    assert [pair for pair in combinations(vocabularies, 2) if are_alike(*pair)] == []


def test_examples_have_a_context_a_reply_a_reason_and_possible_answers(examples):
    assert {name: len(entries) for name, entries in examples.items()} == {
        "instructions": 4,
        "tutorial": 6,
        "qualification": 16,
        "gold": 60,
        "attention": 6,
    }
    for entries in examples.values():
        assert set(count_answers(entries)) == {SPECIFIC, VAGUE, NOT_SENSIBLE}
        for entry in entries:
            assert 1 <= len(entry["context"]) <= 3
            assert all(text.strip() for text in [*entry["context"], entry["reply"], entry["why"]])


def test_qualification_tests_and_gold_have_balanced_answers(examples):
    for test in examples["qualification"][:8], examples["qualification"][8:]:
        assert count_answers(test) == {NOT_SENSIBLE: 4, VAGUE: 2, SPECIFIC: 2}
    assert count_answers(examples["gold"]) == {NOT_SENSIBLE: 30, VAGUE: 15, SPECIFIC: 15}


def test_no_example_is_taken_from_the_benchmark(examples, contexts):
    vocabularies = [set(split_words(turns)) for turns in contexts]
    for entries in examples.values():
        for entry in entries:
            words = set(split_words(entry["context"]))
            assert not any(are_alike(words, other) for other in vocabularies), entry["context"]
