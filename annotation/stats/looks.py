"""When `stop: ranking` looks at the data. Plain Python, for use in a web request."""

from bisect import bisect_right
from collections.abc import Sequence

MINIMUM_RATERS = 10
MOST_LOOKS = 9
FIRST_LOOK = 50
_GROWTH = 1.4


def plan_looks(contexts: int) -> list[int]:
    """Return the number of contexts at each look; the last look has them all."""
    looks = [round(contexts / _GROWTH**step) for step in reversed(range(MOST_LOOKS))]
    return [size for size in looks if size >= min(FIRST_LOOK, contexts)]


def look_of(place: int, completed: int, looks: Sequence[int]) -> int | None:
    """Return a row's `look`: the first (from 1) that includes its context, if the bot has reached it.

    `place` is the context's in the random order, from 0. The bot has finished the first `completed` contexts.
    """
    index = bisect_right(looks, place)
    return index + 1 if looks[index] <= completed else None
