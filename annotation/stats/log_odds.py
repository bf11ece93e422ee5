"""Scores as log-odds of their place on the scale, where strictness and hard contexts move all bots alike."""

from dataclasses import dataclass, replace
from typing import Self

import pandas as pd
from scipy.special import expit, logit

from annotation.stats.intervals import Statistic
from annotation.stats.scores import sample_of


@dataclass(frozen=True)
class LogOdds:
    """Each part of SSA has its own. Half a context at either end keeps a perfect score finite."""

    parts: tuple[Statistic, ...]
    contexts: int
    ends: tuple[float, float]

    @classmethod
    def of(cls, votes: pd.DataFrame, ends: tuple[float, float]) -> Self:
        contexts, width, parts = votes["context"].nunique(), ends[1] - ends[0], []
        for own in (own for _, own in votes.groupby("part")) if "part" in votes else [votes]:
            mean = Statistic.of(sample_of(own))
            place = min(max((mean.value - ends[0]) / width, 0.0), 1.0)
            share = (contexts * place + 0.5) / (contexts + 1)
            slope = contexts / (contexts + 1) / width / (share * (1 - share))
            parts.append(mean.mapped(float(logit(share)), slope))
        return cls(tuple(parts), contexts, ends)

    def __add__(self, other: Self) -> Self:
        return replace(self, parts=tuple(a + b for a, b in zip(self.parts, other.parts, strict=True)))

    def __mul__(self, factor: float) -> Self:
        return replace(self, parts=tuple(part * factor for part in self.parts))

    def __sub__(self, other: Self) -> Self:
        return self + other * -1

    def score(self) -> Statistic:
        """Return to the scale."""
        width, stretch, total = self.ends[1] - self.ends[0], 1 + 1 / self.contexts, Statistic()
        for part in self.parts:
            share = float(expit(part.value))
            place = min(max(0.5 + (share - 0.5) * stretch, 0.0), 1.0)
            total += part.mapped(self.ends[0] + width * place, width * stretch * share * (1 - share))
        return total * (1 / len(self.parts))
