"""Labels that weigh each rater by their inferred reliability (Dawid and Skene, 1979)."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from annotation.stats.intervals import Codes, Floats

STEPS = 100
SMOOTHING = 3.0
_TOLERANCE = 1e-6
_TINY = 1e-10


@dataclass(frozen=True)
class DawidSkene:
    """Each unit's chance of being in each class, and each rater's accuracy averaged over the classes."""

    posterior: Floats
    skill: Floats


def dawid_skene(
    unit: Codes,
    rater: Codes,
    answer: Codes,
    classes: int,
    group: Codes | None = None,
    steps: int = STEPS,
    smoothing: float = SMOOTHING,
) -> DawidSkene:
    """Fit a confusion matrix per rater by expectation-maximisation, starting from the vote shares.

    Units, raters and each unit's `group` are numbered from 0, without gaps. Each group has its own prior.
    Each rater starts with `smoothing` right answers in each class, and a third as many wrong. Without them,
    raters who saw only good replies fit as well if they are taken to call every bad reply good.
    """
    group = np.zeros(unit.max() + 1, dtype=np.int64) if group is None else group
    imagined = smoothing * np.where(np.eye(classes), 1, 1 / 3 / max(1, classes - 1))
    shape = unit.max() + 1, (rater.max() + 1) * classes
    said = sparse.csr_array((np.ones(len(unit)), (unit, rater * classes + answer)), shape=shape)
    heard = said.T.tocsr()
    # Classes come first, since numpy reduces quickly over the first axis only.
    posterior = np.stack([np.bincount(unit, answer == each) for each in range(classes)]) / np.bincount(unit)
    for _ in range(steps):
        confusion = (heard @ posterior.T).reshape(-1, classes, classes) + imagined  # rater, said, true
        confusion = confusion.clip(min=_TINY)
        confusion /= confusion.sum(axis=1, keepdims=True)
        prior = (np.stack([np.bincount(group, each) for each in posterior]) + smoothing).clip(min=_TINY)
        evidence = (
            np.ascontiguousarray((said @ np.log(confusion).reshape(-1, classes)).T) + np.log(prior)[:, group]
        )
        previous, posterior = posterior, np.exp(evidence - evidence.max(axis=0))
        posterior /= posterior.sum(axis=0)
        if np.abs(posterior - previous).max() < _TOLERANCE:
            break
    counts = (heard @ posterior.T).reshape(-1, classes, classes)
    met = counts.sum(axis=1)
    recall = np.einsum("rcc->rc", counts) / met.clip(min=_TINY)
    # A class that a rater has hardly met says little about them.
    return DawidSkene(posterior.T, np.average(recall, weights=met.clip(_TINY, 1), axis=1))
