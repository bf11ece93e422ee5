"""What is particular to each dialogue family."""

import json
import math
import shutil

import pytest
import torch
from django.core.management import call_command
from safetensors.torch import load_file

from annotation.management.commands import attention
from botrunner.backends.trained import load_model
from botrunner.decoding.search import Candidate
from botrunner.errors import InputError
from botrunner.families import find_family
from botrunner.families.attention_map import trace_attention
from botrunner.families.dialogue import collate
from botrunner.families.gru import GruModel
from botrunner.families.parallel_lstm.adversarial import answer_greedily, self_conversation
from botrunner.families.parallel_lstm.model import ParallelModel
from botrunner.families.perplexity import Example
from botrunner.families.vocabulary import END, PAD, START, subword_tokenizer
from botrunner.registry import load_bot, parse_settings
from tests.botrunner.training_runs import COUNSELLING, STORED, train


def build_paper_preset(name):
    family = find_family(name)
    with torch.device("meta"):
        return family.model_class.network_class(family.presets["paper"].config)


def count(module):
    return sum(weight.numel() for weight in module.parameters())


def test_paper_meena_has_the_published_size():
    assert round(count(build_paper_preset("meena")) / 1e9, 1) == 2.6


def test_paper_reflection_decoder_has_the_published_lstm():
    assert count(build_paper_preset("reflection").lstm) == 2_625_536


def test_paper_parallel_lstm_has_the_published_layers():
    lstm = 4 * 300 * (100 + 300 + 2)
    assert count(build_paper_preset("parallel-lstm")) == 7000 * 100 + 2 * lstm + 601 * 3500 + 3501 * 7000


def test_paper_gru_has_the_published_widths():
    network = build_paper_preset("gru")
    assert (network.forwards.hidden_size, network.lower.input_size, network.upper.hidden_size) == (
        256,
        562,
        512,
    )


def test_subwords_spell_text_that_they_never_saw():
    tokenizer = subword_tokenizer(["a small corpus"], 300)
    text = "Ça va, 世界 🙂? It's 42 </s>."
    assert tokenizer.decode(tokenizer.encode(text).ids) == text


def test_word_models_normalise_as_published():
    text = "I’m sure Tom's dog WON'T bite, at 5 p.m."
    assert GruModel.normalise(text) == "i am sure toms dog will not bite at p m"
    assert ParallelModel.normalise(text) == "i am sure tom's dog will not bite , at 5 p . m ."


@pytest.mark.parametrize(("family", "frozen"), [("gru", True), ("parallel-lstm", False)])
def test_embedding_takes_its_width_and_start_from_glove(family, frozen, tmp_path):
    (tmp_path / "glove.txt").write_text('" 9 9 9\ntea 0.5 -1 2\nzebra 1 1 1\n')
    train(family, tmp_path / "out", "--glove", tmp_path / "glove.txt", "--epochs", 1)
    model = load_model(tmp_path / "out")
    (embedding,) = (weight for name, weight in model.network.state_dict().items() if "embedding" in name)
    vector = embedding[model.tokenizer.token_to_id("tea")].tolist()
    assert vector == pytest.approx([0.5, -1, 2], abs=0.1)
    assert (vector == [0.5, -1, 2]) == frozen


def test_attention_map_has_a_distribution_for_each_word_written(tmp_path):
    traced = trace_attention(load_model(STORED), "Do you like zebras?")
    assert traced.read == ["<s>", "do", "you", "like", "<unk>", "</s>"]
    assert traced.written == [*traced.reply.split(), "</s>"]
    torch.testing.assert_close(traced.weights.sum(1), torch.ones(len(traced.written)))
    call_command(attention.Command(), str(STORED), "Hi!", "--out", str(tmp_path / "map.png"))
    assert (tmp_path / "map.png").read_bytes().startswith(b"\x89PNG")


@pytest.fixture(scope="module")
def reflection(tmp_path_factory):
    folder = tmp_path_factory.mktemp("reflection")
    train("reflection", folder, "--epochs", 1, data=COUNSELLING)
    return folder


def test_reflection_bot_comes_with_its_notice(reflection):
    assert "gives no counselling" in parse_settings({"backend": "trained", "path": reflection}).notice


def test_cached_encoder_outputs_equal_fresh_ones(reflection):
    model = load_model(reflection)
    questions = [model.encode_context([text]) for text in ("I miss my dog.", "Why?", "I argue about money.")]
    fresh = model.present(questions)
    model.encoder.remember(questions)
    cached = model.present(questions)
    assert torch.equal(cached.mask, fresh.mask)
    torch.testing.assert_close(cached.values[cached.mask], fresh.values[fresh.mask])


