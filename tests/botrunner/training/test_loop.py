import json
import subprocess
import sys
from dataclasses import replace

import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from safetensors.torch import load_file
from torch import nn

from botrunner.errors import InputError
from botrunner.families.model import save_weights
from botrunner.training import loop
from botrunner.training.batching import bucket
from botrunner.training.loop import Lesson, fit
from botrunner.training.recipe import Recipe, inverse_square_root, warm_up_and_decay
from botrunner.training.run import Run
from tests.botrunner.training_runs import DIALOGUES

EXAMPLES = [[float(number % 7), 1.0] for number in range(40)]


@pytest.fixture(autouse=True)
def no_plot(monkeypatch):
    """Drawing takes longer than these lessons do. The families' tests draw it."""
    monkeypatch.setattr(loop, "plot_losses", lambda *_: None)


@pytest.fixture
def run(tmp_path):
    return Run("gru", (), tmp_path / "out", mixed_precision=False)


def make_lesson(epochs=4, dropout=0.0, **changes):
    torch.manual_seed(0)
    model = nn.Sequential(nn.Dropout(dropout), nn.Linear(2, 1))

    def loss(model, batch):
        return (model(batch) - 3).square().mean()

    lesson = Lesson(
        model,
        Recipe(epochs, batch_size=8, learning_rate=0.02),
        EXAMPLES,
        length=len,
        collate=torch.tensor,
        loss=loss,
        validate=lambda: {"validation_loss": loss(model, torch.tensor(EXAMPLES)).item()},
        save=lambda folder: save_weights(model, folder / "model.safetensors"),
    )
    return replace(lesson, **changes)


def test_patience_stops_the_run_and_the_best_model_is_kept(run):
    scores, seen = iter([0.1, 0.5, 0.9, 0.8, 0.9, 0.7, 1.0]), []

    def validate():
        seen.append(lesson.model[1].bias.clone())
        return {"accuracy": next(scores)}

    lesson = make_lesson(epochs=20, validate=validate, metric="accuracy", higher_is_better=True)
    outcome = fit(lesson, run)
    assert (outcome["stopped_by"], outcome["epochs"], outcome["best_step"]) == ("patience", 5, 10)
    assert torch.equal(load_file(run.out / "model.safetensors")["1.bias"], seen[2])


def test_budget_leaves_time_for_the_last_validation_and_the_schedule_follows_it(run, monkeypatch):
    clock, shares, plain = [0.0], [], make_lesson(epochs=1000)
    monkeypatch.setattr(Run, "seconds_spent", property(lambda _: clock[0]))

    def taking(seconds, work):
        def slowly(*arguments):
            clock[0] += seconds
            return work(*arguments)

        return slowly

    recipe = replace(plain.recipe, patience=None, schedule=lambda _, share: shares.append(share) or 1.0)
    slow = {"loss": taking(1, plain.loss), "validate": taking(10, plain.validate)}
    lesson = replace(plain, recipe=recipe, examples=EXAMPLES * 100, closing_validations=1, **slow)
    assert fit(lesson, replace(run, max_minutes=2))["stopped_by"] == "time"
    assert 105 <= clock[0] <= 110
    assert shares[0] == 0 and shares[-1] > 0.98


def test_validation_at_an_epochs_end_does_not_overrun_the_budget(run, monkeypatch):
    clock, plain = [0.0], make_lesson(epochs=1000)
    monkeypatch.setattr(Run, "seconds_spent", property(lambda _: clock[0]))

    def validate():
        clock[0] += 25
        return plain.validate()

    fit(replace(plain, validate=validate), replace(run, max_minutes=1))
    assert clock[0] <= 60


@pytest.mark.parametrize("fatal_step", [8, 13])
def test_interrupted_run_resumes_to_the_same_weights(run, tmp_path, monkeypatch, fatal_step):
    monkeypatch.setattr(loop.Trainer, "validation_is_due", lambda trainer: trainer.progress.position == 2)
    whole, broken, steps = make_lesson(dropout=0.3), make_lesson(dropout=0.3), []
    fit(whole, replace(run, out=tmp_path / "whole"))

    def failing(*arguments):
        steps.append(1)
        if len(steps) == fatal_step:
            raise KeyboardInterrupt
        return whole.loss(*arguments)

    with pytest.raises(KeyboardInterrupt):
        fit(replace(broken, loss=failing), run)
    resumed = make_lesson(dropout=0.3)
    assert fit(resumed, replace(run, resume=True))["steps"] == 20
    torch.testing.assert_close(resumed.model.state_dict(), whole.model.state_dict(), rtol=0, atol=0)


def test_accumulated_batches_learn_as_one_large_batch(run, tmp_path):
    large, parts = (
        make_lesson(recipe=Recipe(2, 40, 0.1)),
        make_lesson(recipe=Recipe(2, 10, 0.1, accumulation=4)),
    )
    assert fit(large, run)["steps"] == fit(parts, replace(run, out=tmp_path / "parts"))["steps"] == 2
    torch.testing.assert_close(parts.model.state_dict(), large.model.state_dict())


def test_diverging_run_stops_and_keeps_what_it_had(run):
    with pytest.raises(InputError, match="lower --learning-rate"):
        fit(make_lesson(loss=lambda model, batch: model(batch).sum() * torch.nan), run)
    assert load_file(run.out / "model.safetensors")["1.weight"].isfinite().all()


@settings(derandomize=True, max_examples=50, deadline=None)
@given(st.lists(st.integers(0, 50), max_size=300), st.integers(1, 9), st.integers(0, 99))
def test_buckets_hold_each_example_once(examples, size, seed):
    batches = bucket(examples, int, size, seed)
    assert sorted(example for batch in batches for example in batch) == sorted(examples)
    assert len(batches) == -(-len(examples) // size)


def test_buckets_need_little_padding():
    lengths = [number % 60 + 1 for number in range(6000)]
    assert sum(max(batch) * len(batch) for batch in bucket(lengths, int, 32, 0)) < 1.03 * sum(lengths)


def test_schedules():
    assert [inverse_square_root(10_000)(step, 0) for step in (0, 10_000, 40_000)] == [1, 1, 0.5]
    factors = [warm_up_and_decay(0.1, 0.5)(0, share) for share in (0.05, 0.3, 0.75, 1)]
    assert factors == pytest.approx([0.5, 1, 0.5, 0])


def test_two_processes_share_teacher_forcing_and_the_adversarial_rounds(tmp_path):
    launcher = [sys.executable, "-m", "torch.distributed.run", "--nproc-per-node", "2"]
    launcher += ["--rdzv-backend", "c10d", "--rdzv-endpoint", "127.0.0.1:0", "--local-addr", "127.0.0.1"]
    command = ["-m", "evalsite", "train", "parallel-lstm", "--adversarial", "--preset", "tiny", "--json"]
    command += ["--data", DIALOGUES, "--out", tmp_path / "out"]
    finished = subprocess.run([*launcher, *command], capture_output=True, text=True)
    assert finished.returncode == 0, finished.stderr
    metrics = json.loads(finished.stdout)
    assert metrics["validation_perplexity"] < metrics["unigram_perplexity"]
    # 119 pairs make eight batches of 16, which is four steps for two processes.
    assert json.loads((tmp_path / "out" / "history.json").read_text())["validations"][1]["step"] == 4
