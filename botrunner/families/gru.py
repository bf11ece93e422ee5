"""A bidirectional GRU with Bahdanau attention, after Moeinh77/Chatbot-with-TensorFlow-and-Keras.

Departures: the decoder carries its states from step to step, where the original restarts them; padding is
masked; and there is a token for unknown words.
"""

import re
from argparse import ArgumentParser, Namespace
from collections.abc import Sequence
from typing import Any

import torch
from pydantic import Field, PositiveInt
from torch import Tensor, nn

from botrunner.corpora.threads import Pair, Thread, split_pairs
from botrunner.families.dialogue import DialogueFamily, Preset
from botrunner.families.embeddings import add_glove_argument, starting_vectors
from botrunner.families.model import TrainedModel
from botrunner.families.network import Config, Context, Network, Tensors, last_of
from botrunner.families.vocabulary import MARKERS, UNKNOWN, count_words, expand_contractions, word_tokenizer
from botrunner.training.recipe import Recipe, adam, warm_up_and_decay


class GruConfig(Config):
    embedding: PositiveInt
    frozen_embedding: bool
    width: PositiveInt  # of the decoder; each direction of the encoder has half
    embedding_dropout: float = Field(ge=0, lt=1)
    dropout: float = Field(ge=0, lt=1)


class AttentiveGru(Network):
    def __init__(self, config: GruConfig) -> None:
        super().__init__()
        width = config.width
        self.embedding = nn.Embedding(config.vocabulary, config.embedding)
        self.embedding.requires_grad_(not config.frozen_embedding)
        self.embedding_drop = nn.Dropout(config.embedding_dropout)
        self.forwards = nn.GRU(config.embedding, width // 2, batch_first=True)
        self.backwards = nn.GRU(config.embedding, width // 2, batch_first=True)
        self.query = nn.Linear(width, width)
        self.key = nn.Linear(width, width)
        self.relevance = nn.Linear(width, 1, bias=False)
        self.lower = nn.GRUCell(width + config.embedding, width)
        self.drop = nn.Dropout(config.dropout)
        self.upper = nn.GRUCell(width, width)
        self.output = nn.Linear(width, config.vocabulary)

    def read(self, context: Context) -> tuple[Tensors, Tensors]:
        words = self.embedding_drop(self.embedding(context.values))
        # Reversing each row within its own length keeps the padding last, without packed sequences.
        ahead, _ = self.forwards(words)
        behind, _ = self.backwards(reverse(words, context.mask))
        encoded = torch.cat([ahead, reverse(behind, context.mask)], -1)  # (rows, length, width)
        final = last_of(torch.cat([ahead, behind], -1), context.mask)
        keys = self.key(encoded)
        memory = {"encoded": encoded.to(keys.dtype), "keys": keys, "mask": context.mask}
        return memory, {"lower": final, "upper": final}

    def attend(self, memory: Tensors, query: Tensor) -> Tensor:
        """Return the (rows, length) weights on the context's tokens."""
        scores = self.relevance(torch.tanh(self.query(query)[:, None] + memory["keys"]))[:, :, 0]
        return scores.masked_fill(~memory["mask"], -torch.inf).softmax(-1)

    def write(self, memory: Tensors, state: Tensors, tokens: Tensor) -> tuple[Tensor, Tensors]:
        lower, upper, outputs = state["lower"], state["upper"], []
        for word in self.embedding(tokens).unbind(1):
            attended = (self.attend(memory, upper)[:, :, None] * memory["encoded"]).sum(1)
            lower = self.lower(torch.cat([attended, word], -1), lower)
            upper = self.upper(self.drop(lower), upper)
            outputs.append(upper)
        return torch.stack(outputs, 1), {"lower": lower, "upper": upper}

    def predict(self, features: Tensor) -> Tensor:
        return self.output(features)


def reverse(rows: Tensor, mask: Tensor) -> Tensor:
    places = (mask.sum(1, keepdim=True) - 1 - torch.arange(mask.shape[1], device=mask.device)).clamp(min=0)
    return rows.gather(1, places[:, :, None].expand_as(rows))


class GruModel(TrainedModel):
    family = "gru"
    config_class = GruConfig
    network_class = AttentiveGru

    @staticmethod
    def normalise(text: str) -> str:
        """Return lower-case words of letters alone."""
        words = re.findall(r"\w+", expand_contractions(text).replace("'", ""))
        return " ".join(filter(str.isalpha, words))


PAPER = GruConfig(
    vocabulary=1_000_000,  # no limit but the words' frequency
    context_turns=1,
    context_tokens=18,
    reply_tokens=16,
    embedding=50,
    frozen_embedding=True,
    width=512,
    embedding_dropout=0.2,
    dropout=0.4,
)
SMALL = PAPER.resized(vocabulary=6000, width=256, embedding_dropout=0.1, dropout=0.2)
TINY = SMALL.resized(vocabulary=400, embedding=16, width=32)
FEWEST_OCCURRENCES = {"paper": 4, "small": 4, "tiny": 1}


class Gru(DialogueFamily):
    model_class = GruModel
    building_options = ("glove",)
    presets = {
        "paper": Preset(PAPER, Recipe(120, 32, 5e-4, clip=None)),
        "small": Preset(SMALL, Recipe(10, 128, 4e-3, adam(0.1), warm_up_and_decay(0.02, 0.2))),
        "tiny": Preset(TINY, Recipe(6, 16, 1e-2)),
    }

    def add_arguments(self, parser: ArgumentParser) -> None:
        add_glove_argument(parser)

    def build(self, texts: Sequence[str], preset: str, options: Namespace) -> GruModel:
        config = self.presets[preset].config
        short = (text for text in map(GruModel.normalise, texts) if text.count(" ") < config.reply_tokens)
        words = [
            word
            for word, count in count_words(short).most_common()
            if count >= FEWEST_OCCURRENCES[preset] and (len(word) > 1 or word in "ai")
        ]
        tokenizer = word_tokenizer(words[: config.vocabulary - len(MARKERS)])
        # A frozen embedding must tell all words apart, so those that GloVe lacks get random vectors.
        vectors = starting_vectors(options.glove, tokenizer, config.embedding, missing_at_zero=False)
        size, width = vectors.shape
        config = config.resized(vocabulary=size, embedding=width, frozen_embedding=bool(options.glove))
        model = GruModel(config, tokenizer)
        model.network.embedding.load_state_dict({"weight": vectors})
        return model

    def select(
        self, model: GruModel, threads: Sequence[Thread], options: Namespace
    ) -> tuple[list[Pair], list[Pair], dict[str, Any]]:
        def fits(text: str) -> bool:
            tokens = model.tokenise(text)
            return 0 < len(tokens) <= model.config.reply_tokens and UNKNOWN not in tokens

        splits = split_pairs(threads, model.config.context_turns)
        training, held_out = ([p for p in pairs if fits(p.reply) and fits(p.context[-1])] for pairs in splits)
        return training, held_out, {"dropped_pairs": sum(map(len, splits)) - len(training) - len(held_out)}


FAMILY = Gru()
