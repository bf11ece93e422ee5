from collections import Counter
from dataclasses import replace

import pytest

from botrunner.rationales.sampling import cell_of, draw_sample
from tests.rationales import rationale

SIZES = {(True, True): 800, (False, True): 100, (True, False): 90, (False, False): 10}
CELLS = [cell for cell, size in SIZES.items() for _ in range(size)]
POOL = [rationale(number, correct, leaked) for number, (leaked, correct) in enumerate(CELLS)]


def test_each_cell_gives_its_quota_or_all_that_it_has():
    drawn = {showing.rationale for showing in draw_sample(POOL, 15, 0, seed=0)}
    assert Counter(map(cell_of, drawn)) == {cell: min(size, 15) for cell, size in SIZES.items()}
    assert len({showing.rationale for showing in draw_sample(POOL, 15, 41, seed=0)}) == 55 + 41


def test_a_wrong_prediction_is_shown_twice_and_a_right_one_once():
    shown = Counter((row.rationale.correct, row.shown, row.label) for row in draw_sample(POOL, 5, 0, seed=0))
    assert shown == {
        (True, "both", "entailment"): 10,
        (False, "prediction", "contradiction"): 10,
        (False, "gold", "entailment"): 10,
    }


def test_shares_are_of_the_rationales_that_could_be_drawn():
    good = rationale(-1)
    unfit = [
        replace(good, prediction=""),
        replace(good, prediction="none"),
        replace(good, explanation=""),
        replace(good, dialogue=replace(good.dialogue, gold="none")),
    ]
    showings = list(draw_sample([*POOL, *unfit], 1_000, 0, seed=0))
    assert {showing.rationale for showing in showings} == set(POOL)
    shares = {cell_of(showing.rationale): showing.cell_share for showing in showings}
    assert shares == pytest.approx({cell: size / 10 for cell, size in SIZES.items()})


def test_the_draw_depends_on_the_seed_and_not_on_the_order_of_rows():
    first = list(draw_sample(POOL, 5, 5, seed=1))
    assert first == list(draw_sample(POOL[::-1], 5, 5, seed=1)) != list(draw_sample(POOL, 5, 5, seed=2))


def test_the_extra_draws_favour_no_cell():
    drawn = Counter(
        cell_of(rationale)
        for seed in range(40)
        for rationale in {showing.rationale for showing in draw_sample(POOL, 15, 41, seed)}
    )
    rest = {cell: max(0, size - 15) for cell, size in SIZES.items()}
    for cell, size in SIZES.items():
        assert drawn[cell] / 40 - min(size, 15) == pytest.approx(41 * rest[cell] / sum(rest.values()), abs=1)
