"""The simulator behind LAS (Hase et al., 2020): a classifier taught a model's predictions, not gold labels.

In each batch 40% of the rows lose the explanation and another 20% lose the input, so that one network can
be asked all three ways. The `small` preset learns faster than the paper's, with frozen embeddings.
"""

import math
from argparse import ArgumentParser, Namespace
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch
from transformers import AutoModelForSequenceClassification, DistilBertConfig

from botrunner.corpora.circa import subset
from botrunner.corpora.finding import find_files
from botrunner.errors import InputError
from botrunner.rationales.files import Rationale, read_rationales, sift
from botrunner.rationales.networks import as_inputs, open_pretrained, save_pretrained, toy_tokenizer
from botrunner.rationales.simulator import CLASSES, classify, encode_views
from botrunner.training.loop import Lesson, fit
from botrunner.training.recipe import Recipe, adam, warm_up_and_decay
from botrunner.training.run import Run

DISTILBERT = "distilbert/distilbert-base-cased"
VIEWS = ("xe", "xe", "x", "x", "e")
SPLIT_NAMES = {"train": "train", "validation": "(validation|val|dev)"}


@dataclass(frozen=True)
class Preset:
    model: str | None  # None for a toy network with random weights
    recipe: Recipe
    train_embeddings: bool = True
    validation_rows: int | None = 200


PRESETS = {
    "tiny": Preset(None, Recipe(epochs=20, batch_size=15, learning_rate=3e-3, patience=None)),
    "small": Preset(
        DISTILBERT, Recipe(3, 20, 1e-4, adam(0.01), warm_up_and_decay(0.06)), train_embeddings=False
    ),
    "paper": Preset(DISTILBERT, Recipe(3, 64, 1e-5, adam(), warm_up_and_decay(0.01)), validation_rows=None),
}


class SimulatorFamily:
    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("--model", metavar="NAME", help=f"an encoder's hub name or folder ({DISTILBERT})")

    def train(self, run: Run, options: Namespace) -> dict[str, Any]:
        preset = PRESETS[run.preset]
        training, faults = read_split(run.data, "train")
        validation = subset(read_split(run.data, "validation")[0], preset.validation_rows, run.seed)
        model, tokenizer = start_model(run.source or options.model or preset.model, preset, training)
        figures = fit(plan_lesson(model, tokenizer, preset.recipe, training, validation), run)
        sizes = {"training_rows": len(training), "validation_rows": len(validation)}
        return figures | sizes | {f"left_out_{fault}": rows for fault, rows in faults.items()}


FAMILY = SimulatorFamily()


def read_split(data: Sequence[Path], split: str) -> tuple[list[Rationale], Counter[str]]:
    """Return a split's usable rationales, and how many of the others have each fault."""
    found = find_files(data, rf"(.*[-_.])?{SPLIT_NAMES[split]}\.(csv|tsv|jsonl|xlsx)")
    if len(found) != 1:
        raise InputError(
            f"--data holds {len(found)} files named like {split}.csv, and needs one. "
            "Give the folder that `evalsite rationales --split all` wrote."
        )
    usable, faults = sift(read_rationales(found[0]))
    if not usable:
        raise InputError(f"{found[0]} has no explained prediction. Use a model trained on the whole mixture.")
    return usable, faults


def start_model(source: Path | str | None, preset: Preset, training: Sequence[Rationale]) -> tuple[Any, Any]:
    labels: dict[str, Any] = {"id2label": dict(enumerate(CLASSES))}
    if source is None:
        tokenizer = toy_tokenizer(text for row in training for text in (row.dialogue.answer, row.explanation))
        config = DistilBertConfig(
            vocab_size=len(tokenizer),
            n_layers=1,
            n_heads=4,
            dim=64,
            hidden_dim=128,
            initializer_range=0.1,
            **labels,
        )
        return AutoModelForSequenceClassification.from_config(config), tokenizer
    model, tokenizer = open_pretrained(AutoModelForSequenceClassification, source, **labels)
    model.get_input_embeddings().requires_grad_(preset.train_embeddings)
    return model, tokenizer


def choose_views(rows: int) -> list[str]:
    """Deal out the views in their proportions, to rows at random."""
    start = int(torch.randint(len(VIEWS), ()))
    return [VIEWS[(start + place) % len(VIEWS)] for place in torch.randperm(rows).tolist()]


def plan_lesson(
    model: Any, tokenizer: Any, recipe: Recipe, training: Sequence[Rationale], validation: Sequence[Rationale]
) -> Lesson:
    views, held_out = encode_views(training, tokenizer), encode_views(validation, tokenizer)
    targets, truths = (
        torch.tensor([CLASSES.index(rationale.prediction) for rationale in rationales])
        for rationales in (training, validation)
    )

    def collate(batch: Sequence[int]) -> dict[str, torch.Tensor]:
        rows = [views[view][index] for view, index in zip(choose_views(len(batch)), batch, strict=True)]
        return as_inputs(rows, tokenizer) | {"labels": targets[list(batch)]}

    def validate() -> dict[str, float]:
        logits = {view: classify(model, tokenizer, rows) for view, rows in held_out.items()}
        loss = sum(torch.nn.functional.cross_entropy(logits[view], truths).item() for view in VIEWS) / len(
            VIEWS
        )
        return {"validation_loss": loss, "validation_perplexity": math.exp(loss)} | {
            f"validation_accuracy_{view}": 100 * int((scores.argmax(-1) == truths).sum()) / len(truths)
            for view, scores in logits.items()
        }

    return Lesson(
        model=model,
        recipe=recipe,
        examples=range(len(training)),
        length=lambda index: len(views["xe"][index]),
        collate=collate,
        loss=lambda network, batch: network(**batch).loss,
        validate=validate,
        save=lambda folder: save_pretrained(model, tokenizer, folder),
    )
