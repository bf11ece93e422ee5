"""The Evolved Transformer (So, Liang and Le, 2019), as Meena uses it (Adiwardana et al., 2020).

One embedding serves the encoder, the decoder and the softmax. Positions are sinusoidal.
"""

from typing import Any

import torch
import torch.nn.functional as F
from pydantic import Field, PositiveInt
from torch import Tensor, nn

from botrunner.families.network import Config, Context, Network, Tensors


class MeenaConfig(Config):
    width: PositiveInt
    heads: PositiveInt
    encoder_blocks: int = Field(ge=1, le=1000)
    decoder_blocks: int = Field(ge=1, le=1000)
    dropout: float = Field(ge=0, lt=1)


class Attention(nn.Module):
    def __init__(self, width: int, heads: int, dropout: float) -> None:
        super().__init__()
        self.heads, self.dropout = heads, dropout
        self.query = nn.Linear(width, width, bias=False)
        self.key_value = nn.Linear(width, 2 * width, bias=False)
        self.output = nn.Linear(width, width, bias=False)

    def forward(self, x: Tensor, keys_values: Tensor, mask: Tensor) -> Tensor:
        parts = [self.query(x), *keys_values.chunk(2, -1)]
        # On a CPU, the fused kernel's backward pass is several times slower in bfloat16.
        with torch.autocast("cpu", enabled=False):
            q, k, v = (
                (part.float() if x.is_cpu else part).unflatten(-1, (self.heads, -1)).transpose(1, 2)
                for part in parts
            )  # (rows, heads, length, width / heads)
            mixed = F.scaled_dot_product_attention(q, k, v, mask, self.dropout if self.training else 0.0)
        return self.output(mixed.transpose(1, 2).flatten(2))


class SeparableConvolution(nn.Module):
    """Filters each channel along time, then mixes the channels. The caller supplies the padding."""

    def __init__(self, kernel: int, inputs: int, outputs: int) -> None:
        super().__init__()
        self.depthwise = nn.Conv2d(inputs, inputs, (1, kernel), groups=inputs, bias=False)
        self.pointwise = nn.Linear(inputs, outputs)

    def forward(self, x: Tensor) -> Tensor:
        # As an image one pixel high, x is already laid out channels last, the fastest way on a CPU.
        with torch.autocast("cpu", enabled=False):
            filtered = self.depthwise(x.float().transpose(1, 2)[:, :, None])
        return self.pointwise(filtered[:, :, 0].transpose(1, 2))


def add_narrow(wide: Tensor, narrow: Tensor) -> Tensor:
    return wide + F.pad(narrow, (0, wide.shape[-1] - narrow.shape[-1]))


