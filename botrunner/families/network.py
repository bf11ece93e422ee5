"""What the dialogue networks have in common: they read a context, then write a reply."""

from abc import ABC, abstractmethod
from typing import Any, NamedTuple, Self

import torch
import torch.nn.functional as F
from pydantic import BaseModel, ConfigDict, PositiveInt
from torch import Tensor, nn

from botrunner.families.vocabulary import PAD, START

Tensors = dict[str, Tensor]
"""Each has one row per conversation, on its first axis."""

# A CPU scores the vocabulary faster in slices that stay in its cache.
CPU_TOKENS_AT_ONCE = 256


class Config(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)

    vocabulary: PositiveInt
    context_turns: PositiveInt
    context_tokens: PositiveInt
    reply_tokens: PositiveInt  # without the end token

    def resized(self, **changes: Any) -> Self:
        return self.model_copy(update=changes)


class Context(NamedTuple):
    values: Tensor  # (rows, length) tokens, or (rows, length, width) from a frozen encoder
    mask: Tensor  # (rows, length), false at the padding on the right


class Network(nn.Module, ABC):
    """`write` serves both training, which hands it whole replies, and decoding, which hands it one token."""

    @abstractmethod
    def read(self, context: Context) -> tuple[Tensors, Tensors]:
        """Return the memory of the context, which never changes, and the writer's first state."""

    @abstractmethod
    def write(self, memory: Tensors, state: Tensors, tokens: Tensor) -> tuple[Tensor, Tensors]:
        """Take in (rows, steps) more tokens. Return (rows, steps, width) features and the next state."""

    @abstractmethod
    def predict(self, features: Tensor) -> Tensor:
        """Turn (tokens, width) features into scores for each next token."""

    def features(self, context: Context, replies: Tensor) -> Tensor:
        """Return the (tokens, width) features from which each unpadded token of the replies is predicted."""
        features, _ = self.write(*self.read(context), shift_right(replies))
        return features[replies != PAD]

    def forward(self, context: Context, replies: Tensor) -> Tensor:
        """Return the (rows, steps) loss of each token of the replies, in nats; zero at padding."""
        features, targets = self.features(context, replies), replies[replies != PAD]
        size = CPU_TOKENS_AT_ONCE if features.is_cpu else len(features)
        slices = zip(features.split(size), targets.split(size), strict=True)
        losses = torch.cat([F.cross_entropy(self.predict(x), y, reduction="none") for x, y in slices])
        return losses.new_zeros(replies.shape).masked_scatter(replies != PAD, losses)


def shift_right(replies: Tensor) -> Tensor:
    return F.pad(replies[:, :-1], (1, 0), value=START)


def last_of(outputs: Tensor, mask: Tensor) -> Tensor:
    """From (rows, length, width) outputs, return each row's last one before the padding."""
    return outputs[torch.arange(len(outputs), device=outputs.device), mask.sum(1) - 1]


def continue_lstm(lstm: nn.LSTM, inputs: Tensor, state: Tensors) -> tuple[Tensor, Tensors]:
    """Run a one-layer LSTM on from `state`, or from zero if that is empty."""
    start = (state["hidden"][None], state["cell"][None]) if state else None
    outputs, (hidden, cell) = lstm(inputs, start)
    return outputs, {"hidden": hidden[0], "cell": cell[0]}
