import json
import shutil

import pytest
from django.core.management import call_command
from django.core.management.base import CommandError

from annotation.management.commands.train import Command
from botrunner.errors import InputError
from tests.botrunner.training_runs import COUNSELLING, DIALOGUES, STORED, run_command, train


@pytest.fixture(scope="module")
def finished(tmp_path_factory):
    folder = tmp_path_factory.mktemp("run")
    metrics = train("gru", folder, "--epochs", 1, "--seed", 5)
    assert metrics == json.loads((folder / "metrics.json").read_text())
    return folder


def test_resuming_remembers_the_preset_and_seed_and_counts_on(finished, tmp_path):
    copy = shutil.copytree(finished, tmp_path / "copy")
    before = json.loads((copy / "metrics.json").read_text())
    after = run_command(Command(), "gru", "--data", DIALOGUES, "--out", copy, "--resume", "--epochs", 2)
    assert (after["preset"], after["steps"]) == ("tiny", 2 * before["steps"])
    assert after["validation_perplexity"] < before["validation_perplexity"]


def test_a_model_is_never_overwritten(finished):
    weights = (finished / "model.safetensors").read_bytes()
    with pytest.raises(InputError, match="Add --resume"):
        train("gru", finished)
    assert (finished / "model.safetensors").read_bytes() == weights


def test_a_folder_of_other_files_is_left_alone(tmp_path):
    (tmp_path / "config.json").write_text("mine")
    with pytest.raises(InputError, match="not an empty folder"):
        train("gru", tmp_path)


def test_resuming_on_other_data_is_refused(finished):
    with pytest.raises(InputError, match="trained on other data"):
        train("gru", finished, "--resume", data=COUNSELLING)


def test_resuming_with_other_filters_is_refused(tmp_path):
    train("meena", tmp_path, "--epochs", 1)
    with pytest.raises(InputError, match="options that it began with"):
        train("meena", tmp_path, "--resume", "--no-filters")


def test_fine_tuning_needs_the_same_family(tmp_path):
    with pytest.raises(InputError, match="holds a gru model"):
        train("meena", tmp_path, "--from", STORED)


def test_fine_tuning_refuses_new_vectors(tmp_path):
    with pytest.raises(InputError, match="--glove is for a new model"):
        train("gru", tmp_path, "--from", STORED, "--glove", "glove.txt")


def test_run_that_learnt_nothing_says_so(tmp_path, capsys):
    options = "--preset", "tiny", "--epochs", "1", "--learning-rate", "100"
    call_command(Command(), "gru", "--data", str(DIALOGUES), "--out", str(tmp_path), *options)
    assert "did not improve on the starting weights" in capsys.readouterr().err


def test_corpus_that_is_too_small_says_so_and_writes_nothing(tmp_path):
    (tmp_path / "one.txt").write_text("Hi!\nHello!\n")
    with pytest.raises(InputError, match="more dialogues"):
        train("meena", tmp_path / "out", data=tmp_path / "one.txt")
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize("options", [("--max-minutes", "nan"), ("--epochs", "0"), ("--adversarial",)])
def test_wrong_option_is_refused(options, tmp_path):
    with pytest.raises(CommandError, match=options[0]):
        train("gru", tmp_path, *options)
