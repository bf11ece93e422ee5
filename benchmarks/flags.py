"""How many careless and honest simulated raters the flags pick out.

Each rater labels 100 items at an ordinary speed, a tenth of them gold. A fifth of the raters are careless:
half of those answer at random, and half always say yes. Honest raters agree as Meena's did, differ in
strictness, and miss gold too, some more often than others.
"""

import numpy as np
import pandas as pd

from annotation.questions import BUILT_IN
from annotation.stats.flags import find_flags
from annotation.stats.simulation import MEENA_SYSTEMS, Crowd

QUESTIONS = (BUILT_IN["sensible"], BUILT_IN["specific"])
KINDS = {"honest": 0.8, "random": 0.1, "always yes": 0.1}
ITEMS, GOLD = 90, 10
# The built-in gold items' answers (senseless, vague, specific) and how often a random rater gives each.
GOLD_MIX = GUESSED = np.array([0.5, 0.25, 0.25])
SKILL_CONCENTRATION = 20


def simulate(
    raters: int, gold_accuracy: float, rng: np.random.Generator, per_item: int = 5
) -> tuple[pd.DataFrame, pd.DataFrame, np.ndarray]:
    """Return the answers, the checks, and each rater's kind."""
    kinds = np.repeat(list(KINDS), [round(raters * share) for share in KINDS.values()])
    crowd = Crowd()
    strictness, _ = crowd.draw(raters, rng)
    blocks = []
    for round_ in range(ITEMS):  # in each, every rater labels one item, with new company
        who = rng.permutation(raters).reshape(-1, per_item)
        system = list(MEENA_SYSTEMS.values())[round_ % len(MEENA_SYSTEMS)]
        quality = rng.standard_normal((len(QUESTIONS), len(who)))
        traits = (strictness[who], kinds[who] == "random")
        places = crowd.answer(QUESTIONS, crowd.levels(system), quality, traits, rng)
        units = np.repeat(round_ * raters + np.arange(len(who)), per_item)
        for question, place in zip(QUESTIONS, np.where(kinds[who] == "always yes", 0, places), strict=True):
            columns = {
                "rater": who.ravel(),
                "unit": units,
                "question": question.name,
                "answer": place.ravel(),
            }
            blocks.append(pd.DataFrame(columns))
    answers = pd.concat(blocks, ignore_index=True)
    pace = rng.lognormal(np.log(10), 0.35, raters)
    answers["seconds"] = pace[answers["rater"]] * rng.lognormal(0, 0.5, len(answers))
    return answers.assign(verdict=answers["answer"]), _simulate_gold(kinds, gold_accuracy, rng), kinds


def _simulate_gold(kinds: np.ndarray, accuracy: float, rng: np.random.Generator) -> pd.DataFrame:
    rater = np.repeat(np.arange(len(kinds)), GOLD)
    truth = rng.choice(len(GOLD_MIX), len(rater), p=GOLD_MIX)
    skill = rng.beta(accuracy * SKILL_CONCENTRATION, (1 - accuracy) * SKILL_CONCENTRATION, len(kinds))
    chance = np.select([kinds[rater] == kind for kind in KINDS], [skill[rater], GUESSED[truth], truth == 2])
    return pd.DataFrame({"rater": rater, "kind": "gold", "passed": rng.random(len(rater)) < chance})


def measure(answers: pd.DataFrame, checks: pd.DataFrame, kinds: np.ndarray) -> dict[str, float]:
    """Return the share of each kind of rater that is flagged."""
    flagged = np.isin(np.arange(len(kinds)), list(find_flags(answers, checks, {}, 0)))
    return {kind: flagged[kinds == kind].mean() for kind in KINDS} | {
        "careless": flagged[kinds != "honest"].mean()
    }


def main() -> None:
    print("Simulated raters flagged, over 50 campaigns of 100 raters each")
    for per_item, accuracy in ((5, 0.9), (5, 0.8), (5, 0.7), (2, 0.8), (1, 0.8)):
        runs = [
            measure(*simulate(100, accuracy, np.random.default_rng(seed), per_item)) for seed in range(50)
        ]
        rates = ", ".join(f"{kind} {share:.1%}" for kind, share in pd.DataFrame(runs).mean().items())
        print(f"{per_item} raters an item, honest raters get {accuracy:.0%} of gold: {rates}")


if __name__ == "__main__":
    main()
