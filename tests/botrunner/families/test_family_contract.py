"""What every dialogue family must do."""

import json
import math
import shutil
from argparse import Namespace
from dataclasses import replace
from hashlib import sha256

import pytest
import torch

from botrunner.backends.trained import load_model
from botrunner.corpora.dialogues import read_dialogues
from botrunner.corpora.threads import Pair
from botrunner.decoding.model import DialogueModel
from botrunner.decoding.settings import DecodingChoices
from botrunner.errors import InputError
from botrunner.families import FAMILIES, find_family
from botrunner.families.bot import FamilyBot
from botrunner.families.dialogue import DialogueFamily, collate, teacher_forcing
from botrunner.families.perplexity import encode_pairs
from botrunner.families.vocabulary import END, PAD, START
from botrunner.registry import load_bot
from botrunner.training.loop import fit
from botrunner.training.run import Run
from tests.botrunner.training_runs import DIALOGUES, train

NAMES = [name for name in FAMILIES if isinstance(find_family(name), DialogueFamily)]
PAIRS = [
    Pair(("do you like tea",), "yes i love tea"),
    Pair(("where is the station and where is the park today",), "no"),
    Pair(("good night",), "the birds in my garden eat the beans and the roses"),
    Pair(("my dog is ill",), "i am sorry to hear that"),
]


@pytest.fixture(scope="module", params=NAMES)
def family(request):
    return request.param


@pytest.fixture(scope="module")
def folder(family, tmp_path_factory):
    out = tmp_path_factory.mktemp(family)
    train(family, out)
    return out


@pytest.fixture(scope="module")
def model(folder):
    return load_model(folder)


@torch.no_grad()
def token_losses(model, examples):
    return model.network(*collate(model, examples))


def test_training_beats_the_unigram_model(folder):
    metrics = json.loads((folder / "metrics.json").read_text())
    assert metrics["validation_perplexity"] < metrics["unigram_perplexity"]


def test_checkpoint_holds_no_pickle_and_no_leftovers(folder):
    assert {path.suffix for path in folder.rglob("*") if path.is_file()} == {".json", ".safetensors", ".png"}
    assert not list(folder.glob(".*"))


def test_reloaded_model_has_the_perplexity_that_training_reported(folder, model):
    _, held_out, _ = find_family(model.family).select(
        model, read_dialogues([DIALOGUES]), Namespace(no_filters=False, safety_filter=False)
    )
    reported = json.loads((folder / "metrics.json").read_text())["validation_perplexity"]
    assert FamilyBot(model).perplexities(held_out)[0] == pytest.approx(reported, rel=1e-5)


def test_overfits_a_few_pairs_and_reloads_to_the_same_replies(family, tmp_path):
    torch.manual_seed(0)
    kind, corpus = find_family(family), tmp_path / "pairs.txt"
    # The last dialogue is held out.
    corpus.write_text("".join(f"{turn}\n{reply}\n\n" for (turn,), reply in PAIRS) + "my dog\nno tea")
    run = Run(family, (corpus,), tmp_path / "out", preset="tiny")
    course = kind.prepare(run, Namespace(glove=None, encoder=None, no_filters=True))
    model, examples = course.model, course.training
    recipe = replace(kind.presets["tiny"].recipe, epochs=1, batch_size=8, learning_rate=0.02)
    lesson = teacher_forcing(replace(course, training=examples * 200, held_out=examples), recipe)
    fit(replace(lesson, length=lambda _: 0), run)  # unsorted, or each batch would be copies of one pair

    reloaded = load_model(run.out)
    bot = FamilyBot(reloaded, DecodingChoices(decoding="greedy"))
    assert [bot.reply(pair.context).text for pair in PAIRS] == [pair.reply for pair in PAIRS]
    model.network.eval()
    torch.testing.assert_close(
        token_losses(reloaded, examples), token_losses(model, examples), atol=0.01, rtol=0
    )