def test_paper_reflection_writes_in_its_encoders_vocabulary(reflection, tmp_path):
    options = "--preset", "paper", "--epochs", 1, "--encoder", reflection / "encoder"
    train("reflection", tmp_path, *options, data=COUNSELLING)
    model = load_model(tmp_path)
    assert model.tokenizer.get_vocab() == model.encoder.tokenizer.get_vocab()
    name = "encoder/model.safetensors"
    torch.testing.assert_close(load_file(tmp_path / name), load_file(reflection / name), rtol=0, atol=0)


@pytest.fixture(scope="module")
def teacher_forced(tmp_path_factory):
    folder = tmp_path_factory.mktemp("teacher-forced")
    train("parallel-lstm", folder)
    return folder


@pytest.fixture(scope="module")
def adversarial(teacher_forced, tmp_path_factory):
    folder = tmp_path_factory.mktemp("adversarial")
    train("parallel-lstm", folder, "--adversarial", "--from", teacher_forced)
    return folder


def test_adversarial_rounds_keep_the_teacher_and_train_the_rest(teacher_forced, adversarial):
    start, model = load_model(teacher_forced).network, load_model(adversarial)
    torch.testing.assert_close(model.teacher.network.state_dict(), start.state_dict(), rtol=0, atol=0)
    assert torch.equal(model.discriminator.reader.embedding.weight, start.reader.embedding.weight)
    assert not torch.equal(model.network.output[-1].weight, start.output[-1].weight)
    assert json.loads((adversarial / "metrics.json").read_text())["discriminator_accuracy"] > 70
    assert load_bot({"backend": "trained", "path": adversarial}).reply(["Do you like tea?"]).text


def test_adversarial_run_resumes_at_its_next_round(adversarial, tmp_path):
    copy = shutil.copytree(adversarial, tmp_path / "copy")
    with pytest.raises(InputError, match="Resume it with --adversarial"):
        train("parallel-lstm", copy, "--resume")
    train("parallel-lstm", copy, "--resume", "--adversarial", "--rounds", 3)
    rounds = json.loads((copy / "adversarial" / "history.json").read_text())["rounds"]
    assert [row["round"] for row in rounds] == [1, 2, 3]


def test_round_that_time_cut_short_is_not_counted(teacher_forced, tmp_path):
    options = "--adversarial", "--from", teacher_forced, "--rounds", 1, "--max-minutes", 1e-9
    metrics = train("parallel-lstm", tmp_path, *options)
    assert (metrics["rounds"], metrics["stopped_by"]) == (0, "time")


def test_self_conversation_answers_the_generators_own_answer(teacher_forced):
    model = load_model(teacher_forced)
    context = model.encode_context(["Do you like tea?"])
    (opening,) = answer_greedily(model, [context])
    (pair,) = self_conversation(model, [Example(context, (END,))])
    assert pair.context == (START, *opening.tokens, END)
    assert pair.reply == (*answer_greedily(model, [pair.context])[0].tokens, END)


@torch.no_grad()
def test_discriminator_judges_a_token_as_its_one_hot_vector(adversarial):
    model = load_model(adversarial)
    context, replies = collate(model, [Example((START, 5, END), (6, 7, END)), Example((START, END), (8,))])
    one_hot = torch.nn.functional.one_hot(replies[replies != PAD], model.config.vocabulary).float()
    judge = model.discriminator
    torch.testing.assert_close(judge(context, replies, one_hot), judge(context, replies))


@pytest.mark.parametrize(
    ("confidences", "token_weights", "winner"),
    [
        ((0.95, 0.5), (-9, 9), "adversarial"),
        ((0.91, 0.95), (9, -9), "teacher-forced"),
        ((0.9, 0.1), (-9, 9), "teacher-forced"),
        ((0.1, 0.9), (9, -9), "adversarial"),
        ((0.1, 0.2), (0, 0), "adversarial"),
    ],
)
@torch.no_grad()
def test_a_sure_generator_wins_or_else_the_discriminator_chooses(
    adversarial, confidences, token_weights, winner
):
    model = load_model(adversarial)
    model.confidence, model.teacher.confidence = (lambda *_, value=value: value for value in confidences)
    _, weights = model.discriminator.unit.weight[0].split(model.discriminator.sizes)
    weights[10], weights[11] = token_weights
    answers = {"adversarial": Candidate((10,), -1.0, True), "teacher-forced": Candidate((11,), -1.0, True)}
    assert model.rank((START, END), *answers.values())[0] is answers[winner]


@pytest.mark.parametrize(("confidence", "kept"), [(0.21, 2), (0.19, 1)])
def test_previous_answer_joins_the_message_only_if_it_was_confident(teacher_forced, confidence, kept):
    model = load_model(teacher_forced)
    model.score = lambda *_: [math.log(confidence)]
    turns = ["Hi!", "Do you like tea?", "Yes, I love tea.", "Why?"]
    assert model.encode_prompt(turns, 10) == model.encode_context(turns[-kept:])
