"""The frozen encoder that reads questions for the reflection bot."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import torch
from tokenizers import Tokenizer
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence
from transformers import RobertaConfig, RobertaModel
from transformers.utils import cached_file, logging

from botrunner.decoding import hub
from botrunner.decoding.model import Tokens
from botrunner.errors import InputError
from botrunner.families.network import Context
from botrunner.families.vocabulary import END, MARKERS, PAD, START, subword_tokenizer
from botrunner.training.batching import chunks, pad
from botrunner.training.checkpoint import TOKENIZER

QUESTIONS_AT_ONCE = 8


class FrozenEncoder:
    def __init__(self, network: Any, tokenizer: Tokenizer) -> None:
        self.network, self.tokenizer = network.eval().requires_grad_(False), tokenizer
        self.remembered: dict[Tokens, Tensor] = {}
        tokenizer.encode_special_tokens = True  # "</s>" in a message stays text
        tokenizer.no_padding()
        tokenizer.no_truncation()

    @classmethod
    def pretrained(cls, name: str) -> "FrozenEncoder":
        with hub.explained(name):
            tokenizer = Tokenizer.from_file(str(cached_file(name, TOKENIZER)))
        if tuple(map(tokenizer.id_to_token, range(len(MARKERS)))) != MARKERS:
            raise InputError(f"{name} does not have RoBERTa's vocabulary. Give FacebookAI/roberta-base.")
        return cls(load_roberta(name), tokenizer)

    @classmethod
    def untrained(cls, texts: Iterable[str], width: int, length: int) -> "FrozenEncoder":
        """A one-layer RoBERTa with random weights, which lets tests run without a download."""
        tokenizer = subword_tokenizer(texts, 512)
        sizes: dict[str, Any] = {"hidden_size": width, "intermediate_size": width, "initializer_range": 0.2}
        sizes |= {"num_hidden_layers": 1, "num_attention_heads": 1, "max_position_embeddings": length + 2}
        config = RobertaConfig(vocab_size=tokenizer.get_vocab_size(), **sizes)
        return cls(RobertaModel(config, add_pooling_layer=False), tokenizer)

    def save(self, folder: Path) -> None:
        with without_chatter():
            self.network.save_pretrained(folder)
        self.tokenizer.save(str(folder / TOKENIZER), pretty=False)

    def encode(self, text: str, limit: int) -> Tokens:
        # RoBERTa numbers its positions from two.
        limit = min(limit, self.network.config.max_position_embeddings - 2)
        return (START, *self.tokenizer.encode(text, add_special_tokens=False).ids[: limit - 2], END)

    def remember(self, questions: Iterable[Tokens]) -> None:
        """Encode each question now, once, in place of once per answer and epoch."""
        for batch in chunks(sorted(set(questions) - self.remembered.keys(), key=len), QUESTIONS_AT_ONCE):
            outputs = self.compute(batch).values.cpu()
            for question, output in zip(batch, outputs, strict=True):
                self.remembered[question] = output[: len(question)].clone()

    def __call__(self, questions: Sequence[Tokens]) -> Context:
        if not all(tuple(question) in self.remembered for question in questions):
            return self.compute(questions)
        outputs = pad_sequence([self.remembered[question] for question in questions], batch_first=True)
        return Context(outputs.to(self.network.device), (pad(questions, PAD) != PAD).to(self.network.device))

    @torch.no_grad()
    def compute(self, questions: Sequence[Tokens]) -> Context:
        tokens = pad(questions, PAD).to(self.network.device)
        return Context(self.network(tokens, attention_mask=tokens != PAD).last_hidden_state, tokens != PAD)

    def embed_vocabulary(self, tokenizer: Tokenizer) -> Tensor:
        """Return a word embedding for another vocabulary: the mean of ours over each entry's pieces."""
        own = self.network.get_input_embeddings().weight
        if tokenizer is self.tokenizer:
            return own[: tokenizer.get_vocab_size()]
        vocabulary = tokenizer.get_vocab()
        texts = [entry.replace("▁", " ") for entry in sorted(vocabulary, key=vocabulary.__getitem__)]
        pieces = self.tokenizer.encode_batch(texts, add_special_tokens=False)
        return torch.stack([own[encoding.ids].mean(0) for encoding in pieces])


def load_roberta(name: str) -> Any:
    if (kind := hub.load_config(name).model_type) != "roberta":
        raise InputError(f"{name} is a {kind} model. Give a RoBERTa, such as FacebookAI/roberta-base.")
    with without_chatter():
        return hub.from_pretrained(RobertaModel, name, add_pooling_layer=False).float()


@contextmanager
def without_chatter() -> Iterator[None]:
    """The library draws its own progress bars, and warns that RoBERTa's language-model head goes unused."""
    verbosity = logging.get_verbosity()
    logging.disable_progress_bar()
    logging.set_verbosity_error()
    try:
        yield
    finally:
        logging.set_verbosity(verbosity)