def test_padding_changes_nothing(model):
    examples = encode_pairs(model, PAIRS)
    for example, together in zip(examples, token_losses(model, examples), strict=True):
        (alone,) = token_losses(model, [example])
        torch.testing.assert_close(together[: len(alone)], alone, atol=1e-4, rtol=0)
        assert not together[len(alone) :].any()


@torch.no_grad()
def test_cannot_see_the_future(model):
    context, replies = collate(model, encode_pairs(model, PAIRS[2:3]))
    altered = replies.clone()
    altered[0, 5:] = replies[0, 0]
    before, after = (model.network.features(context, tokens) for tokens in (replies, altered))
    # The features at a position predict its token, so they may depend on earlier tokens only.
    torch.testing.assert_close(before[:6], after[:6])
    assert not torch.allclose(before[6], after[6])


@torch.no_grad()
def test_decodes_incrementally_as_in_one_pass(model):
    contexts, replies = zip(*encode_pairs(model, PAIRS), strict=True)
    token_by_token = DialogueModel.score(model, contexts, replies)
    assert token_by_token == pytest.approx(model.score(contexts, replies), abs=1e-3)


@torch.no_grad()
def test_rows_can_branch_and_end_while_decoding(model):
    contexts = [example.context for example in encode_pairs(model, PAIRS[:3])]
    batch = model.start(contexts)
    batch.extend(torch.tensor([0, 0, 2]), torch.tensor([5, 6, 7]))
    batch.extend(torch.tensor([1, 0, 2]), torch.tensor([8, 9, 10]))
    for row, (owner, tokens) in enumerate([(0, [6, 8]), (0, [5, 9]), (2, [7, 10])]):
        features = model.network.features(model.present([contexts[owner]]), torch.tensor([[*tokens, END]]))
        torch.testing.assert_close(batch.logits[row], model.network.predict(features)[-1], atol=1e-4, rtol=0)


def test_context_changes_the_prediction(model):
    first, second = encode_pairs(model, PAIRS[:2])
    losses = token_losses(model, [first, first._replace(context=second.context)])
    assert not torch.allclose(losses[0], losses[1])


def test_markers_in_a_message_stay_text(model):
    tokens = model.encode_context(["<s> <pad> </s> hello"])
    assert not {START, PAD, END} & set(tokens[1:-1])


def test_long_conversation_is_cut_to_what_the_model_reads(model):
    assert len(model.encode_prompt(["i like tea " * 200] * 9, 10)) == model.config.context_tokens


@pytest.mark.parametrize("decoding", ["greedy", "beam", "meena-base"])
def test_serves_as_a_bot(folder, family, decoding):
    bot = load_bot({"backend": "trained", "path": folder, "decoding": decoding})
    reply = bot.reply(["Hi!", "Ça va, 世界 🙂?", "Do you like tea?"])
    assert reply.text
    assert (reply.settings["family"], reply.settings["decoding"]) == (family, decoding)
    assert reply.settings["weights_sha256"] == sha256((folder / "model.safetensors").read_bytes()).hexdigest()


def test_fine_tuning_starts_from_the_checkpoint(folder, family, model, tmp_path):
    train(family, tmp_path, "--from", folder, "--epochs", 1)
    first, *_ = json.loads((tmp_path / "history.json").read_text())["validations"]
    earlier = json.loads((folder / "metrics.json").read_text())
    assert first["validation_loss"] == pytest.approx(math.log(earlier["validation_perplexity"]), abs=0.02)
    provenance = json.loads((tmp_path / "checkpoint.json").read_text())["provenance"]
    assert provenance["fine_tuned_from"]["data"][0]["file"] == "dialogues.jsonl"
    assert load_model(tmp_path).tokenizer.get_vocab() == model.tokenizer.get_vocab()


@pytest.mark.parametrize("name", ["checkpoint.json", "config.json", "tokenizer.json", "model.safetensors"])
def test_truncated_file_is_named(folder, name, tmp_path):
    copy = shutil.copytree(folder, tmp_path / "copy")
    (copy / name).write_bytes((copy / name).read_bytes()[:40])
    with pytest.raises(InputError, match=f"{name} is missing or damaged"):
        load_model(copy)
