"""Training the parallel-LSTM bot: teacher forcing, and then, if asked for, the adversarial rounds."""

import math
from argparse import ArgumentParser, Namespace
from collections.abc import Sequence
from copy import deepcopy
from dataclasses import replace
from statistics import fmean
from typing import Any

import torch

from botrunner.decoding.search import Candidate
from botrunner.errors import InputError
from botrunner.families.dialogue import (
    SAMPLES,
    VALIDATION_PAIRS,
    Course,
    DialogueFamily,
    Preset,
    teacher_forcing,
)
from botrunner.families.embeddings import add_glove_argument, starting_vectors
from botrunner.families.parallel_lstm.adversarial import (
    AdversarialTrainer,
    Rounds,
    answer_greedily,
    discriminator_accuracy,
)
from botrunner.families.parallel_lstm.model import AdversarialModel, ParallelModel
from botrunner.families.parallel_lstm.networks import Discriminator, ParallelConfig
from botrunner.families.perplexity import mean_loss, spread
from botrunner.families.vocabulary import MARKERS, count_words, word_tokenizer
from botrunner.training.loop import fit
from botrunner.training.recipe import Recipe, adam, warm_up_and_decay
from botrunner.training.run import Run

PAPER = ParallelConfig(
    vocabulary=7000,
    context_turns=2,
    context_tokens=50,
    reply_tokens=49,
    embedding=100,
    width=300,
    hidden=3500,
    dropout=0.0,
)
SMALL = PAPER.resized(vocabulary=4000, width=192, hidden=320, dropout=0.25)
TINY = SMALL.resized(vocabulary=400, embedding=16, width=24, hidden=32, dropout=0.0)

# The original's batch is 128 tokens, which is about ten answers.
ROUNDS = {
    "paper": Rounds(
        count=15,
        contexts=None,
        discriminator=Recipe(15, 10, 1e-6, clip=None),
        deception=Recipe(4, 10, 1e-6, clip=None),
        teacher_forcing=Recipe(1, 10, 5e-5, clip=None),
    ),
    "small": Rounds(4, 2000, Recipe(1, 64, 1e-3), Recipe(1, 64, 1e-4), Recipe(1, 64, 1e-4)),
    "tiny": Rounds(2, 64, Recipe(2, 16, 1e-2), Recipe(1, 16, 1e-3), Recipe(1, 16, 1e-3)),
}
PRETRAINING_SHARE = 0.6  # of a time budget


class ParallelLstm(DialogueFamily):
    model_class = ParallelModel
    building_options = ("glove",)
    presets = {
        "paper": Preset(PAPER, Recipe(100, 10, 5e-5, clip=None)),
        "small": Preset(SMALL, Recipe(14, 64, 3e-3, adam(0.1), warm_up_and_decay(0.02, 0.2))),
        "tiny": Preset(TINY, Recipe(6, 16, 1e-2)),
    }

    def add_arguments(self, parser: ArgumentParser) -> None:
        add_glove_argument(parser)
        parser.add_argument(
            "--adversarial",
            action="store_true",
            help="go on to the adversarial rounds; with --from, that model needs no more teacher forcing",
        )
        parser.add_argument(
            "--rounds", type=int, choices=range(1, 1001), metavar="N", help="the number of adversarial rounds"
        )

    def build(self, texts: Sequence[str], preset: str, options: Namespace) -> ParallelModel:
        config = self.presets[preset].config
        commonest = count_words(map(ParallelModel.normalise, texts)).most_common(
            config.vocabulary - len(MARKERS)
        )
        tokenizer = word_tokenizer(word for word, _ in commonest)
        vectors = starting_vectors(options.glove, tokenizer, config.embedding, missing_at_zero=True)
        model = ParallelModel(config.resized(vocabulary=len(vectors), embedding=vectors.shape[1]), tokenizer)
        model.network.reader.embedding.load_state_dict({"weight": vectors})
        return model

    def prepare(self, run: Run, options: Namespace) -> Course:
        course = super().prepare(run, options)
        model = course.model
        if not run.resume:  # fine-tuning takes only the generator
            course.model = ParallelModel(
                model.config.resized(adversarial=False), model.tokenizer, model.network
            )
        elif model.config.adversarial and not options.adversarial:
            raise InputError(f"{run.out} is in its adversarial rounds. Resume it with --adversarial.")
        return course

    def train(self, run: Run, options: Namespace) -> dict[str, Any]:
        if options.rounds and not options.adversarial:
            raise InputError("--rounds counts adversarial rounds. Add --adversarial, or use --epochs.")
        if not options.adversarial:
            return super().train(run, options)
        course = self.prepare(run, options)
        if not course.model.config.adversarial:
            if run.resume or not run.start_from:
                self.pretrain(course, run)
            course.model = with_rivals(course.model)
        rounds = ROUNDS[run.preset]
        outcome = AdversarialTrainer(course, replace(rounds, count=options.rounds or rounds.count), run).fit()
        return self.assess(course, run) | compare_generators(course) | outcome

    def pretrain(self, course: Course, run: Run) -> None:
        minutes = run.max_minutes and PRETRAINING_SHARE * run.max_minutes
        fit(teacher_forcing(course, self.presets[run.preset].recipe), replace(run, max_minutes=minutes))
        course.model.reload(run.out)


def with_rivals(model: ParallelModel) -> AdversarialModel:
    """Keep a copy of the teacher-forced generator, and add a discriminator with the same embedding."""
    teacher = ParallelModel(model.config, model.tokenizer, deepcopy(model.network).eval())
    discriminator = Discriminator(model.config)
    discriminator.reader.embedding.load_state_dict(model.network.reader.embedding.state_dict())
    return AdversarialModel(model, teacher, discriminator).to(model.device)


@torch.no_grad()
def compare_generators(course: Course) -> dict[str, Any]:
    """Report what the adversarial rounds changed in the answers to held-out contexts."""
    model, sample = course.model, spread(course.held_out, VALIDATION_PAIRS)
    contexts = [example.context for example in sample]
    before, after = answer_greedily(model.teacher, contexts), answer_greedily(model, contexts)
    changed = [row for row in zip(contexts, after, before, strict=True) if row[1].tokens != row[2].tokens]
    preferred = sum(model.rank(context, new, old)[0] is new for context, new, old in changed)
    return {
        "teacher_forced_perplexity": math.exp(mean_loss(model.teacher, course.held_out)),
        "discriminator_accuracy": discriminator_accuracy(model, sample),
        "answers_compared": len(sample),
        "answers_changed": len(changed),
        "changed_answers_preferred": preferred,
        "teacher_forced_answers": describe_answers(model, before),
        "adversarial_answers": describe_answers(model, after),
    }


def describe_answers(model: ParallelModel, answers: Sequence[Candidate]) -> dict[str, Any]:
    return {
        "mean_tokens": fmean(len(answer.tokens) for answer in answers),
        "distinct": len({answer.tokens for answer in answers}),
        "samples": [model.decode_reply(answer.tokens) for answer in spread(answers, SAMPLES)],
    }


FAMILY = ParallelLstm()
