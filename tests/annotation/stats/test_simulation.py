import numpy as np
import pytest

from annotation.questions import clean_answers
from annotation.stats.simulation import MEENA_SYSTEMS, Crowd, Rater, System
from annotation.stats.trials import SSA_QUESTIONS
from tests.annotation.stats.tables import QUESTIONS, results_of, row, simulate


def test_simulated_raters_agree_as_meenas_did_and_give_a_system_its_scores():
    results = results_of(simulate(0, contexts=6_000).judgements())
    assert results.agreement["alpha"].tolist() == pytest.approx([0.42, 0.30], abs=0.03)
    assert results.agreement["observed"].tolist() == pytest.approx([76, 66], abs=4.5)
    assert results.scores["value"].tolist() == pytest.approx([72, 81, 63], abs=2.5)


@pytest.mark.parametrize("system", MEENA_SYSTEMS.values())
def test_a_systems_true_score_does_not_depend_on_how_much_strictness_varies(system):
    truth = Crowd(strictness=0.5).true_score(system)
    assert (truth.sensible, truth.specific) == pytest.approx((system.sensible, system.specific), abs=0.01)


@pytest.mark.parametrize("design", [{"stop": "majority"}, {"chat": True}])
def test_a_trials_quick_score_is_the_analysis_of_its_table(design):
    trial = simulate(0, contexts=80, **design)
    sample, results = trial.sample("a"), results_of(trial.judgements())
    score = row(results.scores, metric="ssa")
    assert [score.low, score.high] == pytest.approx(100 * np.array(sample.estimate().share_interval(80)))
    assert (results.counts["labels"], results.counts["unfinished_items"]) == (trial.labels, 0)


def test_stopping_at_the_majority_gives_identical_scores_for_fewer_labels():
    full, short = (simulate(0, -20, contexts=400, stop=stop) for stop in ("never", "majority"))
    assert [short.sample(bot).mean for bot in "ab"] == pytest.approx([full.sample(bot).mean for bot in "ab"])
    assert short.labels < 0.82 * full.labels


def test_a_rater_fills_in_any_form_validly():
    rater = Rater("honest", np.random.default_rng(0))
    for reply in range(20):
        answers = rater.answer(QUESTIONS, f"reply {reply}", System())
        assert clean_answers(QUESTIONS, answers) == answers


def test_strict_raters_say_yes_less_and_careless_ones_ignore_the_reply():
    rng = np.random.default_rng(0)

    def says_yes(kind):
        answers = (Rater(kind, rng).answer(SSA_QUESTIONS, str(reply), System()) for reply in range(400))
        return np.array([answer["sensible"] == "yes" for answer in answers])

    honest, strict, careless = map(says_yes, ("honest", "strict", "careless"))
    assert strict.mean() < honest.mean() - 0.1
    assert np.corrcoef(honest, strict)[0, 1] > 0.25 > 0.15 > abs(np.corrcoef(honest, careless)[0, 1])
