import json

import pytest
import torch
from safetensors.torch import load_file, save_file
from transformers import GenerationConfig

from botrunner import load_bot
from botrunner.decoding import pretrained
from botrunner.errors import InputError
from botrunner.protocol import Prompt
from tests.botrunner.tiny_models import TEMPLATE, save_tiny_model

PROMPTS = [Prompt(("Hello",), seed=seed) for seed in range(5)]


@pytest.fixture
def folder(tmp_path):
    save_tiny_model(tmp_path / "model")
    return tmp_path / "model"


def load(folder, **settings):
    return load_bot({"backend": "transformers", "model": str(folder), "max_tokens": 8, **settings})


def edit_config(folder, **changes):
    path = folder / "config.json"
    path.write_text(json.dumps(json.loads(path.read_text()) | changes))


def test_bots_that_name_one_model_share_its_weights(folder):
    base, tuned = load(folder, decoding="meena-base"), load(folder, decoding="meena-tuned", system="Be kind")
    assert base.model.weights is tuned.model.weights
    assert load(folder, precision="bfloat16").model.weights is not base.model.weights


def test_the_models_own_sampling_defaults_change_nothing(folder):
    before = load(folder).reply_to_all(PROMPTS)
    GenerationConfig(do_sample=True, top_k=1, repetition_penalty=3.0, eos_token_id=1).save_pretrained(folder)
    assert load(folder).reply_to_all(PROMPTS) == before
    assert len({reply.text for reply in before}) == len(PROMPTS)


def test_full_precision_weights_are_not_narrowed(folder):
    assert load(folder).reply(["Hello"]).settings["precision"] == "float32"


def test_a_hub_model_is_recorded_by_its_commit():
    bot = load("HuggingFaceTB/SmolLM2-135M-Instruct", decoding="greedy", max_tokens=12)
    reply = bot.reply(["What is the capital of France?"])
    assert "Paris" in reply.text
    assert len(reply.settings["revision"]) == 40


def test_pickled_weights_are_refused(folder):
    torch.save(load_file(folder / "model.safetensors"), folder / "pytorch_model.bin")
    (folder / "model.safetensors").unlink()
    with pytest.raises(InputError, match="weights in safetensors"):
        load(folder)


def test_a_models_own_code_runs_only_when_the_operator_names_the_model(folder, monkeypatch):
    edit_config(folder, model_type="own", auto_map={"AutoConfig": "own.Config"})
    (folder / "own.py").write_text("raise ValueError('own code ran')")
    monkeypatch.setattr("transformers.dynamic_module_utils.HF_MODULES_CACHE", str(folder.parent / "modules"))
    monkeypatch.setenv("EVALSITE_TRUST_REMOTE_CODE", "some/other")
    with pytest.raises(InputError, match="set EVALSITE_TRUST_REMOTE_CODE="):
        load(folder)
    monkeypatch.setenv("EVALSITE_TRUST_REMOTE_CODE", f"some/other, {folder}")
    with pytest.raises(InputError, match="own code ran"):
        load(folder)


def test_missing_weights_are_not_made_up(folder):
    weights = load_file(folder / "model.safetensors")
    del weights["lm_head.weight"]
    save_file(weights, folder / "model.safetensors")
    with pytest.raises(InputError, match=r"lm_head\.weight would be random"):
        load(folder)


@pytest.mark.parametrize("name", ["config.json", "model.safetensors", "tokenizer.json"])
@pytest.mark.parametrize("content", [None, "{", "[]"])
def test_a_damaged_folder_gets_a_message(folder, name, content):
    (folder / name).unlink()
    if content:
        (folder / name).write_text(content)
    with pytest.raises(InputError, match=str(folder)):
        load(folder)


def test_a_missing_folder_gets_a_message(tmp_path):
    with pytest.raises(InputError, match="no such folder"):
        load(tmp_path / "absent")


def test_a_model_that_cannot_write_is_refused(folder):
    edit_config(folder, architectures=["BertForMaskedLM"])
    with pytest.raises(InputError, match="cannot reply"):
        load(folder)


@pytest.mark.parametrize(
    ("architecture", "window", "cue", "limit"),
    [
        ("llama", 32_768, "", 1024),
        ("llama", 32_768, "<think>\n", 4096),
        ("llama", 1024, "", 256),
        ("bart", 160, "", 160),
    ],
)
def test_the_default_length_suits_an_assistant_and_the_models_window(
    tmp_path, architecture, window, cue, limit
):
    save_tiny_model(tmp_path, architecture, TEMPLATE + cue)
    edit_config(tmp_path, max_position_embeddings=window)
    assert load(tmp_path, max_tokens=None).decoding.max_tokens == limit


def test_longer_replies_come_in_smaller_batches_so_that_their_cache_fits(folder, monkeypatch):
    monkeypatch.setattr(pretrained, "REPLY_CACHE_BYTES", 256 * 1000)  # a token takes 256 bytes
    assert [load(folder, max_tokens=limit).batch_size for limit in (5, 100)] == [128, 10]


def test_a_reply_longer_than_the_model_is_refused_on_loading(folder):
    with pytest.raises(InputError, match="Lower max_tokens"):
        load(folder, max_tokens=160)
