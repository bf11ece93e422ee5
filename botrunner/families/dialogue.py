"""How a dialogue family is trained: read, build or load, teacher-force, then measure on held-out pairs."""

import math
from abc import ABC, abstractmethod
from argparse import ArgumentParser, Namespace
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from statistics import fmean
from typing import Any, ClassVar

import torch
from torch import Tensor, nn

from botrunner.corpora.dialogues import read_dialogues
from botrunner.corpora.threads import Pair, Thread, split_pairs
from botrunner.decoding.bot import LocalBot
from botrunner.errors import InputError
from botrunner.families.bot import FamilyBot
from botrunner.families.model import TrainedModel
from botrunner.families.network import Context
from botrunner.families.perplexity import (
    Example,
    encode_pairs,
    mean_loss,
    shuffle_contexts,
    spread,
    unigram_loss,
)
from botrunner.families.vocabulary import PAD, UNKNOWN
from botrunner.protocol import BotError, Prompt
from botrunner.training.batching import pad
from botrunner.training.engine import start_accelerator
from botrunner.training.loop import Lesson, fit
from botrunner.training.recipe import Recipe
from botrunner.training.run import Run

# The validations that pick the best model use this many held-out pairs at most; the final figures use all.
VALIDATION_PAIRS = 2000
SAMPLES = 8


@dataclass(frozen=True)
class Preset:
    config: Any  # its vocabulary is the largest allowed
    recipe: Recipe


@dataclass
class Course:
    """A model and the pairs that it learns from and is measured on."""

    model: Any
    training: list[Example]
    held_out: list[Example]
    held_out_pairs: list[Pair]
    notes: dict[str, Any] = field(default_factory=dict)  # for metrics.json


class DialogueFamily(ABC):
    model_class: ClassVar[type[TrainedModel]]
    presets: ClassVar[Mapping[str, Preset]]
    building_options: ClassVar[tuple[str, ...]] = ()  # those that only `build` reads

    @abstractmethod
    def add_arguments(self, parser: ArgumentParser) -> None:
        """Add the options that only this family has."""

    @abstractmethod
    def build(self, texts: Sequence[str], preset: str, options: Namespace) -> TrainedModel:
        """Return an untrained model, with a vocabulary for the training texts."""

    def select(
        self, model: Any, threads: Sequence[Thread], options: Namespace
    ) -> tuple[list[Pair], list[Pair], dict[str, Any]]:
        """Return the training pairs, the held-out pairs, and a note of what was left out."""
        return *split_pairs(threads, model.config.context_turns), {}

    def train(self, run: Run, options: Namespace) -> dict[str, Any]:
        course = self.prepare(run, options)
        outcome = fit(teacher_forcing(course, self.presets[run.preset].recipe), run)
        return self.assess(course, run) | outcome_without_validation(outcome)

    def prepare(self, run: Run, options: Namespace) -> Course:
        for option in self.building_options:
            if run.start_from and getattr(options, option):
                raise InputError(f"--{option} is for a new model, and --from keeps its own. Remove one.")
        threads = read_dialogues(run.data)
        texts = [message.text for thread in threads if not thread.held_out for message in thread.messages]
        if not texts:
            raise too_small(0, len(threads))
        model = self.model_class.load(run.source) if run.source else self.build(texts, run.preset, options)
        model.to(start_accelerator(run.mixed_precision).device)
        training, held_out, notes = self.select(model, threads, options)
        if not training or not held_out:
            raise too_small(len(training), len(held_out))
        examples = encode_pairs(model, training, model.config.reply_tokens + 1)
        return Course(model, examples, encode_pairs(model, held_out), held_out, notes)

    def assess(self, course: Course, run: Run) -> dict[str, Any]:
        """Measure the checkpoint as it will be served: the best weights, in full precision."""
        course.model.reload(run.out)
        bot = FamilyBot(course.model)
        per_token, per_byte = bot.perplexities(course.held_out_pairs)
        tokens = [token for example in course.held_out for token in example.reply]
        vocabulary = course.model.config.vocabulary
        return {
            "validation_perplexity": per_token,
            "unigram_perplexity": math.exp(unigram_loss(course.training, course.held_out, vocabulary)),
            "shuffled_context_perplexity": math.exp(
                mean_loss(course.model, shuffle_contexts(course.held_out))
            ),
            "perplexity_per_byte": per_byte,
            "unknown_percent": 100 * tokens.count(UNKNOWN) / len(tokens),
            "vocabulary": vocabulary,
            "training_pairs": len(course.training),
            "held_out_pairs": len(course.held_out),
            **course.notes,
            "samples": sample_replies(bot, spread(course.held_out_pairs, SAMPLES)),
        }


def too_small(training: int, held_out: int) -> InputError:
    return InputError(
        f"The data leaves {training} pairs to train on and {held_out} to validate with, after the family's "
        "filters. Give --data more dialogues, which differ from each other."
    )


def outcome_without_validation(outcome: dict[str, Any]) -> dict[str, Any]:
    """The loop's own validation figures cover only a sample, and would be mistaken for the final ones."""
    return {name: value for name, value in outcome.items() if not name.startswith("validation_")}


def teacher_forcing(course: Course, recipe: Recipe) -> Lesson[Example]:
    model, sample = course.model, spread(course.held_out, VALIDATION_PAIRS)
    usual_length = fmean(len(example.reply) for example in course.training)

    def loss(network: nn.Module, batch: tuple[Context, Tensor]) -> Tensor:
        # A batch's own mean would weigh the tokens of short replies more, as batches differ in length.
        return network(*batch).sum() / (len(batch[1]) * usual_length)

    def validate() -> dict[str, float]:
        value = mean_loss(model, sample)
        return {"validation_loss": value, "validation_perplexity": torch.tensor(value).exp().item()}

    return Lesson(
        model=model.network,
        recipe=recipe,
        examples=course.training,
        length=Example.shape,
        collate=lambda examples: collate(model, examples),
        loss=loss,
        validate=validate,
        save=model.save,
        weigh=lambda batch: (batch[1] != PAD).sum().item() / (len(batch[1]) * usual_length),
        # Two passes over all held-out pairs, each about twice as slow in full precision, and the samples.
        closing_validations=1 + 4 * len(course.held_out) / len(sample),
    )


def collate(model: TrainedModel, examples: Sequence[Example]) -> tuple[Context, Tensor]:
    contexts, replies = zip(*examples, strict=True)
    return model.present(contexts), pad(replies, PAD).to(model.device)


def sample_replies(bot: LocalBot, pairs: Sequence[Pair]) -> list[dict[str, Any]]:
    outcomes = bot.reply_to_all([Prompt(pair.context, seed=0) for pair in pairs])
    return [
        {"context": pair.context, "reply": None if isinstance(outcome, BotError) else outcome.text}
        for pair, outcome in zip(pairs, outcomes, strict=True)
    ]
