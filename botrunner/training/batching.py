"""Batches of examples of like length, so that little time goes on padding."""

import random
from collections.abc import Callable, Sequence
from typing import Any, TypeVar

import torch

T = TypeVar("T")

# Sorting within pools, and not the whole corpus, gives an example new neighbours in each epoch.
BATCHES_PER_POOL = 100


def chunks(things: Sequence[T], size: int) -> list[Sequence[T]]:
    return [things[start : start + size] for start in range(0, len(things), size)]


def bucket(examples: Sequence[T], length: Callable[[T], Any], size: int, seed: int) -> list[Sequence[T]]:
    """Return every example once, in shuffled batches whose members have similar lengths."""
    rng = random.Random(seed)
    pools = chunks(rng.sample(examples, len(examples)), size * BATCHES_PER_POOL)
    batches = [batch for pool in pools for batch in chunks(sorted(pool, key=length), size)]
    rng.shuffle(batches)
    return batches


def pad(rows: Sequence[Sequence[int]], value: int) -> torch.Tensor:
    """Stack rows of token ids, padded on the right."""
    width = max(map(len, rows))
    return torch.tensor([[*row, *[value] * (width - len(row))] for row in rows], dtype=torch.long)
