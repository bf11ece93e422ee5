import json
import shutil
import statistics

import pytest

from botrunner import load_bot
from botrunner.corpora.circa import read_circa
from botrunner.errors import InputError
from botrunner.families.simulator import choose_views
from botrunner.protocol import BotError
from botrunner.rationales.explainer import Explainer
from botrunner.rationales.files import read_rationales
from botrunner.rationales.prompts import write_request
from botrunner.rationales.simulator import Simulator
from tests.rationales import CIRCA, CORPORA, run, run_json, toy_model, toy_simulator, train_toy


def read_json(path):
    return json.loads(path.read_text())


def test_the_checkpoint_with_the_best_validation_accuracy_is_kept(tmp_path):
    metrics, history = read_json(toy_model() / "metrics.json"), read_json(toy_model() / "history.json")
    assert (
        metrics["validation_accuracy"]
        == max(row["validation_accuracy"] for row in history["validations"])
        > 0
    )
    assert metrics["mixture"].startswith("circa 24, esnli_train 12, esnli_train_explained 12")
    (written,) = run_json(
        "rationales", toy_model(), "--data", CIRCA, "--split", "validation", "--out", tmp_path
    )["runs"]
    assert written["rows"] == len(read_rationales(tmp_path / "validation.csv")) == 8
    assert read_json(tmp_path / "validation.json") == written


def test_several_seeds_are_summarised_by_mean_and_sd(tmp_path):
    options = ("--seeds", "--baseline", "circa-only", "--setting", "matched", "--epochs", 5)
    metrics = train_toy("rationale", tmp_path / "runs", *options, data=[CIRCA])
    accuracies = [run["test_accuracy"] for run in metrics["runs"]]
    assert [run["seed"] for run in metrics["runs"]] == [13, 948, 2756]
    assert metrics["test_accuracy"] == pytest.approx(statistics.mean(accuracies))
    assert metrics["test_accuracy_sd"] == pytest.approx(statistics.stdev(accuracies))

    models = sorted(tmp_path.glob("runs/seed-*"))
    again = run_json("rationales", *models, "--data", CIRCA, "--out", tmp_path / "out")
    assert again["accuracy"]["test"]["mean"] == pytest.approx(
        statistics.mean(r["accuracy"] for r in again["runs"])
    )
    assert len({path.read_text() for path in tmp_path.glob("out/seed-*/test.csv")}) == 3
    with pytest.raises(InputError, match="gives no explanations"):
        load_bot({"backend": "trained", "path": models[0]})


def test_a_run_cannot_resume_as_another_study(tmp_path):
    shutil.copytree(toy_model(), tmp_path / "run")
    with pytest.raises(InputError, match="another --setting"):
        train_toy("rationale", tmp_path / "run", "--resume", "--setting", "matched")


def test_any_t5_in_a_folder_can_be_fine_tuned(tmp_path):
    metrics = train_toy("rationale", tmp_path / "run", "--model", toy_model(), "--epochs", 1)
    assert (
        metrics["validation_loss"]
        < read_json(toy_model() / "history.json")["validations"][0]["validation_loss"] / 2
    )


def test_a_user_can_ask_about_their_own_dialogue():
    said = run_json("rationales", toy_model(), "--question", "Are you cold?", "--answer", "I'm shivering.")
    assert said["hypothesis"] == "I am cold."
    assert said["output"].startswith(said["prediction"])
    with pytest.raises(InputError, match="both --question and --answer"):
        run("rationales", toy_model(), "--question", "Are you cold?")


def test_a_table_without_labels_gets_rationales_and_no_accuracy_and_is_not_overwritten(tmp_path):
    (path := tmp_path / "mine.csv").write_text("question,answer\nAre you cold?,I'm shivering.\n")
    arguments = ("rationales", toy_model(), "--dialogues", path, "--out", tmp_path)
    (written,) = run_json(*arguments)["runs"]
    assert (written["rows"], written["accuracy"]) == (1, None)
    with pytest.raises(InputError, match="already there"):
        run(*arguments)


def test_as_a_bot_the_model_writes_what_the_command_does_and_does_not_chat():
    bot = load_bot({"backend": "trained", "path": toy_model(), "simulator": toy_simulator()})
    dialogue = read_circa(CIRCA)[0]
    (expected,) = Simulator(toy_simulator()).simulate(Explainer(toy_model()).explain([dialogue]))
    reply = bot.reply([write_request(dialogue)])
    assert (reply.text, reply.settings["guesses"]) == (expected.output, expected.guesses)
    with pytest.raises(BotError, match="does not chat"):
        bot.reply(["Hi!"])


def test_the_simulator_learns_predictions_not_gold_labels_and_counts_what_it_left_out(tmp_path):
    metrics = read_json(toy_simulator() / "metrics.json")
    assert (metrics["training_rows"], metrics["left_out_unparsed"]) == (40, 1)
    held_out = toy_simulator().parent / "validation.csv"
    figures = run_json("las", held_out, "--simulator", toy_simulator(), "--out", tmp_path / "simulated.csv")
    # Every gold label is yes and half the predictions are no, which only the explanations reveal.
    assert (figures["leaking"]["rows"], figures["leaking"]["xe"], figures["las"]) == (20, 20, None)
    assert all(row.leaked for row in read_rationales(tmp_path / "simulated.csv"))


def test_two_fifths_of_a_batch_lose_the_explanation_and_one_fifth_the_input():
    views = choose_views(20)
    assert [views.count(view) for view in ("xe", "x", "e")] == [8, 8, 4]


def test_a_simulator_needs_rationales_to_learn_from(tmp_path):
    with pytest.raises(InputError, match="evalsite rationales --split all"):
        train_toy("simulator", tmp_path / "run", data=CORPORA[:1])


@pytest.mark.parametrize("start", ["--from", "--model"])
def test_fine_tuning_cannot_test_on_rows_that_were_trained_on(tmp_path, start):
    with pytest.raises(InputError, match=r"was trained on .* rows that this split holds out"):
        train_toy("rationale", tmp_path / "run", start, toy_model(), "--setting", "matched")


def test_a_table_that_splits_otherwise_is_refused(tmp_path):
    header, *rows = CIRCA.read_text().splitlines()
    (tmp_path / "circa-data.tsv").write_text("\n".join([header, *rows[:-1]]))
    with pytest.raises(InputError, match=r"was trained on .* rows that this split holds out"):
        run("rationales", toy_model(), "--data", tmp_path / "circa-data.tsv", "--out", tmp_path / "out")
