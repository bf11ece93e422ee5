"""Batches that run any transformers model through the library's own forward pass and cache."""

import inspect
from collections.abc import Sequence
from typing import Any, Literal

import torch
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence
from transformers.modeling_outputs import BaseModelOutput

from botrunner.decoding.model import Batch, Tokens


def accepts(model: Any, argument: str) -> bool:
    return argument in inspect.signature(model.forward).parameters


def pad(
    prompts: Sequence[Tokens], side: Literal["left", "right"], device: torch.device
) -> tuple[Tensor, Tensor]:
    """The tokens and their attention mask."""
    padded = pad_sequence([torch.tensor(p) for p in prompts], True, -1, padding_side=side).to(device)
    return padded.clamp(min=0), (padded >= 0).long()


class CausalBatch(Batch):
    def __init__(self, model: Any, prompts: Sequence[Tokens]) -> None:
        self.model = model
        self.tokens, self.mask = pad(prompts, "left", model.device)
        self.cache: Any = None
        self.forward()

    def extend(self, parents: Tensor, tokens: Tensor) -> None:
        if self.cache is not None and parents.tolist() != list(range(len(self.tokens))):
            self.cache.reorder_cache(parents)
        self.tokens = torch.cat([self.tokens[parents], tokens[:, None]], 1)
        self.mask = torch.cat([self.mask[parents], torch.ones_like(tokens[:, None])], 1)
        self.forward()

    def forward(self) -> None:
        # A model that keeps no cache of the usual kind reads everything again.
        unread = slice(None) if self.cache is None else slice(-1, None)
        optional = {
            # Recurrent models misread a mask that covers the cache too; they are never padded.
            "attention_mask": self.mask if accepts(self.model, "position_ids") else None,
            "position_ids": (self.mask.cumsum(1) - 1).clamp(min=0)[:, unread],
            "logits_to_keep": 1,
            "cache": self.cache,
        }
        arguments = {name: value for name, value in optional.items() if accepts(self.model, name)}
        output = self.model(input_ids=self.tokens[:, unread], use_cache=True, **arguments)
        self.logits = output.logits[:, -1]
        self.cache = output.get("cache") if "cache" in arguments else None


class EncoderDecoderBatch(Batch):
    def __init__(self, model: Any, prompts: Sequence[Tokens]) -> None:
        self.model = model
        tokens, self.mask = pad(prompts, "right", model.device)
        self.encoded = model.get_encoder()(input_ids=tokens, attention_mask=self.mask).last_hidden_state
        self.cache: Any = None
        self.forward(torch.tensor([opening_tokens(model)] * len(prompts), device=model.device))

    def extend(self, parents: Tensor, tokens: Tensor) -> None:
        if parents.tolist() != list(range(len(self.mask))):
            self.cache.reorder_cache(parents)
            self.encoded, self.mask = self.encoded[parents], self.mask[parents]
        self.forward(tokens[:, None])

    def forward(self, tokens: Tensor) -> None:
        output = self.model(
            encoder_outputs=BaseModelOutput(last_hidden_state=self.encoded),
            attention_mask=self.mask,
            decoder_input_ids=tokens,
            cache=self.cache,
            use_cache=True,
        )
        self.logits, self.cache = output.logits[:, -1], output.cache


def opening_tokens(model: Any) -> list[int]:
    """What the decoder is given before its first choice."""
    config = model.generation_config
    start = config.bos_token_id if config.decoder_start_token_id is None else config.decoder_start_token_id
    return [token for token in (start, config.forced_bos_token_id) if token is not None]
