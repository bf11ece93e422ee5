"""How a preset trains: batch size, optimiser and learning-rate schedule."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace

import torch

from botrunner.training.run import Run

Schedule = Callable[[int, float], float]
"""From the steps taken and the share of the run that is over, the factor on the learning rate."""

OptimiserFactory = Callable[[Iterable[torch.nn.Parameter], float], torch.optim.Optimizer]


def constant(step: int, share: float) -> float:
    return 1.0


def warm_up_and_decay(warm_up: float = 0.03, hold_until: float = 0.0) -> Schedule:
    """Rise over the first share of the run, hold, then fall in a line to zero at its end."""

    def schedule(step: int, share: float) -> float:
        rising = max(share / warm_up, 0.05)
        falling = (1 - share) / (1 - max(warm_up, hold_until))
        return max(0.0, min(rising, 1.0, falling))

    return schedule


def inverse_square_root(constant_steps: int) -> Schedule:
    return lambda step, share: (constant_steps / max(step, constant_steps)) ** 0.5


def adam(weight_decay: float = 0.0, betas: tuple[float, float] = (0.9, 0.999)) -> OptimiserFactory:
    """Adam, with decoupled weight decay on matrices if any is asked for."""

    def build(parameters: Iterable[torch.nn.Parameter], rate: float) -> torch.optim.Optimizer:
        parameters = list(parameters)
        groups = [
            {"params": [weight for weight in parameters if weight.ndim > 1], "weight_decay": weight_decay},
            {"params": [weight for weight in parameters if weight.ndim <= 1], "weight_decay": 0.0},
        ]
        return torch.optim.AdamW(groups, lr=rate, betas=betas, fused=True)

    return build


def adafactor(parameters: Iterable[torch.nn.Parameter], rate: float) -> torch.optim.Optimizer:
    return torch.optim.Adafactor(parameters, lr=rate)


@dataclass(frozen=True)
class Recipe:
    epochs: int
    batch_size: int
    learning_rate: float
    optimiser: OptimiserFactory = adam()  # noqa: RUF009
    schedule: Schedule = constant
    accumulation: int = 1  # batches per step
    clip: float | None = 1.0  # the largest gradient norm
    patience: int | None = 3  # epochs without improvement before training stops

    def adjusted(self, run: Run) -> "Recipe":
        """Return the recipe with the user's own values in place of the preset's."""
        return replace(
            self,
            epochs=run.epochs or self.epochs,
            batch_size=run.batch_size or self.batch_size,
            learning_rate=run.learning_rate or self.learning_rate,
            patience=run.patience or self.patience,
        )
