"""The training loop that every family uses."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from statistics import fmean
from typing import Any, Generic, TypeVar

import torch
from torch import nn

from botrunner.errors import InputError
from botrunner.training import checkpoint
from botrunner.training.batching import bucket
from botrunner.training.display import plot_losses, progress_bar, summarise
from botrunner.training.engine import Engine, Loss, start_accelerator, suits_mixed_precision
from botrunner.training.recipe import Recipe
from botrunner.training.resuming import Progress, load_state, save_state
from botrunner.training.run import Run

Example = TypeVar("Example")

# Long epochs are also validated and saved part-way, as long as that takes little of the time.
LONGEST_UNSAVED_SECONDS = 600
VALIDATIONS_PER_BUDGET = 6
TRAINING_PER_VALIDATION = 12


@dataclass(frozen=True)
class Lesson(Generic[Example]):
    """What a family hands to the loop."""

    model: nn.Module
    recipe: Recipe
    examples: Sequence[Example]
    length: Callable[[Example], Any]  # the sort key for length buckets
    collate: Callable[[Sequence[Example]], Any]  # to tensors, alone or in a dict or tuple
    loss: Loss
    validate: Callable[[], dict[str, float]]  # called in evaluation mode, without gradients
    save: Callable[[Path], None]  # writes the model and its tokenizer to a folder
    weigh: Callable[[Any], float] = lambda _: 1.0  # how many times its mean a batch's loss is; for display
    metric: str = "validation_loss"  # which of `validate`'s figures picks the best model
    higher_is_better: bool = False
    closing_validations: float = 0  # the family's own work after `fit`, in validations' worth of time


def fit(lesson: Lesson, run: Run) -> dict[str, Any]:
    """Train, keeping the best model in `run.out`. Return its validation figures and how the run went.

    `lesson.model` is left with the latest weights, which may not be the best.
    """
    if not lesson.examples:
        raise InputError("The data holds nothing to train on. Give --data a larger corpus.")
    return Trainer(lesson, run).fit()


def weighted_mean(values_and_weights: Sequence[tuple[float, float]]) -> float:
    return fmean(*zip(*values_and_weights, strict=True))


class Trainer:
    def __init__(self, lesson: Lesson, run: Run) -> None:
        self.lesson, self.run = lesson, run
        self.recipe = lesson.recipe.adjusted(run)
        self.mixed_precision = run.mixed_precision and suits_mixed_precision(lesson.model)
        self.accelerator = start_accelerator(self.mixed_precision)
        self.engine = Engine(self.accelerator, lesson.model, self.recipe)
        self.progress = load_state(run.out, self.engine) if run.resume else Progress()
        self.progress.insist_on(len(lesson.examples))
        self.manifest = checkpoint.describe(run)
        self.bar = progress_bar(quiet=not self.accelerator.is_main_process)
        self.losses: list[tuple[float, float]] = []  # with their weights, since the last validation
        self.now = self.validated_at = self.validation_seconds = 0.0

    def fit(self) -> dict[str, Any]:
        with self.bar:
            # This gives the score to beat, and shows how much time the last validation will need.
            self.validate()
            stopped_by = self.train()
            if self.losses:
                self.validate()
        self.engine.release()
        if self.accelerator.is_main_process:
            plot_losses(self.progress.history, self.run.out / "loss.png")
        self.accelerator.wait_for_everyone()
        best = {name: value for name, value in self.progress.best.items() if name not in ("step", "epoch")}
        return best | {
            "steps": self.progress.step,
            "best_step": self.progress.best_step,
            "epochs": self.progress.history[-1]["epoch"],
            "stopped_by": stopped_by,
            "parameters": sum(weight.numel() for weight in self.lesson.model.parameters()),
            "device": self.accelerator.device.type,
            "processes": self.accelerator.num_processes,
            "precision": self.accelerator.mixed_precision if self.mixed_precision else "no",
        }

    def train(self) -> str:
        """Take steps until something ends the run, and return what did."""
        progress, began = self.progress, self.now
        if progress.epoch >= self.recipe.epochs:
            self.bar.console.print(
                f"All {self.recipe.epochs} epochs are done. Raise --epochs to train further."
            )
        task = self.bar.add_task("Training", total=1)
        for batches in self.steps():
            # The schedule follows whichever runs out first, the epochs or the time.
            share = max(self.epochs_done / self.recipe.epochs, self.share_of_time(began))
            self.learn(batches, self.recipe.schedule(progress.step, share))
            description = f"Epoch {self.epochs_done:.2f}, loss {weighted_mean(self.losses[-20:]):.3f}"
            self.bar.update(task, completed=share, description=description)
            if progress.position == 0 or self.validation_is_due():
                self.validate()
            if self.now >= self.deadline and progress.epoch < self.recipe.epochs:
                return "time"
            if progress.position == 0 and self.patience_is_spent():
                return "patience"
        return "epochs"

    def steps(self) -> Iterator[list[Any]]:
        """Yield each remaining step's batches. The order follows from the seed, so a run can resume."""
        lesson, progress = self.lesson, self.progress
        while progress.epoch < self.recipe.epochs:
            seed = self.run.seed + progress.epoch
            steps = self.engine.share_out(
                bucket(lesson.examples, lesson.length, self.recipe.batch_size, seed)
            )
            # A larger batch size on resuming can leave the saved position past the epoch's end.
            for batches in steps[min(progress.position, len(steps) - 1) :]:
                yield [lesson.collate(batch) for batch in batches]

    def learn(self, batches: list[Any], rate_factor: float) -> None:
        loss = self.engine.step(batches, self.lesson.loss, rate_factor)
        weight = fmean(map(self.lesson.weigh, batches))
        loss, weight, self.now = self.engine.agree(loss, weight, self.run.seconds_spent)
        self.losses.append((loss / weight, weight))
        self.progress.step += 1
        self.progress.position += 1
        if self.progress.position >= self.steps_per_epoch:
            self.progress.epoch += 1
            self.progress.position = 0

    def validate(self) -> None:
        began = self.run.seconds_spent
        self.lesson.model.eval()
        with torch.no_grad():
            figures = self.lesson.validate()
        figures = dict(zip(figures, self.engine.agree(*figures.values()), strict=True))
        self.lesson.model.train()
        if self.losses or not self.progress.history:
            self.record(figures)
        # Dropout then goes on alike, whether the run carries on now or is resumed from here.
        stretch = self.progress.step * self.accelerator.num_processes + self.accelerator.process_index
        torch.manual_seed(self.run.seed + stretch)
        began, self.now = self.engine.agree(began, self.run.seconds_spent)
        self.validated_at, self.validation_seconds = self.now, self.now - began

    def record(self, figures: dict[str, float]) -> None:
        progress = self.progress
        training = {"training_loss": weighted_mean(self.losses)} if self.losses else {}
        row = {"step": progress.step, "epoch": round(self.epochs_done, 2), **training, **figures}
        improved = not progress.history or self.beats(row, progress.best)
        if improved:
            progress.best_step, progress.best_epoch = progress.step, math.ceil(self.epochs_done)
        progress.history.append(row)
        self.losses = []
        self.bar.console.print(summarise(row))
        if self.accelerator.is_main_process:
            self.save(improved)

    def save(self, improved: bool) -> None:
        with checkpoint.staged(self.run.out) as scratch:
            if improved:
                self.lesson.save(scratch)
            checkpoint.write_json(scratch / "history.json", {"validations": self.progress.history})
            checkpoint.write_json(scratch / checkpoint.MANIFEST, self.manifest)
        save_state(self.run.out, self.progress, self.engine)

    def beats(self, row: dict[str, float], best: dict[str, float]) -> bool:
        gain = row[self.lesson.metric] - best[self.lesson.metric]
        return gain > 0 if self.lesson.higher_is_better else gain < 0

    def patience_is_spent(self) -> bool:
        patience = self.recipe.patience
        return patience is not None and self.progress.epoch - self.progress.best_epoch >= patience

    def validation_is_due(self) -> bool:
        wanted = min(self.run.seconds_allowed / VALIDATIONS_PER_BUDGET, LONGEST_UNSAVED_SECONDS)
        interval = max(wanted, TRAINING_PER_VALIDATION * self.validation_seconds)
        return self.validated_at + interval < self.now < self.deadline - interval / 2

    def share_of_time(self, began: float) -> float:
        return (self.now - began) / (self.deadline - began) if self.deadline > self.now else 1.0

    @property
    def deadline(self) -> float:
        """When the steps must end for the last validation and the closing work to fit the budget."""
        return self.run.seconds_allowed - (1.2 + self.lesson.closing_validations) * self.validation_seconds

    @property
    def steps_per_epoch(self) -> int:
        per_step = self.recipe.batch_size * self.recipe.accumulation * self.accelerator.num_processes
        return math.ceil(len(self.lesson.examples) / per_step)

    @property
    def epochs_done(self) -> float:
        return self.progress.epoch + self.progress.position / self.steps_per_epoch
