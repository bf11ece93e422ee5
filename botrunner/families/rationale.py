"""A self-rationalising T5 (Li, Neely and Nolte, 2021; after Narang et al., 2020).

It learns labels from Circa and explanations from e-SNLI and CoS-E, and is then asked to explain Circa.
The `small` preset departs from the paper so as to learn on a CPU: AdamW on small batches with a decaying
rate, frozen embeddings, no dropout, and validation and test on subsets.
"""

import math
import time
from argparse import ArgumentParser, Namespace
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import torch
from accelerate import PartialState
from accelerate.utils import send_to_device
from transformers import AutoModelForSeq2SeqLM, T5Config, T5ForConditionalGeneration

from botrunner.corpora.circa import SEEDS, SETTINGS, Dialogue, subset
from botrunner.errors import InputError
from botrunner.families import launch
from botrunner.rationales.accuracy import mean_and_sd, score_predictions
from botrunner.rationales.explainer import Explainer
from botrunner.rationales.files import Rationale
from botrunner.rationales.networks import (
    BATCH_SIZE,
    PAD,
    as_inputs,
    open_pretrained,
    save_pretrained,
    tokenise,
    toy_tokenizer,
)
from botrunner.rationales.study import BASELINES, STUDY, Pair, Study, read_study
from botrunner.training import checkpoint
from botrunner.training.batching import chunks, pad
from botrunner.training.loop import Lesson, fit
from botrunner.training.recipe import Recipe, adafactor, warm_up_and_decay
from botrunner.training.run import Run

IGNORED = -100
LONGEST_TARGET = 256
LABEL_TOKENS = 5  # enough for any label, and for a wrong ending to show
TOY = {
    "d_model": 64,
    "d_ff": 128,
    "d_kv": 16,
    "num_heads": 4,
    "num_layers": 1,
    "dropout_rate": 0.0,
    "decoder_start_token_id": PAD,
}

Example = tuple[list[int], list[int]]


@dataclass(frozen=True)
class Preset:
    model: str | None  # None for a toy network with random weights
    recipe: Recipe
    dropout: float = 0.0
    train_embeddings: bool = True
    validation_rows: int | None = 500
    test_rows: int | None = 1_500


PRESETS = {
    "tiny": Preset(None, Recipe(epochs=30, batch_size=16, learning_rate=3e-3, patience=None)),
    "small": Preset(
        "google/flan-t5-small",
        Recipe(epochs=2, batch_size=24, learning_rate=6e-4, schedule=warm_up_and_decay(hold_until=0.4)),
        train_embeddings=False,
    ),
    # The paper's 20,000 steps of 65,536 tokens come to about this many examples a step, and passes.
    "paper": Preset(
        "google-t5/t5-large",
        Recipe(22, 32, 1e-3, optimiser=adafactor, accumulation=40, clip=None, patience=None),
        dropout=0.1,
        validation_rows=None,
        test_rows=None,
    ),
}


class RationaleFamily:
    def add_arguments(self, parser: ArgumentParser) -> None:
        add = parser.add_argument
        add("--model", metavar="NAME", help="any T5, by hub name or folder (default: the preset's)")
        add("--setting", choices=SETTINGS, help="unmatched, the default, tests on unseen scenarios")
        add("--baseline", choices=BASELINES, help="train this in place of the five-task mixture")
        add(
            "--seeds",
            type=int,
            nargs="*",
            metavar="N",
            help="one run per seed, each on its own split, summarised by mean and SD (alone: 13 948 2756)",
        )
        parser.set_defaults(seed=SEEDS[0])

    def train(self, run: Run, options: Namespace) -> dict[str, Any]:
        if options.seeds is not None:
            return train_seeds(run, options)
        study, preset = choose_study(run, options), PRESETS[run.preset]
        splits = study.split(run.data)
        tasks = study.tasks(run.data, splits["train"])
        study = study.having_learnt(splits["train"])
        validation = subset(splits["validation"], preset.validation_rows, run.seed)
        test = subset(splits["test"], preset.test_rows, run.seed)
        pairs = [pair for task in tasks.values() for pair in task]
        lesson = plan_lesson(run, options.model, study, pairs, validation)
        figures = fit(replace(lesson, closing_validations=1 + 1.5 * len(test) / len(validation)), run)
        return {
            **study.model_dump(exclude={"learnt"}),
            **figures,
            **score_labels(run.out, test),
            "mixture": ", ".join(f"{name} {len(task)}" for name, task in tasks.items()),
            "validation_rows": len(validation),
            "split_sizes": {name: len(rows) for name, rows in splits.items()},
        }


FAMILY = RationaleFamily()


def choose_study(run: Run, options: Namespace) -> Study:
    if run.start_from and options.model:
        raise InputError("--from and --model both name the model to start from. Give one of them.")
    if not run.resume:
        start = run.start_from or options.model
        learnt = read_study(Path(start)).learnt if start and Path(start, STUDY).is_file() else ()
        setting = options.setting or "unmatched"
        return Study(setting=setting, seed=run.seed, baseline=options.baseline, learnt=learnt)
    study = read_study(run.out)
    for name in ("setting", "baseline"):
        if getattr(options, name) not in (None, getattr(study, name)):
            raise InputError(f"{run.out} was begun with another --{name}. To resume it, leave that out.")
    return study


