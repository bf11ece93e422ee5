"""The generator and the token-level discriminator of Ludwig (2017).

Departures: padding and unknown words have their own tokens, and padding never passes through an LSTM. The
original reruns the answer's LSTM for each prefix; one pass gives the same states for all of them.
"""

import torch
from pydantic import Field, PositiveInt
from torch import Tensor, nn

from botrunner.families.network import Config, Context, Network, Tensors, continue_lstm, last_of, shift_right
from botrunner.families.vocabulary import PAD


class ParallelConfig(Config):
    embedding: PositiveInt
    width: PositiveInt
    hidden: PositiveInt
    dropout: float = Field(ge=0, lt=1)
    adversarial: bool = False  # whether the checkpoint also has a teacher-forced generator and discriminator


def lecun_lstm(config: ParallelConfig) -> nn.LSTM:
    """An LSTM that starts as Keras's does with `lecun_uniform`: orthogonal recurrence, forget gates open."""
    lstm = nn.LSTM(config.embedding, config.width, batch_first=True)
    weights = dict(lstm.named_parameters())
    nn.init.kaiming_uniform_(weights["weight_ih_l0"], nonlinearity="linear")
    nn.init.orthogonal_(weights["weight_hh_l0"])
    nn.init.zeros_(weights["bias_hh_l0"])
    nn.init.zeros_(weights["bias_ih_l0"])
    nn.init.ones_(weights["bias_ih_l0"][config.width : 2 * config.width])
    return lstm


class ParallelReader(nn.Module):
    """One LSTM reads the context and another the answer so far. Neither starts the other."""

    def __init__(self, config: ParallelConfig) -> None:
        super().__init__()
        self.embedding = nn.Embedding(config.vocabulary, config.embedding)
        self.context = lecun_lstm(config)
        self.answer = lecun_lstm(config)

    def read(self, context: Context) -> Tensors:
        outputs, _ = self.context(self.embedding(context.values))
        return {"thought": last_of(outputs, context.mask)}

    def write(self, memory: Tensors, state: Tensors, tokens: Tensor) -> tuple[Tensor, Tensors]:
        prefixes, state = continue_lstm(self.answer, self.embedding(tokens), state)
        return torch.cat([memory["thought"][:, None].expand_as(prefixes), prefixes], -1), state


class Generator(Network):
    def __init__(self, config: ParallelConfig) -> None:
        super().__init__()
        self.reader = ParallelReader(config)
        self.output = nn.Sequential(
            nn.Dropout(config.dropout),
            nn.Linear(2 * config.width, config.hidden),
            nn.ReLU(),
            nn.Dropout(config.dropout),
            nn.Linear(config.hidden, config.vocabulary),
        )

    def read(self, context: Context) -> tuple[Tensors, Tensors]:
        return self.reader.read(context), {}

    def write(self, memory: Tensors, state: Tensors, tokens: Tensor) -> tuple[Tensor, Tensors]:
        return self.reader.write(memory, state, tokens)

    def predict(self, features: Tensor) -> Tensor:
        return self.output(features)


class Discriminator(nn.Module):
    """One unit over [context; answer so far; current token]: the log-odds that a person wrote the token."""

    def __init__(self, config: ParallelConfig) -> None:
        super().__init__()
        self.reader = ParallelReader(config)
        self.reader.embedding.requires_grad_(False)
        self.sizes = [2 * config.width, config.vocabulary]
        self.unit = nn.Linear(sum(self.sizes), 1)

    def forward(self, context: Context, replies: Tensor, distributions: Tensor | None = None) -> Tensor:
        """Judge each unpadded token, or in its place a generator's (tokens, vocabulary) distribution."""
        states, _ = self.reader.write(self.reader.read(context), {}, shift_right(replies))
        state_weights, token_weights = self.unit.weight[0].split(self.sizes)
        tokens = replies[replies != PAD]
        # Indexing is the product with a one-hot vector, without building the vector.
        current = token_weights[tokens] if distributions is None else distributions @ token_weights
        return states[replies != PAD] @ state_weights + current + self.unit.bias
