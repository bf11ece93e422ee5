"""Ludwig's adversarial schedule. Each round has four phases:

1. the generator talks to itself, which gives the machine's pairs;
2. the discriminator learns to tell their tokens from people's;
3. the generator learns, through the frozen discriminator, to pass for a person;
4. the generator is teacher-forced on people's pairs again.
"""

import random
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from statistics import fmean
from typing import Any, NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from botrunner.decoding.model import Tokens
from botrunner.decoding.search import Candidate, search
from botrunner.decoding.settings import Decoding
from botrunner.families.dialogue import VALIDATION_PAIRS, Course, collate, teacher_forcing
from botrunner.families.network import Context
from botrunner.families.parallel_lstm.model import RIVALS, AdversarialModel, ParallelModel
from botrunner.families.parallel_lstm.networks import Generator
from botrunner.families.perplexity import Example, spread
from botrunner.families.vocabulary import END, PAD, START
from botrunner.training import checkpoint
from botrunner.training.batching import bucket, chunks
from botrunner.training.display import plot_losses, progress_bar, summarise
from botrunner.training.engine import Engine, Loss, start_accelerator
from botrunner.training.recipe import Recipe
from botrunner.training.resuming import STATE, Progress, load_state, save_state
from botrunner.training.run import Run

ANSWERS_AT_ONCE = 256


@dataclass(frozen=True)
class Rounds:
    count: int
    contexts: int | None  # how many of people's contexts each round draws; None for all
    discriminator: Recipe
    deception: Recipe
    teacher_forcing: Recipe


class Labelled(NamedTuple):
    example: Example
    human: bool


class Deceiver(nn.Module):
    """The generator, giving its distribution over each next token in place of a loss."""

    def __init__(self, generator: Generator) -> None:
        super().__init__()
        self.generator = generator

    def forward(self, context: Context, replies: Tensor) -> Tensor:
        return self.generator.predict(self.generator.features(context, replies)).softmax(-1)


def answer_greedily(model: ParallelModel, contexts: Sequence[Tokens]) -> list[Candidate]:
    greedy = Decoding(max_tokens=model.config.reply_tokens)
    distinct = sorted(set(contexts), key=lambda context: (len(context), context))
    found = (best for batch in chunks(distinct, ANSWERS_AT_ONCE) for best, *_ in search(model, batch, greedy))
    answers = dict(zip(distinct, found, strict=True))
    return [answers[context] for context in contexts]


def self_conversation(model: ParallelModel, human: Sequence[Example]) -> list[Example]:
    """Answer each context, then answer that answer. The two answers make the machine's pair."""
    openings = answer_greedily(model, [example.context for example in human])
    contexts = [(START, *opening.tokens, END) for opening in openings]
    return [
        Example(context, (*answer.tokens, END) if answer.ended else answer.tokens)
        for context, answer in zip(contexts, answer_greedily(model, contexts), strict=True)
    ]


@torch.no_grad()
def discriminator_accuracy(model: AdversarialModel, human: Sequence[Example]) -> float:
    """The percentage of tokens judged rightly, with people's and the machine's weighted alike."""

    def share_judged_human(examples: Sequence[Example]) -> float:
        batches = chunks(sorted(examples, key=Example.shape), ANSWERS_AT_ONCE)
        odds = torch.cat([model.discriminator(*collate(model, batch)) for batch in batches])
        return (odds > 0).float().mean().item()

    return 50 * (share_judged_human(human) + 1 - share_judged_human(self_conversation(model, human)))


