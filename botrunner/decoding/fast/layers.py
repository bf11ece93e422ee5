"""Layers for inference. A decoding step is small, so each call saved and each copy avoided counts."""

from typing import Self

import torch
from torch import Tensor, nn


def cpu_is_quick_at(dtype: torch.dtype) -> bool:
    """Whether oneDNN has native instructions for this type here."""
    feature = {torch.float32: "avx2", torch.bfloat16: "avx512_bf16"}.get(dtype, "")
    return torch.backends.mkldnn.is_available() and bool(torch.cpu.get_capabilities().get(feature))


class Linear:
    """An affine map. On x86 its weights are laid out for oneDNN once, and not on every call."""

    TYPICAL_ROWS = 32

    def __init__(self, weight: Tensor, bias: Tensor | None, device: torch.device) -> None:
        self.weight = weight.detach().to(device).contiguous()
        self.bias = None if bias is None else bias.detach().to(device)
        self.packed = device.type == "cpu" and cpu_is_quick_at(weight.dtype)
        if self.packed:
            self.weight = torch.ops.mkldnn._reorder_linear_weight(self.weight, self.TYPICAL_ROWS)

    @classmethod
    def joining(cls, *parts: nn.Linear, device: torch.device) -> Self:
        """One map whose output is those of `parts`, side by side."""
        bias = None if parts[0].bias is None else torch.cat([part.bias for part in parts])
        return cls(torch.cat([part.weight for part in parts]), bias, device)

    def __call__(self, x: Tensor) -> Tensor:
        if self.packed:
            return torch.ops.mkldnn._linear_pointwise.default(x, self.weight, self.bias, "none", [], "")
        return nn.functional.linear(x, self.weight, self.bias)


class RMSNorm:
    """x / sqrt(mean(x²) + epsilon) * weight, in float32, in half the calls of the usual spelling."""

    def __init__(self, weight: Tensor, epsilon: float, device: torch.device) -> None:
        self.dtype = weight.dtype
        self.weight = weight.detach().to(device, torch.float32) * len(weight) ** 0.5
        self.floor = torch.tensor((epsilon * len(weight)) ** 0.5, device=device)

    def __call__(self, x: Tensor) -> Tensor:
        length = torch.linalg.vector_norm(x, dim=-1, keepdim=True, dtype=torch.float32).hypot_(self.floor)
        return (x / length).mul_(self.weight).to(self.dtype)
