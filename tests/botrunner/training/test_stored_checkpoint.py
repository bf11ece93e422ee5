"""A checkpoint of format 1 must keep opening, and keep giving the same outputs. Never regenerate it."""

import json
import shutil

import pytest
from safetensors.torch import load_file

from botrunner.backends.trained import load_model
from botrunner.errors import InputError
from botrunner.registry import load_bot
from tests.botrunner.training_runs import STORED


def test_opens_whole():
    model = load_model(STORED)
    assert model.network.state_dict().keys() == load_file(STORED / "model.safetensors").keys()
    assert {"family": "gru", **model.config.model_dump()} == json.loads((STORED / "config.json").read_text())


def test_gives_the_replies_and_perplexity_that_it_gave_when_trained():
    bot = load_bot({"backend": "trained", "path": STORED})
    samples = json.loads((STORED / "metrics.json").read_text())["samples"]
    assert [bot.reply(sample["context"]).text for sample in samples] == [s["reply"] for s in samples]
    (likelihood,) = bot.likelihoods([(["Do you like tea?"], "Yes, I love tea.")])
    assert likelihood.log_probability == pytest.approx(-7.7177, abs=1e-3)


def test_later_format_asks_for_an_upgrade(tmp_path):
    manifest = shutil.copytree(STORED, tmp_path / "copy") / "checkpoint.json"
    manifest.write_text(json.dumps(json.loads(manifest.read_text()) | {"format": 2}))
    with pytest.raises(InputError, match=r"format 2.*Upgrade"):
        load_model(manifest.parent)
