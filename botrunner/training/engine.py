"""Gradient steps on whatever hardware there is: a CPU, a GPU, or several processes of either."""

import math
from collections.abc import Callable, Sequence
from contextlib import nullcontext
from typing import Any, TypeVar

import torch
from accelerate import Accelerator
from accelerate.utils import AutocastKwargs, send_to_device
from torch import nn

from botrunner.errors import InputError
from botrunner.training.batching import chunks
from botrunner.training.recipe import Recipe

T = TypeVar("T")

Loss = Callable[[nn.Module, Any], torch.Tensor]
"""From a model and a batch, the loss. It must call the model itself, so that gradients are shared."""


def fastest_precision() -> str:
    if torch.cuda.is_available():
        return "bf16" if torch.cuda.is_bf16_supported(including_emulation=False) else "fp16"
    # Without these instructions bfloat16 is emulated, and slower than float32.
    return "bf16" if not torch.accelerator.is_available() and torch.cpu._is_avx512_bf16_supported() else "no"


def suits_mixed_precision(model: nn.Module) -> bool:
    """T5 and its kin were trained in bfloat16, and their activations overflow float16."""
    kind = getattr(getattr(model, "config", None), "model_type", "")
    return not ("t5" in kind and fastest_precision() == "fp16")


def start_accelerator(mixed_precision: bool = True) -> Accelerator:
    # accelerate fixes the precision once per process, so full precision turns autocasting off instead.
    return Accelerator(
        cpu=not torch.accelerator.is_available(),
        mixed_precision=fastest_precision(),
        kwargs_handlers=[AutocastKwargs(enabled=mixed_precision)],
    )


class Engine:
    """One model with its optimiser. Parameters that need no gradient stay as they are."""

    def __init__(self, accelerator: Accelerator, model: nn.Module, recipe: Recipe) -> None:
        self.accelerator = accelerator
        self.recipe = recipe
        self.model = model.to(accelerator.device)
        trainable = [weight for weight in model.parameters() if weight.requires_grad]
        optimiser = recipe.optimiser(trainable, recipe.learning_rate)
        self.prepared, self.optimiser = accelerator.prepare(model, optimiser)

    def share_out(self, batches: Sequence[T]) -> list[Sequence[T]]:
        """Return this process's batches for each step. All processes take the same number of steps."""
        processes = self.accelerator.num_processes
        evened = [batches[index % len(batches)] for index in range(len(batches) + -len(batches) % processes)]
        ours = evened[self.accelerator.process_index :: processes]
        return chunks(ours, self.recipe.accumulation)

    def step(self, batches: Sequence[Any], loss: Loss, rate_factor: float = 1.0) -> float:
        """Learn from the batches together, and return their mean loss."""
        for group in self.optimiser.param_groups:
            group["lr"] = self.recipe.learning_rate * rate_factor
        total = 0.0
        for number, batch in enumerate(batches, 1):
            with self.accelerator.no_sync(self.prepared) if number < len(batches) else nullcontext():
                part = loss(self.prepared, send_to_device(batch, self.accelerator.device)) / len(batches)
                self.accelerator.backward(part)
            total += part.item()
        if not math.isfinite(total):
            raise InputError(
                f"The loss became {total}. What was saved before is kept. "
                "Carry on with --resume and a lower --learning-rate, or with --full-precision."
            )
        if self.recipe.clip is not None:
            # The accelerator's own clipping unscales for every engine, and so twice where two share weights.
            self.accelerator.unscale_gradients(self.optimiser)
            nn.utils.clip_grad_norm_(self.model.parameters(), self.recipe.clip)
        self.optimiser.step()
        self.optimiser.zero_grad()
        return total

    def agree(self, *values: float) -> list[float]:
        """Return the mean of each value over the processes, so that they all take the same decisions."""
        if self.accelerator.num_processes == 1:
            return list(values)
        return self.accelerator.reduce(torch.tensor(values, device=self.accelerator.device), "mean").tolist()

    def release(self) -> None:
        """Give the model back as it came, without the mixed-precision wrapper."""
        self.accelerator.unwrap_model(self.prepared, keep_fp32_wrapper=False)
