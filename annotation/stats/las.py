"""Leakage-adjusted simulatability (Hase et al., 2020): how much explanations help a simulator."""

import math
from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import NDArray

RESAMPLES = 10_000
FEW_ROWS = 100
GAINS = np.array([-1, 0, 1])


@dataclass(frozen=True)
class Part:
    """The rows that leak, or those that do not. `xe` and `x` count the predictions recovered."""

    rows: int
    xe: int
    x: int
    las: float
    low: float
    high: float


@dataclass(frozen=True)
class Simulatability:
    """In points, with 95% intervals. It is NaN where a part has no rows."""

    las: float
    low: float
    high: float
    leaking: Part
    non_leaking: Part


def measure_las(recovered: pd.DataFrame, rng: np.random.Generator) -> Simulatability:
    """Return the unweighted mean of the two parts' gains, with percentile bootstrap intervals.

    Takes a row per rationale, with booleans `xe`, `x` and `e`: whether the simulator recovered the model's
    prediction from both input and explanation, from the input, and from the explanation (a leak).
    """
    xe, x, leaks = (recovered[name].to_numpy(dtype=int) for name in ("xe", "x", "e"))
    counts = np.bincount(3 * leaks + xe - x + 1, minlength=6)
    # Rows are of only six kinds, so resampling them is one multinomial draw.
    resampled = rng.multinomial(len(xe), _chances(counts), RESAMPLES)
    gains, resampled_gains = mean_gains(counts), mean_gains(resampled)
    non_leaking, leaking = (
        Part(
            int((leaks == part).sum()),
            int(xe[leaks == part].sum()),
            int(x[leaks == part].sum()),
            float(gains[part]),
            *percentiles(resampled_gains[:, part]),
        )
        for part in (0, 1)
    )
    return Simulatability(
        float(gains.mean()), *percentiles(resampled_gains.mean(axis=1)), leaking, non_leaking
    )


def _chances(counts: NDArray[np.int64]) -> NDArray[np.float64]:
    """A small part may lack losses or gains by luck, so it is resampled with half a row more of each."""
    by_part = counts.reshape(2, 3)
    rows = by_part.sum(axis=1, keepdims=True)
    padded = (by_part + np.abs(GAINS) / 2) * rows / (rows + 1)
    return np.where(rows < FEW_ROWS, padded, by_part).ravel() / max(counts.sum(), 1)


def mean_gains(counts: NDArray[np.int64]) -> NDArray[np.float64]:
    by_part = counts.reshape(*counts.shape[:-1], 2, 3)
    rows = by_part.sum(axis=-1)
    return 100 * (by_part @ GAINS) / np.where(rows > 0, rows, np.nan)


def percentiles(values: NDArray[np.float64]) -> tuple[float, float]:
    """A resample in which a part is empty has no LAS, and is skipped."""
    defined = values[~np.isnan(values)]
    low, high = np.percentile(defined, [2.5, 97.5]) if len(defined) else (math.nan, math.nan)
    return float(low), float(high)
