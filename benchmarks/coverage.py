"""How often 95% intervals cover the truth, and how often equal bots are called different. All simulated."""

import argparse
import math

import numpy as np

from annotation.stats.comparisons import compare
from annotation.stats.intervals import ERROR_RATE, Estimate, Sample
from annotation.stats.simulation import MEENA_SYSTEMS, Crowd, System
from annotation.stats.trials import Design, Trial

STATIC = {"items_per_rater": None}
CHAT = {"items_per_rater": None, "chat": True, "contexts": 100, "raters_per_item": 1}
CASES = {
    "Static, 10 raters": (Design(raters=10, **STATIC), System()),
    "Static, 100 raters": (Design(raters=100, **STATIC), System()),
    "Chat, 10 raters": (Design(raters=10, **CHAT), System()),
    "Chat, 100 raters": (Design(raters=100, **CHAT), System()),
    "Static, 10 raters, `stop: majority`": (Design(raters=10, stop="majority", **STATIC), System()),
    "Static, 10 raters, human-level bots": (Design(raters=10, **STATIC), MEENA_SYSTEMS["Human"]),
    "Static, 10 raters, a fifth careless": (Design(raters=10, crowd=Crowd(careless=0.2), **STATIC), System()),
    "Static, 30 raters, very uneven loads": (Design(raters=30, unevenness=1.2, **STATIC), System()),
    "Chat, 30 raters, very uneven loads": (Design(raters=30, unevenness=1.2, **CHAT), System()),
}


def textbook_interval(sample: Sample) -> tuple[float, float]:
    """Return the binomial interval, which takes replies as independent."""
    error = math.sqrt(sample.mean * (1 - sample.mean) / sample.weight.sum())
    return Estimate(sample.mean, error, math.inf).interval()


def measure(design: Design, system: System, runs: int, rng: np.random.Generator) -> np.ndarray:
    """Return the share of intervals that cover, the same for textbook ones, and the share of false claims."""
    truth = design.crowd.true_score(system, design.raters_per_item).ssa / 100
    outcomes = []
    for _ in range(runs):
        trial = Trial({"a": system, "b": system}, design, rng)
        a, b = trial.sample("a"), trial.sample("b")
        intervals = a.estimate().share_interval(len(a.contexts)), textbook_interval(a)
        is_called_different = compare("a", "b", a, b).estimate.p_value() < ERROR_RATE
        outcomes.append([*(low <= truth <= high for low, high in intervals), is_called_different])
    return np.mean(outcomes, axis=0)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=2_000)
    runs = parser.parse_args().runs
    print("| Design | Coverage | Coverage of the binomial interval | Equal bots called different |")
    print("|---|---|---|---|")
    for name, (design, system) in CASES.items():
        shares = measure(design, system, runs, np.random.default_rng(0))
        print(f"| {name} | {' | '.join(f'{share:.1%}' for share in shares)} |", flush=True)


if __name__ == "__main__":
    main()
