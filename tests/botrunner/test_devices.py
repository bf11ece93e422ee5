"""What GPUs and Apple's MPS require of the code, checked on a CPU."""

import pytest
import torch
from accelerate import Accelerator
from torch import nn
from torch.overrides import TorchFunctionMode

from botrunner import load_bot
from botrunner.backends import trained
from botrunner.errors import InputError
from botrunner.protocol import Prompt, Reply
from botrunner.training import engine, loop
from botrunner.training.engine import Engine, start_accelerator
from botrunner.training.recipe import Recipe
from botrunner.training.run import Run
from tests.botrunner.tiny_models import tiny_model
from tests.botrunner.training_runs import STORED, train

TRAINED = {"backend": "trained", "path": STORED}


class WithoutFloat64(TorchFunctionMode):
    def __torch_function__(self, function, types, arguments=(), keywords=None):
        result = function(*arguments, **keywords or {})
        assert getattr(result, "dtype", None) != torch.float64, function
        return result


@pytest.mark.parametrize("decoding", ["meena-base", "meena-tuned", "beam"])
def test_decoding_needs_no_float64_which_mps_lacks(decoding):
    bot = load_bot(TRAINED | {"decoding": decoding})
    with WithoutFloat64():
        assert isinstance(bot.reply(["Hi!"]), Reply)


def test_resumed_adversarial_rounds_take_no_gradient_through_an_lstm_in_evaluation_mode(tmp_path):
    modes = set()

    def note_mode(module, inputs, outputs):
        if isinstance(module, nn.LSTM) and torch.is_grad_enabled():
            modes.add(module.training)

    train("parallel-lstm", tmp_path, "--adversarial", "--epochs", 1, "--rounds", 1)
    with nn.modules.module.register_module_forward_hook(note_mode):
        train("parallel-lstm", tmp_path, "--adversarial", "--rounds", 2, "--resume")
    assert modes == {True}


def test_gradients_are_unscaled_once_where_two_engines_share_weights(monkeypatch):
    accelerator = start_accelerator(mixed_precision=False)
    monkeypatch.setattr(Accelerator, "mixed_precision", "fp16")
    accelerator.native_amp, accelerator.scaler = True, torch.amp.GradScaler("cpu")
    model = nn.Linear(1, 1, bias=False)
    nn.init.zeros_(model.weight)
    recipe = Recipe(1, 1, learning_rate=1.0, optimiser=torch.optim.SGD, clip=10.0)
    for each in [Engine(accelerator, model, recipe) for _ in range(2)]:
        each.step([torch.tensor([3.0])], lambda model, batch: model(batch).sum())
    assert model.weight.item() == pytest.approx(-6)


@pytest.mark.parametrize(
    ("architecture", "fastest", "is_mixed"),
    [("t5", "fp16", False), ("t5", "bf16", True), ("bart", "fp16", True)],
)
def test_t5_is_never_trained_in_float16(architecture, fastest, is_mixed, monkeypatch, tmp_path):
    asked = []
    accelerator = start_accelerator()
    monkeypatch.setattr(engine, "fastest_precision", lambda: fastest)
    monkeypatch.setattr(loop, "start_accelerator", lambda mixed: asked.append(mixed) or accelerator)
    model = tiny_model(architecture).requires_grad_(True)
    loop.Trainer(loop.Lesson(model, Recipe(1, 1, 0.1), [0], *[None] * 5), Run("rationale", (), tmp_path))
    assert asked == [is_mixed]


def take_all_memory(*arguments, **keywords):
    torch.empty(2**60, dtype=torch.uint8)


def run_out_on_a_gpu(*arguments, **keywords):
    raise torch.OutOfMemoryError("CUDA out of memory. Tried to allocate 2.00 GiB")


@pytest.mark.parametrize("run_out", [take_all_memory, run_out_on_a_gpu])
def test_a_model_that_does_not_fit_says_so_and_what_to_do(run_out, monkeypatch, tmp_path):
    bot = load_bot(TRAINED)
    monkeypatch.setattr(bot.model, "start", run_out)
    (failure,) = bot.reply_to_all([Prompt(("Hi!",))])
    assert failure.retryable and str(failure).endswith("memory. Lower samples or max_tokens.")
    monkeypatch.setattr(trained, "load_model", run_out)
    with pytest.raises(InputError, match=r"does not fit in this host's memory\. Choose a smaller model"):
        load_bot(TRAINED)
    monkeypatch.setattr(loop.Trainer, "fit", run_out)
    with pytest.raises(InputError, match=r"memory\. Lower --batch-size"):
        train("gru", tmp_path)
