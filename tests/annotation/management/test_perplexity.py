import csv
import json
import math
import shutil

import pytest
import torch
from safetensors.torch import load_file, save_file

from annotation.management.commands.perplexity import Command
from botrunner.errors import InputError
from botrunner.families.perplexity import Example, shuffle_contexts, unigram_loss
from tests.botrunner.tiny_models import save_tiny_model
from tests.botrunner.training_runs import DIALOGUES, STORED, run_command, train


@pytest.fixture
def unseen(tmp_path):
    (tmp_path / "unseen.jsonl").write_text('{"turns": ["Hi!", "I like ZEBRAS!", "Good"]}\n')
    return tmp_path / "unseen.jsonl"


def test_uniform_model_has_the_perplexity_of_its_vocabulary(unseen, tmp_path):
    uniform = shutil.copytree(STORED, tmp_path / "uniform")
    weights = load_file(uniform / "model.safetensors")
    save_file({name: torch.zeros_like(w) for name, w in weights.items()}, uniform / "model.safetensors")
    size = json.loads((uniform / "config.json").read_text())["vocabulary"]
    # "i like zebras" and "good" are 6 tokens and 19 bytes with their ends; spelling "zebras" takes 7 bytes.
    per_byte = math.exp((6 * math.log(size) + 7 * math.log(256)) / 19)
    assert run_command(Command(), uniform, "--data", unseen)["bots"] == [
        {"bot": "uniform", "perplexity": pytest.approx(size), "perplexity_per_byte": pytest.approx(per_byte)}
    ]


def test_campaign_gives_a_metrics_file_of_its_local_bots(unseen, tmp_path):
    bots = {
        "generic": {"backend": "generic"},
        "gru": {"backend": "trained", "path": str(STORED), "decoding": "meena-full"},
        "llama": {"backend": "transformers", "model": save_tiny_model(tmp_path / "llama")},
    }
    (tmp_path / "campaign.yaml").write_text(json.dumps({"name": "pilot", "task": "static", "bots": bots}))
    report = run_command(Command(), tmp_path / "campaign.yaml", "--data", unseen, "--out", tmp_path / "m.csv")
    rows = list(csv.reader((tmp_path / "m.csv").read_text(encoding="utf-8-sig").splitlines()))
    assert rows[0] == ["bot", "perplexity", "perplexity_per_byte"]
    assert rows[1:] == [[str(value) for value in bot.values()] for bot in report["bots"]]
    assert [row[0] for row in rows[1:]] == ["gru", "llama"]


def test_two_bots_with_the_same_model_and_settings_get_the_same_perplexity(tmp_path):
    twin = {
        "backend": "transformers",
        "model": "HuggingFaceTB/SmolLM2-135M-Instruct",
        "precision": "bfloat16",
    }
    campaign = {"name": "pilot", "task": "static", "bots": {"one": twin, "two": twin}}
    (tmp_path / "campaign.yaml").write_text(json.dumps(campaign))
    one, two = run_command(Command(), tmp_path / "campaign.yaml", "--data", DIALOGUES, "--pairs", 3)["bots"]
    assert one | {"bot": "two"} == two


def test_training_data_gives_only_its_held_out_part(tmp_path):
    metrics = train("parallel-lstm", tmp_path, "--epochs", 1)
    report = run_command(Command(), tmp_path, "--data", DIALOGUES)
    assert (report["held_out_only"], report["pairs"]) == (True, metrics["held_out_pairs"])
    assert report["bots"][0]["perplexity"] == pytest.approx(metrics["validation_perplexity"])


def test_folder_that_is_no_checkpoint_is_named(unseen, tmp_path):
    with pytest.raises(InputError, match="is not a checkpoint"):
        run_command(Command(), tmp_path, "--data", unseen)


def test_unigram_model_adds_one_to_each_count():
    loss = unigram_loss([Example((), (4, 4, 2))], [Example((), (4, 3))], vocabulary=5)
    assert loss == pytest.approx(-(math.log(3 / 8) + math.log(1 / 8)) / 2)


def test_shuffling_leaves_no_reply_with_its_own_context():
    examples = [Example((number,), (number,)) for number in range(20)]
    shuffled = shuffle_contexts(examples)
    assert all(example.context != example.reply for example in shuffled)
    assert sorted(example.reply for example in shuffled) == [example.reply for example in examples]
