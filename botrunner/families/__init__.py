"""The model families that `evalsite train` knows. Each loads by dotted name, because each imports torch."""

from argparse import ArgumentParser, Namespace
from importlib import import_module
from typing import Any, Protocol

from botrunner.errors import InputError
from botrunner.training.run import Run

# name: (module, summary)
FAMILIES = {
    "meena": ("botrunner.families.meena", "Evolved Transformer, on dialogues or reply trees"),
    "gru": ("botrunner.families.gru", "Bidirectional GRU with Bahdanau attention"),
    "parallel-lstm": (
        "botrunner.families.parallel_lstm.family",
        "Two parallel LSTMs, optionally adversarial",
    ),
    "reflection": ("botrunner.families.reflection", "Frozen RoBERTa and an LSTM decoder, on CounselChat"),
    "rationale": ("botrunner.families.rationale", "T5 that interprets an indirect answer and explains why"),
    "simulator": ("botrunner.families.simulator", "Classifier that guesses a rationale model's predictions"),
}


class Family(Protocol):
    """What a family's module offers under the name `FAMILY`."""

    def add_arguments(self, parser: ArgumentParser) -> None:
        """Add the options that only this family has."""

    def train(self, run: Run, options: Namespace) -> dict[str, Any]:
        """Write a checkpoint to `run.out`, and return what belongs in its `metrics.json`."""


def find_family(name: str) -> Family:
    if name not in FAMILIES:
        raise InputError(f"There is no model family {name!r}. Choose one of: {', '.join(FAMILIES)}.")
    module, _ = FAMILIES[name]
    return import_module(module).FAMILY
