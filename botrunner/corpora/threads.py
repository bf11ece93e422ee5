"""The shape that every dialogue corpus is read into, and the way from there to training pairs."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

HELD_OUT_ONE_IN = 20
LONGEST_BLOCK = 100


class Message(NamedTuple):
    text: str
    parent: int | None = None  # the place, earlier in the thread, of the message that this one answers
    author: str = ""


class Pair(NamedTuple):
    context: tuple[str, ...]
    reply: str


@dataclass(frozen=True)
class Thread:
    """Messages that belong together: a dialogue, a reply tree or a block of neighbouring pairs.

    A thread is held out whole or not at all.
    """

    messages: tuple[Message, ...]
    held_out: bool = False


def dialogue(turns: Iterable[str]) -> Thread:
    """Return the thread in which each turn answers the one before."""
    return Thread(tuple(Message(text, place - 1 if place else None) for place, text in enumerate(turns)))


def block_size(count: int) -> int:
    """How many neighbours to keep together where a file does not say where its conversations end."""
    return max(1, min(LONGEST_BLOCK, count // HELD_OUT_ONE_IN))


def hold_out(threads: Iterable[Thread]) -> list[Thread]:
    """Drop repeated threads and mark every twentieth, from the last, so that the split never varies."""
    distinct = [thread for thread in dict.fromkeys(threads) if len(thread.messages) > 1]
    return [
        replace(thread, held_out=(len(distinct) - place) % HELD_OUT_ONE_IN == 1)
        for place, thread in enumerate(distinct)
    ]


def pairs_of(threads: Iterable[Thread], context_turns: int) -> list[Pair]:
    """Return each answering message with its nearest ancestors. A blank message cuts the context."""
    pairs = []
    for thread in threads:
        chains: list[tuple[str, ...]] = []
        for text, parent, _ in thread.messages:
            context = () if parent is None else chains[parent]
            chains.append((*context, text)[-context_turns:] if text else ())
            if text and context:
                pairs.append(Pair(context, text))
    return pairs


def split_pairs(threads: Sequence[Thread], context_turns: int) -> tuple[list[Pair], list[Pair]]:
    """Return the training pairs and the held-out ones, less exchanges that training also has."""
    training = pairs_of((thread for thread in threads if not thread.held_out), context_turns)
    held_out = pairs_of((thread for thread in threads if thread.held_out), context_turns)
    seen = {(context[-1], reply) for context, reply in training}
    return training, [pair for pair in held_out if (pair.context[-1], pair.reply) not in seen]
