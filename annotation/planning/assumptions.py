"""How good the bots are taken to be. Plans and rehearsals assume the same, so that they can be compared."""

from collections.abc import Collection, Mapping, Sequence

from annotation.models import Campaign
from annotation.questions import Question
from annotation.stats.scores import SSA_PARTS
from annotation.stats.simulation import MEENA_SYSTEMS, System
from botrunner.errors import InputError

BEST_SCORE, WORST_SCORE, USUAL_GAP = 80, 30, 10
# Meena base is 9 points more sensible, and 9 less specific, than its SSA.
HALF_SPREAD = 9


def scores_ssa(questions: Sequence[Question]) -> bool:
    return set(SSA_PARTS) <= {question.name for question in questions if question.type == "binary"}


def generic_bots(campaign: Campaign) -> list[str]:
    return list(campaign.bots.filter(stored_settings__backend="generic").values_list("name", flat=True))


def assume_systems(
    campaign: Campaign, scores: Mapping[str, float], generic: Collection[str]
) -> dict[str, System]:
    """Bots without a score are evenly spaced, the first being the best. GenericBot's score is known."""
    names = list(campaign.bots.values_list("name", flat=True))
    if unknown := scores.keys() - names:
        raise InputError(f"--score: no bot is called {min(unknown)}. There are: {', '.join(names)}.")
    spaced = [name for name in names if name not in generic]
    gap = min(USUAL_GAP, (BEST_SCORE - WORST_SCORE) / max(1, len(spaced) - 1))
    scores = {name: BEST_SCORE - gap * place for place, name in enumerate(spaced)} | dict(scores)
    is_ssa = scores_ssa(campaign.rules.questions)
    return {
        name: _system(scores[name], is_ssa) if name in scores else MEENA_SYSTEMS["GenericBot"]
        for name in names
    }


def _system(score: float, is_ssa: bool) -> System:
    half = min(HALF_SPREAD, score / 2, (100 - score) / 2)
    return System(score + half, score - half) if is_ssa else System(score, score - 2 * half)
