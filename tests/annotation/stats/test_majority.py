from itertools import product

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from annotation.questions import clean_answers
from annotation.stats.majority import majority, votes_that_matter
from annotation.stats.trials import count_labels_needed
from benchmarks.stopping import read_circa, read_rte, replay
from tests.annotation.stats.tables import QUESTIONS
from tests.shared_data import shared_file

SENSIBLE, SPECIFIC, _, _, QUALITY, TONE, _, COMMENT = QUESTIONS
ASKED = [SENSIBLE, SPECIFIC, TONE]
LABEL = st.fixed_dictionaries({question.name: st.sampled_from(question.options) for question in ASKED})


def majorities(labels):
    return [majority(label[question.name] for label in labels) for question in ASKED]


def test_tied_answers_share_the_credit():
    assert (majority("aab"), majority("ab"), majority("")) == ({"a": 1}, {"a": 0.5, "b": 0.5}, {})


@settings(derandomize=True, max_examples=150, deadline=None, database=None)
@given(st.lists(LABEL.map(lambda given: clean_answers(ASKED, given)), min_size=1, max_size=8))
def test_stopping_gives_the_full_protocols_majorities_and_no_lease_is_wasted(labels):
    taken = 0
    while more := votes_that_matter(ASKED, labels[:taken], len(labels)):
        assert all(
            votes_that_matter(ASKED, labels[:cast], len(labels)) for cast in range(taken, taken + more)
        )
        taken += more
    assert majorities(labels[:taken]) == majorities(labels)
    places = [[[question.options.index(label[question.name]) for label in labels]] for question in ASKED]
    assert count_labels_needed(np.array(places)) == [taken]


@pytest.mark.parametrize("target", [4, 5])
def test_an_item_stops_exactly_when_no_further_votes_could_change_it(target):
    for cast in range(1, target + 1):
        for votes in product(TONE.options, repeat=cast):
            endings = [majority(votes + rest) for rest in product(TONE.options, repeat=target - cast)]
            is_decided = all(ending == endings[0] for ending in endings)
            assert (votes_that_matter([TONE], [{"tone": vote} for vote in votes], target) == 0) == is_decided


@pytest.mark.parametrize(("other", "more"), [(QUALITY, 2), (COMMENT, 0)])
def test_a_scale_needs_every_label_but_an_optional_comment_does_not(other, more):
    assert votes_that_matter([SENSIBLE, other], [{"sensible": "yes", "quality": "5"}] * 3, 5) == more


@pytest.mark.parametrize(
    ("read", "name", "most"),
    [
        (read_circa, "circa/circa-val-unmatched-13.tsv.gz", 0.77),
        (read_rte, "crowd_truth/rte_crowd.txt", 0.85),
    ],
)
def test_replayed_on_public_labels_the_majorities_are_the_same_for_fewer(read, name, most):
    changed, share = replay(read(shared_file(name)))
    assert changed == 0
    assert share < most
