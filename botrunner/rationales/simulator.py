"""A trained simulator at work: it guesses what a model predicted, from its input, its explanation or both."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import torch
from accelerate.utils import send_to_device
from transformers import AutoModelForSequenceClassification

from botrunner.corpora.nli import INTERPRETATIONS
from botrunner.rationales.files import Guesses, Rationale, sift
from botrunner.rationales.networks import as_inputs, map_by_length, open_for_inference, tokenise
from botrunner.training import checkpoint

CLASSES = tuple(INTERPRETATIONS)


def encode_views(rationales: Sequence[Rationale], tokenizer: Any) -> dict[str, list[list[int]]]:
    """Tokenise each rationale three ways, under the names of `Guesses`."""
    dialogues = [rationale.dialogue for rationale in rationales]
    inputs = [f"{row.context} {row.hypothesis} {row.answer}".lstrip() for row in dialogues]
    explanations = [f"Because: {rationale.explanation}" for rationale in rationales]
    views = {"xe": (inputs, explanations), "x": (inputs,), "e": (explanations,)}
    return {name: tokenise(tokenizer, *texts) for name, texts in views.items()}


@torch.no_grad()
def classify(
    model: Any, tokenizer: Any, rows: Sequence[Sequence[int]], description: str = ""
) -> torch.Tensor:
    """Return the logits: (rows, classes)."""

    def run(batch: list[Any]) -> torch.Tensor:
        return model(**send_to_device(as_inputs(batch, tokenizer), model.device)).logits.float().cpu()

    return torch.stack(map_by_length(run, rows, description))


class Simulator:
    def __init__(self, folder: Path) -> None:
        checkpoint.read_manifest(folder, "simulator")
        self.model, self.tokenizer = open_for_inference(AutoModelForSequenceClassification, folder)

    def simulate(self, rationales: Sequence[Rationale]) -> list[Rationale]:
        """Return all the rationales, with fresh guesses on those that have no fault."""
        usable, _ = sift(rationales)
        columns = [
            classify(self.model, self.tokenizer, rows, f"Simulating ({name})").argmax(-1).tolist()
            for name, rows in (encode_views(usable, self.tokenizer) if usable else {}).items()
        ]
        guesses = (Guesses(*(CLASSES[index] for index in row)) for row in zip(*columns, strict=True))
        return [replace(row, guesses=None if row.fault else next(guesses)) for row in rationales]
