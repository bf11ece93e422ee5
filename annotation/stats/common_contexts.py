"""The contexts on which bots are scored where some lack replies. A bot tends to fail on the hard ones."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import pandas as pd

from annotation.stats.comparisons import paired_contexts
from annotation.stats.intervals import Codes

_NEARLY_ALL = 0.95


@dataclass(frozen=True)
class Scope:
    """The contexts of a bot's score. One that lacks most of them is placed by its lead over an `anchor`."""

    contexts: Codes
    anchor: str | None = None


def find_scopes(votes: pd.DataFrame) -> dict[str, Scope]:
    """Return a scope for each bot that cannot simply be scored on its own contexts."""
    context, bots = votes["context"].to_numpy(), votes.groupby("bot").indices
    answered = {str(bot): np.unique(context[rows]) for bot, rows in bots.items()}
    if votes["looks"].notna().any():
        answered = _excuse_later_looks(answered, votes)
    left = sorted(answered, key=lambda bot: (-len(answered[bot]), bot))
    scopes: dict[str, Scope] = {}
    while left:
        fullest = answered[left[0]]
        alike = [left[0], *(bot for bot in left[1:] if paired_contexts(fullest, answered[bot]) is not None)]
        scopes |= _share({bot: answered[bot] for bot in alike})
        left = [bot for bot in left if bot not in alike]
    return scopes


def _share(answered: Mapping[str, Codes]) -> dict[str, Scope]:
    """Narrow the first bot's contexts to those that the others have, but to no fewer than half."""
    anchor, *others = answered
    common, far_behind = answered[anchor], []
    for bot in others:
        narrowed = np.intersect1d(common, answered[bot], assume_unique=True)
        if 2 * len(narrowed) >= len(answered[anchor]):
            common = narrowed
        else:
            far_behind.append(bot)
    is_narrowed = len(common) < len(answered[anchor])
    return {bot: Scope(common) for bot in answered if is_narrowed} | {
        bot: Scope(common, anchor) for bot in far_behind
    }


def _excuse_later_looks(answered: Mapping[str, Codes], votes: pd.DataFrame) -> dict[str, Codes]:
    """Contexts come in random order, so those that a bot stopped short of are like those that it had.

    That does not hold for a bot that lacks replies within its own looks.
    """
    look = votes.groupby("context")["look"].min()
    excused = dict(answered)
    for bot, reached in votes.groupby("bot")["look"].max().items():
        due, own = (look <= reached).to_numpy(), answered[str(bot)]
        if np.isin(look.index[due], own).sum() >= _NEARLY_ALL * due.sum():
            excused[str(bot)] = np.union1d(own, look.index[~due])
    return excused