def train_seeds(run: Run, options: Namespace) -> dict[str, Any]:
    """Train into a subfolder per seed, sharing the time equally."""
    if run.resume:
        raise InputError("Resume one seed at a time, as in: --seed 13 --out DIR/seed-13 --resume")
    seeds = list(dict.fromkeys(options.seeds or SEEDS))
    if not all(0 <= seed < 2**32 for seed in seeds):
        raise InputError(f"Each of --seeds should lie between 0 and {2**32 - 1}.")
    runs = []
    for place, seed in enumerate(seeds):
        minutes = run.max_minutes and (run.max_minutes - run.seconds_spent / 60) / (len(seeds) - place)
        one = replace(
            run, seed=seed, out=run.out / f"seed-{seed}", max_minutes=minutes, started=time.monotonic()
        )
        runs.append(launch.train(one, Namespace(**vars(options) | {"seeds": None})))
    if not PartialState().is_main_process:
        return {}
    summary: dict[str, Any] = {}
    for name in ("validation_perplexity", "validation_accuracy", "test_accuracy"):
        spread = mean_and_sd([metrics[name] for metrics in runs if metrics])
        summary |= {name: spread["mean"], f"{name}_sd": spread["sd"]}
    return summary | {"runs": runs}


def plan_lesson(
    run: Run, model_name: str | None, study: Study, pairs: Sequence[Pair], validation: Sequence[Dialogue]
) -> Lesson:
    preset = PRESETS[run.preset]
    model, tokenizer = start_model(run.source or model_name or preset.model, preset, pairs)
    held_out = encode([(study.test_prompt(dialogue), dialogue.gold) for dialogue in validation], tokenizer)
    # What follows the label is not known for Circa, so the end token is not scored.
    held_out = sorted(((prompt, target[:-1]) for prompt, target in held_out), key=lambda pair: len(pair[0]))

    def collate(batch: Sequence[Example]) -> dict[str, torch.Tensor]:
        prompts, targets = zip(*batch, strict=True)
        return as_inputs(prompts, tokenizer) | {"labels": pad(targets, IGNORED)}

    def save(folder: Path) -> None:
        save_pretrained(model, tokenizer, folder)
        checkpoint.write_json(folder / STUDY, study.model_dump())

    return Lesson(
        model=model,
        recipe=preset.recipe,
        examples=encode(pairs, tokenizer),
        length=lambda example: (len(example[1]) // 8, len(example[0])),
        collate=collate,
        loss=lambda network, batch: network(**batch, use_cache=False).loss,
        validate=lambda: validate(model, [collate(batch) for batch in chunks(held_out, BATCH_SIZE)]),
        save=save,
        metric="validation_accuracy",
        higher_is_better=True,
    )


def start_model(source: Path | str | None, preset: Preset, pairs: Sequence[Pair]) -> tuple[Any, Any]:
    if source is None:
        tokenizer = toy_tokenizer(text for pair in pairs for text in pair)
        config = T5Config.from_dict(TOY | {"vocab_size": len(tokenizer)})
        return T5ForConditionalGeneration(config), tokenizer
    model, tokenizer = open_pretrained(AutoModelForSeq2SeqLM, source, dropout_rate=preset.dropout)
    for layer in model.modules():
        if type(getattr(layer, "act", None)).__name__ == "NewGELUActivation":
            layer.act = torch.nn.GELU(approximate="tanh")  # the same function, in one pass instead of eight
    for embeddings in (model.get_input_embeddings(), model.get_output_embeddings()):
        embeddings.requires_grad_(preset.train_embeddings)
    return model, tokenizer


def encode(pairs: Sequence[Pair], tokenizer: Any) -> list[Example]:
    examples: list[Example] = []
    for part in chunks(pairs, 10_000):  # the tokenizer's own records of a million pairs would fill the memory
        prompts, targets = map(list, zip(*part, strict=True))
        examples += zip(
            tokenise(tokenizer, prompts), tokenise(tokenizer, targets, longest=LONGEST_TARGET), strict=True
        )
    return examples


def validate(model: Any, batches: Sequence[dict[str, torch.Tensor]]) -> dict[str, float]:
    """Greedy decoding writes a label just when each of its tokens is the likeliest, so one pass tells."""
    loss = tokens = right = rows = 0.0
    for batch in send_to_device(batches, model.device):
        output, scored = model(**batch, use_cache=False), batch["labels"] != IGNORED
        loss += output.loss.item() * scored.sum().item()
        tokens += scored.sum().item()
        right += ((output.logits.argmax(-1) == batch["labels"]) | ~scored).all(-1).sum().item()
        rows += len(scored)
    return {
        "validation_loss": loss / tokens,
        "validation_perplexity": math.exp(min(loss / tokens, 700)),
        "validation_accuracy": 100 * right / rows,
    }


def score_labels(folder: Path, dialogues: Sequence[Dialogue]) -> dict[str, Any]:
    """Score the best checkpoint, stopping each output soon after its label."""
    beginnings = Explainer(folder).explain(dialogues, LABEL_TOKENS)
    labelled = [Rationale.from_output(row.dialogue, row.output.partition(" ")[0]) for row in beginnings]
    return {f"test_{name}": value for name, value in score_predictions(labelled).items()}