class AdversarialTrainer:
    def __init__(self, course: Course, rounds: Rounds, run: Run) -> None:
        self.course, self.rounds, self.run = course, rounds, run
        self.model: AdversarialModel = course.model
        self.lesson = teacher_forcing(course, rounds.teacher_forcing)
        self.accelerator = start_accelerator(run.mixed_precision)
        self.judge = Engine(self.accelerator, self.model.discriminator, rounds.discriminator)
        # The deceiver's optimiser is made while the embedding is frozen, so it never moves it.
        self.embedding = self.model.network.reader.embedding.requires_grad_(False)
        self.deceiver = Engine(self.accelerator, Deceiver(self.model.network), rounds.deception)
        self.embedding.requires_grad_(True)
        self.pupil = Engine(self.accelerator, self.model.network, rounds.teacher_forcing)
        self.engines = self.judge, self.deceiver, self.pupil
        self.folder = run.out / RIVALS
        self.progress = (
            load_state(self.folder, *self.engines) if (self.folder / STATE).exists() else Progress()
        )
        self.manifest = checkpoint.describe(run)
        self.bar = progress_bar(quiet=not self.accelerator.is_main_process)
        self.deadline = run.seconds_allowed

    def fit(self) -> dict[str, Any]:
        with self.bar:
            stopped_by = self.train()
        for engine in self.engines:
            engine.release()
        self.accelerator.wait_for_everyone()
        return {"rounds": self.progress.epoch, "stopped_by": stopped_by}

    def train(self) -> str:
        task = self.bar.add_task("Adversarial rounds", total=self.rounds.count, completed=self.progress.epoch)
        began = self.now()
        self.validate()
        closing = (2 + self.lesson.closing_validations) * (self.now() - began)
        self.deadline -= closing
        while self.progress.epoch < self.rounds.count:
            began = self.now()
            losses = self.play_round()
            ended = self.now()
            if ended <= self.deadline:  # a round that was cut short is played again on resuming
                self.progress.epoch += 1
            out_of_time = ended + 1.2 * (ended - began) > self.deadline
            if self.progress.epoch == self.rounds.count or (out_of_time and ended < self.deadline):
                losses["training_loss"] = self.teacher_force()  # the schedule ends with one more epoch
            self.record(losses | self.validate())
            self.bar.advance(task)
            if out_of_time and self.progress.epoch < self.rounds.count:
                return "time"
        return "rounds"

    def play_round(self) -> dict[str, float]:
        seed, training = self.run.seed + self.progress.step, self.course.training
        torch.manual_seed(seed + self.accelerator.process_index)
        human = random.Random(seed).sample(
            training, min(self.rounds.contexts or len(training), len(training))
        )
        self.model.network.eval()
        machine = self_conversation(self.model, human)
        # A resumed discriminator comes in evaluation mode, in which CUDA's LSTM has no backward pass.
        for engine in self.engines:
            engine.model.train()
        return {
            "discriminator_loss": self.train_discriminator(human, machine),
            "deception_loss": self.deceive(machine),
            "training_loss": self.teacher_force(),
        }

    def train_discriminator(self, human: Sequence[Example], machine: Sequence[Example]) -> float:
        def gather(batch: Sequence[Labelled]) -> tuple[Context, Tensor, Tensor]:
            context, replies = collate(self.model, [example for example, _ in batch])
            labels = torch.tensor([float(is_human) for _, is_human in batch], device=replies.device)
            return context, replies, labels[:, None].expand_as(replies)[replies != PAD]

        def loss(discriminator: nn.Module, batch: tuple[Context, Tensor, Tensor]) -> Tensor:
            context, replies, labels = batch
            return F.binary_cross_entropy_with_logits(discriminator(context, replies), labels)

        both = [*(Labelled(pair, True) for pair in human), *(Labelled(pair, False) for pair in machine)]
        # Unsorted, because length alone would part people from the machine and give one-sided batches.
        return self.run_phase(self.judge, both, lambda _: 0, gather, loss)

    def deceive(self, machine: Sequence[Example]) -> float:
        def loss(deceiver: nn.Module, batch: tuple[Context, Tensor]) -> Tensor:
            return (1 - self.model.discriminator(*batch, deceiver(*batch)).sigmoid()).square().mean()

        frozen = [
            self.embedding.weight,
            *(w for w in self.model.discriminator.parameters() if w.requires_grad),
        ]
        for weight in frozen:
            weight.requires_grad_(False)
        mean = self.run_phase(self.deceiver, machine, Example.shape, self.lesson.collate, loss)
        for weight in frozen:
            weight.requires_grad_(True)
        return mean

    def teacher_force(self) -> float:
        lesson = self.lesson
        return self.run_phase(self.pupil, lesson.examples, lesson.length, lesson.collate, lesson.loss)

    def run_phase(
        self, engine: Engine, examples: Sequence[Any], length: Callable, gather: Callable, loss: Loss
    ) -> float:
        """Run the engine's epochs, or as much of them as time allows, and return the last one's mean loss."""
        for _ in range(engine.recipe.epochs):
            losses = []
            seed = self.run.seed + self.progress.step
            for batches in engine.share_out(bucket(examples, length, engine.recipe.batch_size, seed)):
                losses.append(engine.step([gather(batch) for batch in batches], loss))
                self.progress.step += 1
                if self.now() > self.deadline:
                    return fmean(losses)
        return fmean(losses)

    def validate(self) -> dict[str, float]:
        self.model.network.eval()
        accuracy = discriminator_accuracy(self.model, spread(self.course.held_out, VALIDATION_PAIRS))
        return self.lesson.validate() | {"discriminator_accuracy": accuracy}

    def record(self, figures: dict[str, float]) -> None:
        self.progress.history.append({"round": self.progress.epoch, "step": self.progress.step, **figures})
        self.bar.console.print(summarise(self.progress.history[-1]))
        if not self.accelerator.is_main_process:
            return
        with checkpoint.staged(self.run.out) as scratch:
            self.model.save(scratch)
            plot_losses(self.progress.history, scratch / RIVALS / "loss.png")
            checkpoint.write_json(scratch / RIVALS / "history.json", {"rounds": self.progress.history})
            checkpoint.write_json(scratch / checkpoint.MANIFEST, self.manifest)
        save_state(self.folder, self.progress, *self.engines)

    def now(self) -> float:
        return self.pupil.agree(self.run.seconds_spent)[0]