class EncoderBlock(nn.Module):
    def __init__(self, config: MeenaConfig) -> None:
        super().__init__()
        d = config.width
        self.norms = nn.ModuleList(nn.LayerNorm(d) for _ in range(4))
        self.drop = nn.Dropout(config.dropout)
        self.gate = nn.Linear(d, 2 * d)
        self.wide = nn.Linear(d, 4 * d)
        self.narrow = nn.Conv1d(d, d // 2, 3, padding=1)
        self.joint_norm = nn.LayerNorm(4 * d)
        self.joint = SeparableConvolution(9, 4 * d, d // 2)
        self.attention = Attention(d, config.heads, config.dropout)
        self.feed_forward = nn.Sequential(nn.Linear(d, 4 * d), nn.ReLU(), self.drop, nn.Linear(4 * d, d))

    def forward(self, x: Tensor, mask: Tensor) -> Tensor:
        unpadded = mask[:, :, None]
        x = x + self.drop(F.glu(self.gate(self.norms[0](x))))

        h = self.norms[1](x) * unpadded
        narrow = self.narrow(h.transpose(1, 2)).transpose(1, 2)
        h = self.joint_norm(add_narrow(self.drop(self.wide(h).relu()), self.drop(narrow.relu())))
        x = add_narrow(x, self.drop(self.joint(F.pad(h * unpadded, (0, 0, 4, 4)))))

        h = self.norms[2](x)
        x = x + self.drop(self.attention(h, self.attention.key_value(h), mask[:, None, None]))
        return x + self.drop(self.feed_forward(self.norms[3](x)))


class DecoderBlock(nn.Module):
    """Its state holds the keys and values so far, and the last inputs of each convolution."""

    def __init__(self, config: MeenaConfig, name: str) -> None:
        super().__init__()
        d, heads, dropout = config.width, config.heads, config.dropout
        self.name = name
        self.norms = nn.ModuleList(nn.LayerNorm(d) for _ in range(5))
        self.drop = nn.Dropout(dropout)
        self.self_attention: Any = nn.ModuleList(
            Attention(d, count, dropout) for count in (max(min(2 * heads, 16), heads), heads)
        )
        self.context_attention: Any = nn.ModuleList(Attention(d, heads, dropout) for _ in range(2))
        self.wide = SeparableConvolution(11, d, 2 * d)
        self.narrow = SeparableConvolution(7, d, d // 2)
        self.joint_norm = nn.LayerNorm(2 * d)
        self.joint = SeparableConvolution(7, 2 * d, d)
        self.feed_forward = nn.Sequential(
            nn.Linear(d, 4 * d), nn.SiLU(), self.drop, nn.LayerNorm(4 * d), nn.Linear(4 * d, d)
        )

    def remember(self, encoded: Tensor) -> Tensors:
        return {
            f"{self.name}.{number}": attention.key_value(encoded)
            for number, attention in enumerate(self.context_attention)
        }

    def forward(self, x: Tensor, memory: Tensors, state: Tensors) -> Tensor:
        """Updates `state` in place."""
        h = self.norms[0](x)
        x = x + self.drop(self.attend_to_self(0, h, state)) + self.drop(self.attend_to_context(0, h, memory))

        h = self.with_past("branches", self.norms[1](x), 10, state)
        h = self.joint_norm(add_narrow(self.drop(self.wide(h).relu()), self.drop(self.narrow(h[:, 4:]))))
        x = x + self.drop(self.joint(self.with_past("joint", h, 6, state)))

        x = x + self.drop(self.attend_to_self(1, self.norms[2](x), state))
        x = x + self.drop(self.attend_to_context(1, self.norms[3](x), memory))
        return x + self.drop(self.feed_forward(self.norms[4](x)))

    def attend_to_self(self, number: int, h: Tensor, state: Tensors) -> Tensor:
        attention, key = self.self_attention[number], f"{self.name}.attention.{number}"
        new = attention.key_value(h)
        state[key] = torch.cat([state[key], new], 1) if key in state else new
        steps, length = h.shape[1], state[key].shape[1]
        causal = torch.ones(steps, length, dtype=torch.bool, device=h.device).tril(length - steps)
        return attention(h, state[key], causal)

    def attend_to_context(self, number: int, h: Tensor, memory: Tensors) -> Tensor:
        return self.context_attention[number](h, memory[f"{self.name}.{number}"], memory["mask"])

    def with_past(self, stage: str, h: Tensor, steps: int, state: Tensors) -> Tensor:
        """Put the inputs of the last steps, or zeros, in front: this makes a convolution causal."""
        key = f"{self.name}.{stage}"
        h = torch.cat([state[key], h], 1) if key in state else F.pad(h, (0, 0, steps, 0))
        state[key] = h[:, -steps:]
        return h


class EvolvedTransformer(Network):
    def __init__(self, config: MeenaConfig) -> None:
        super().__init__()
        self.width = config.width
        self.embedding = nn.Embedding(config.vocabulary, config.width)
        nn.init.normal_(self.embedding.weight, std=config.width**-0.5)
        self.drop = nn.Dropout(config.dropout)
        self.encoder = nn.ModuleList(EncoderBlock(config) for _ in range(config.encoder_blocks))
        self.encoder_norm = nn.LayerNorm(config.width)
        self.decoder: Any = nn.ModuleList(DecoderBlock(config, str(n)) for n in range(config.decoder_blocks))
        self.decoder_norm = nn.LayerNorm(config.width)

    def embed(self, tokens: Tensor, first_position: Tensor | int) -> Tensor:
        positions = first_position + torch.arange(tokens.shape[1], device=tokens.device)
        rates = torch.logspace(0, -4, self.width // 2, device=tokens.device)
        angles = positions[..., None] * rates
        return self.drop(
            self.embedding(tokens) * self.width**0.5 + torch.cat([angles.sin(), angles.cos()], -1)
        )

    def read(self, context: Context) -> tuple[Tensors, Tensors]:
        x = self.embed(context.values, 0)
        for block in self.encoder:
            x = block(x, context.mask)
        encoded = self.encoder_norm(x)
        memory = {"mask": context.mask[:, None, None]}
        for block in self.decoder:
            memory |= block.remember(encoded)
        return memory, {"position": context.values.new_zeros(len(x), 1)}

    def write(self, memory: Tensors, state: Tensors, tokens: Tensor) -> tuple[Tensor, Tensors]:
        x = self.embed(tokens, state["position"])
        state = state | {"position": state["position"] + tokens.shape[1]}
        for block in self.decoder:
            x = block(x, memory, state)
        return self.decoder_norm(x), state

    def predict(self, features: Tensor) -> Tensor:
        return F.linear(features, self.embedding.weight)
