"""Perplexity on held-out pairs, with the two baselines that give it meaning."""

import math
import random
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple, TypeVar

import torch

from botrunner.corpora.threads import Pair
from botrunner.decoding.bot import Likelihood
from botrunner.decoding.model import Tokens
from botrunner.families.model import TrainedModel
from botrunner.families.vocabulary import END, UNKNOWN
from botrunner.training.batching import chunks

T = TypeVar("T")

ROWS_AT_ONCE = 64
NATS_PER_SPELT_BYTE = math.log(256)


class Example(NamedTuple):
    context: Tokens
    reply: Tokens  # with its end token, unless it was cut short

    def shape(self) -> tuple[int, int]:
        """Sorts by the reply's length, to within a fifth or so, and then by the context's."""
        return round(5 * math.log(len(self.reply))), len(self.context)


def encode_pairs(model: TrainedModel, pairs: Sequence[Pair], longest: int | None = None) -> list[Example]:
    return [
        Example(model.encode_context(context), (*model.encode_reply(reply), END)[:longest])
        for context, reply in pairs
    ]


def spread(things: Sequence[T], count: int) -> list[T]:
    """Return at most `count` things, evenly spaced."""
    count = min(count, len(things))
    return [things[place * len(things) // count] for place in range(count)]


@torch.no_grad()
def score_examples(model: TrainedModel, examples: Sequence[Example]) -> list[float]:
    order = sorted(range(len(examples)), key=lambda place: examples[place].shape())
    scores: dict[int, float] = {}
    for places in chunks(order, ROWS_AT_ONCE):
        contexts, replies = zip(*(examples[place] for place in places), strict=True)
        scores.update(zip(places, model.score(contexts, replies), strict=True))
    return [scores[place] for place in range(len(examples))]


def mean_loss(model: TrainedModel, examples: Sequence[Example]) -> float:
    return -sum(score_examples(model, examples)) / sum(len(example.reply) for example in examples)


def shuffle_contexts(examples: Sequence[Example]) -> list[Example]:
    """Give each reply another's context. A model that reads its context then does worse."""
    ring = random.Random(0).sample(examples, len(examples))
    return [Example(ring[place - 1].context, example.reply) for place, example in enumerate(ring)]


def unigram_loss(training: Sequence[Example], held_out: Sequence[Example], vocabulary: int) -> float:
    """The loss of a model that knows only how often each token occurs in replies, with add-one smoothing."""
    counts = Counter(token for example in training for token in example.reply)
    total = counts.total() + vocabulary
    losses = [math.log(total / (counts[token] + 1)) for example in held_out for token in example.reply]
    return sum(losses) / len(losses)


def measure_likelihoods(model: TrainedModel, pairs: Sequence[Pair]) -> list[Likelihood]:
    examples = encode_pairs(model, pairs)
    return [
        Likelihood(score, len(example.reply), len(model.written(pair.reply).encode()) + 1)
        for pair, example, score in zip(pairs, examples, score_examples(model, examples), strict=True)
    ]


def spelling_loss(model: TrainedModel, replies: Sequence[str]) -> float:
    """What it costs to spell out the words that a model knows only as unknown, at eight bits a byte."""
    total = 0
    for text in map(model.normalise, replies):
        encoding = model.tokenizer.encode(text, add_special_tokens=False)
        spans = (span for token, span in zip(encoding.ids, encoding.offsets, strict=True) if token == UNKNOWN)
        total += sum(len(text[start:end].encode()) + 1 for start, end in spans)
    return total * NATS_PER_SPELT_BYTE
