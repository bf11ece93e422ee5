"""Training speed: the product's steps against a plain padded loop, on the same `small` models and pairs.

The plain loop is what a tutorial would write: shuffled batches padded to their longest member, float32,
the vocabulary scored at every position, and the frozen encoder run on every batch. It already makes one
pass per answer. The two take turns, and processor time is counted, so other work on the machine matters
little. The product's time includes its share of filling the encoder's cache, spread over ten epochs.
"""

import argparse
import random
import time
from collections.abc import Callable, Iterator, Sequence
from copy import deepcopy
from dataclasses import replace
from itertools import islice
from pathlib import Path

import torch
import torch.nn.functional as F

from botrunner.families import find_family
from botrunner.families.dialogue import Course, DialogueFamily, collate, teacher_forcing
from botrunner.families.network import shift_right
from botrunner.families.perplexity import Example
from botrunner.families.reflection import ReflectionModel
from botrunner.families.vocabulary import PAD
from botrunner.training.batching import bucket, chunks
from botrunner.training.engine import Engine, start_accelerator
from botrunner.training.recipe import Recipe
from botrunner.training.run import Run

EPOCHS_PER_CACHE = 10  # the published reflection model stopped after ten
TURNS = 3


def plain_steps(course: Course, recipe: Recipe) -> Iterator[Sequence[Example]]:
    model = deepcopy(course.model)
    if isinstance(model, ReflectionModel):
        model.encoder.remembered.clear()
    network = model.network
    optimiser = torch.optim.Adam(network.parameters(), recipe.learning_rate)
    for batch in chunks(random.Random(0).sample(course.training, len(course.training)), recipe.batch_size):
        context, replies = collate(model, batch)
        features, _ = network.write(*network.read(context), shift_right(replies))
        logits = network.predict(features.flatten(0, 1))
        F.cross_entropy(logits, replies.flatten(), ignore_index=PAD).backward()
        torch.nn.utils.clip_grad_norm_(network.parameters(), 1.0)
        optimiser.step()
        optimiser.zero_grad()
        yield batch


def product_steps(course: Course, recipe: Recipe) -> Iterator[Sequence[Example]]:
    lesson = teacher_forcing(replace(course, model=deepcopy(course.model)), recipe)
    engine = Engine(start_accelerator(), lesson.model, recipe)
    for batch in bucket(lesson.examples, lesson.length, recipe.batch_size, seed=0):
        engine.step([lesson.collate(batch)], lesson.loss)
        yield batch


def timed(work: Callable[[], object]) -> float:
    clock = time.perf_counter if torch.cuda.is_available() else time.process_time
    began = clock()
    work()
    return clock() - began


def seconds_per_token(loops: Sequence[Iterator[Sequence[Example]]], steps: Sequence[int]) -> list[float]:
    for loop in loops:
        next(loop)  # sets up, and warms the kernels
    seconds, batches = [0.0] * len(loops), [[] for _ in loops]
    for _ in range(TURNS):
        for side, loop in enumerate(loops):
            seconds[side] += timed(lambda: batches[side].extend(islice(loop, steps[side])))  # noqa: B023
    tokens = [sum(len(example.reply) for batch in done for example in batch) for done in batches]
    return [spent / count for spent, count in zip(seconds, tokens, strict=True)]


def compare(name: str, corpus: Path, options: argparse.Namespace) -> tuple[float, float]:
    """Return the reply tokens per second of the product and of the plain loop."""
    family = find_family(name)
    assert isinstance(family, DialogueFamily)
    # This is the families' shared preparation, which leaves the encoder's cache empty.
    course = DialogueFamily.prepare(family, Run(name, (corpus,), Path()), options)
    recipe, caching, steps = family.presets["small"].recipe, 0.0, (12, 4)
    if isinstance(course.model, ReflectionModel):
        # Every third question, with all of its answers, keeps the corpus's answers per question.
        questions = set(sorted({example.context for example in course.training})[::3])
        course.training = [example for example in course.training if example.context in questions]
        with start_accelerator().autocast():
            caching = timed(lambda: course.model.encoder.remember(questions))
        course.model.network.calibrate(list(course.model.encoder.remembered.values()))
        caching /= EPOCHS_PER_CACHE * sum(len(example.reply) for example in course.training)
        steps = (10, 1)
    product, plain = seconds_per_token([product_steps(course, recipe), plain_steps(course, recipe)], steps)
    return 1 / (product + caching), 1 / plain


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--dailydialog", type=Path, required=True)
    parser.add_argument("--cornell", type=Path, required=True)
    parser.add_argument("--counselchat", type=Path, required=True)
    parser.add_argument("--glove", type=Path, required=True)
    parser.set_defaults(no_filters=True, encoder=None)
    options = parser.parse_args()
    corpora = {"meena": options.dailydialog, "gru": options.cornell}
    corpora |= {"parallel-lstm": options.dailydialog, "reflection": options.counselchat}
    print("| Family | Product, reply tokens/s | Plain padded loop | Ratio |\n|---|---|---|---|")
    for name, corpus in corpora.items():
        product, plain = compare(name, corpus, options)
        print(f"| {name} | {product:,.0f} | {plain:,.0f} | {product / plain:.1f}× |", flush=True)


if __name__ == "__main__":
    main()
