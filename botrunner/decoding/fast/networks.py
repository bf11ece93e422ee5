"""Llama-style and GPT-2 forward passes over a flat list of tokens. Attention is left to the caller."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor

from botrunner.decoding.fast.layers import Linear, RMSNorm

Attend = Callable[[int, Tensor, Tensor, Tensor], Tensor]
"""(layer, queries, keys, values), each (tokens, its heads, head size) -> (tokens, heads * head size)."""


class Network(ABC):
    layers: int
    heads: int
    key_heads: int
    head_size: int
    head: Linear
    """From hidden states to logits."""

    def __init__(self, model: Any, device: torch.device) -> None:
        self.dtype: torch.dtype = model.dtype
        self.device = device
        self.layers = model.config.num_hidden_layers
        self.heads = model.config.num_attention_heads
        self.embed = model.get_input_embeddings().to(device)
        self.head = Linear(model.lm_head.weight, model.lm_head.bias, device)

    @abstractmethod
    def read(self, tokens: Tensor, positions: Tensor, attend: Attend) -> Tensor:
        """The final hidden states: (tokens, width)."""


def build_network(model: Any, device: torch.device) -> Network | None:
    """The fast form of a transformers model, or None where it might compute anything else."""
    config, name = model.config, type(model).__name__
    if not type(model).__module__.startswith("transformers.models.") or hasattr(
        config, "quantization_config"
    ):
        return None
    if getattr(model, "peft_config", None):
        return None
    if name == "GPT2LMHeadModel":
        usual = config.scale_attn_weights and not config.scale_attn_by_inverse_layer_idx
        return GPT2(model, device) if usual else None
    if name in ("LlamaForCausalLM", "MistralForCausalLM", "Qwen2ForCausalLM", "Qwen3ForCausalLM"):
        # Other kinds of rotation change with the length, which a shared cache cannot follow.
        steady = config.rope_parameters["rope_type"] in ("default", "linear", "llama3", "yarn")
        return Llama(model, device) if steady and not getattr(config, "sliding_window", None) else None
    return None


class LlamaBlock:
    def __init__(self, layer: Any, epsilon: float, device: torch.device) -> None:
        attention, mlp = layer.self_attn, layer.mlp
        self.attention_norm = RMSNorm(layer.input_layernorm.weight, epsilon, device)
        self.project = Linear.joining(attention.q_proj, attention.k_proj, attention.v_proj, device=device)
        self.head_norms = [  # Qwen3 alone has these
            RMSNorm(getattr(attention, name).weight, epsilon, device)
            for name in ("q_norm", "k_norm")
            if hasattr(attention, name)
        ]
        self.merge = Linear.joining(attention.o_proj, device=device)
        self.mlp_norm = RMSNorm(layer.post_attention_layernorm.weight, epsilon, device)
        self.widen = Linear.joining(mlp.gate_proj, mlp.up_proj, device=device)
        self.activate = mlp.act_fn.forward
        self.narrow = Linear.joining(mlp.down_proj, device=device)


class Llama(Network):
    def __init__(self, model: Any, device: torch.device) -> None:
        super().__init__(model, device)
        body, epsilon = model.model, model.config.rms_norm_eps
        self.key_heads = model.config.num_key_value_heads
        self.head_size = body.layers[0].self_attn.head_dim
        self.rotary = body.rotary_emb.to(device)
        self.blocks = [LlamaBlock(layer, epsilon, device) for layer in body.layers]
        self.norm = RMSNorm(body.norm.weight, epsilon, device)

    def read(self, tokens: Tensor, positions: Tensor, attend: Attend) -> Tensor:
        x = self.embed(tokens)
        half, split = self.head_size // 2, [self.heads, self.key_heads]
        cos, sin = self.rotary(x, positions[:, None])  # (tokens, 1, head size)
        sin[..., :half] *= -1
        x = x.float()
        for layer, block in enumerate(self.blocks):
            projected = block.project(block.attention_norm(x)).view(len(x), -1, self.head_size)
            turning, values = projected.split_with_sizes([sum(split), self.key_heads], 1)
            if block.head_norms:
                parts = zip(block.head_norms, turning.split_with_sizes(split, 1), strict=True)
                turning = torch.cat([norm(part) for norm, part in parts], 1)
            queries, keys = torch.addcmul(turning * cos, turning.roll(half, -1), sin).split_with_sizes(
                split, 1
            )
            x += block.merge(attend(layer, queries, keys, values))
            gate, up = block.widen(block.mlp_norm(x)).chunk(2, -1)
            x += block.narrow(block.activate(gate).mul_(up))
        return self.norm(x)


class GPT2Block:
    def __init__(self, layer: Any, device: torch.device) -> None:
        self.attention_norm = layer.ln_1.to(device)
        self.mlp_norm = layer.ln_2.to(device)
        self.activate = layer.mlp.act
        self.project, self.merge, self.widen, self.narrow = (
            Linear(conv.weight.T, conv.bias, device)
            for conv in (layer.attn.c_attn, layer.attn.c_proj, layer.mlp.c_fc, layer.mlp.c_proj)
        )


class GPT2(Network):
    def __init__(self, model: Any, device: torch.device) -> None:
        super().__init__(model, device)
        body = model.transformer
        self.key_heads = self.heads
        self.head_size = model.config.hidden_size // self.heads
        self.embed_position = body.wpe.to(device)
        self.blocks = [GPT2Block(layer, device) for layer in body.h]
        self.norm = body.ln_f.to(device)

    def read(self, tokens: Tensor, positions: Tensor, attend: Attend) -> Tensor:
        x = self.embed(tokens) + self.embed_position(positions)
        for layer, block in enumerate(self.blocks):
            projected = block.project(block.attention_norm(x)).view(len(x), 3, self.heads, self.head_size)
            x += block.merge(attend(layer, *projected.unbind(1)))
            x += block.narrow(block.activate(block.widen(block.mlp_norm(x))))
        return self.norm(x)
