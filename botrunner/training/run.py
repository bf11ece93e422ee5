"""What the user asked of one training run, whatever the family."""

import time
from dataclasses import dataclass, field
from pathlib import Path

PRESETS = ("tiny", "small", "paper")


@dataclass(frozen=True)
class Run:
    family: str
    data: tuple[Path, ...]
    out: Path
    preset: str = "small"
    max_minutes: float | None = None
    resume: bool = False
    start_from: Path | None = None  # a checkpoint to fine-tune
    seed: int = 0
    mixed_precision: bool = True
    # These replace the preset's values.
    epochs: int | None = None
    batch_size: int | None = None
    learning_rate: float | None = None
    patience: int | None = None

    command: tuple[str, ...] = ()
    started: float = field(default_factory=time.monotonic)

    @property
    def source(self) -> Path | None:
        """The checkpoint whose model and tokenizer the run carries on with, or None to build new ones."""
        return self.out if self.resume else self.start_from

    @property
    def seconds_spent(self) -> float:
        return time.monotonic() - self.started

    @property
    def seconds_allowed(self) -> float:
        return float("inf") if self.max_minutes is None else 60 * self.max_minutes
