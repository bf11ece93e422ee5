"""Reasoning is told from the answer: in text, and as a local model writes it token by token."""

import pytest
import torch

from botrunner.decoding.bot import LocalBot
from botrunner.decoding.model import Batch
from botrunner.decoding.pretrained import wrap_model
from botrunner.decoding.settings import Decoding
from botrunner.protocol import BotError, Prompt
from botrunner.reasoning import split_reasoning
from tests.botrunner.tiny_models import TEMPLATE, tiny_model, tiny_tokenizer

OPENING_TEMPLATE = TEMPLATE + "{% if add_generation_prompt %}<think>\n{% endif %}"


@pytest.mark.parametrize(
    ("text", "reasoning", "answer"),
    [
        ("<think>\nHm.\n</think>\n\nHi!", "Hm.", "Hi!"),
        ("<think> the user greets me\n</think>\nhi", "the user greets me", "hi"),
        ("<think>Hm</think> ok then", "Hm", "ok then"),
        ("<think>\n\n</think>\n\nHi!", "", "Hi!"),
        ("Hm.\n</think>\n\nHi!", "Hm.", "Hi!"),
        ("Hm. </think> Hi!", "Hm.", "Hi!"),
        ('Hm.</think>"Hi!"', "Hm.", '"Hi!"'),
        ("Hm.</think>```\nx\n```", "Hm.", "```\nx\n```"),
        ("An open ``` fence\n</think>\nHi!", "An open ``` fence", "Hi!"),
        ("</think>Hi!", "", "Hi!"),
        ("<think>A</think><think>B</think>Hi!", "A\n\nB", "Hi!"),
        ("[THINK]Hm.[/THINK]Hi!", "Hm.", "Hi!"),
        ("<|channel|>analysis<|message|>Hm.<|channel|>final<|message|>Hi!", "Hm.", "Hi!"),
        ("<think>\nHm, no answer", "Hm, no answer", ""),
        (
            "<think>Explain `</think>`.\n</think>\nUse </think> last.",
            "Explain `</think>`.",
            "Use </think> last.",
        ),
        ("They ask about <think> tags.\n</think>\nSure.", "They ask about <think> tags.", "Sure."),
    ],
)
def test_reasoning_is_split_off(text, reasoning, answer):
    assert split_reasoning(text) == (reasoning, answer)


@pytest.mark.parametrize("cut_off", [False, True])
@pytest.mark.parametrize(
    "text",
    [
        "Some models write <think> before they answer.",
        "The tag </think> ends the reasoning.",
        "It ends with </think>",
        "Write `</think>` to close it, or '</think>' in quotes.",
        "They write <think>like this</think> and then answer.",
        "<think> and </think> are tags.",
        "Like so:\n```\n<think>\nHm.\n</think>\nHi\n```",
        "Like so:\n\n<think>\nHm.\n</think>\n\nThen comes the answer.",
    ],
)
def test_an_answer_that_talks_about_the_tags_is_left_whole(text, cut_off):
    assert split_reasoning(text, cut_off=cut_off) == ("", text)


def test_an_answer_may_begin_with_the_tag_as_a_word_unless_it_was_cut_off():
    assert split_reasoning("<think> is a tag.") == ("", "<think> is a tag.")
    assert split_reasoning("<think> so the user", cut_off=True) == ("so the user", "")


class Recital(Batch):
    """Writes one of the scripts, each as likely as its weight."""

    def __init__(self, scripts, vocabulary):
        self.scripts, self.vocabulary, self.rows = scripts, vocabulary, [()]

    @property
    def logits(self):
        weights = torch.zeros(len(self.rows), self.vocabulary)
        for place, row in enumerate(self.rows):
            for script, weight in self.scripts.items():
                if script[: len(row)] == row:
                    weights[place, script[len(row)]] += weight
        return weights.log()

    def extend(self, parents, tokens):
        self.rows = [(*self.rows[p], t) for p, t in zip(parents.tolist(), tokens.tolist(), strict=True)]


def reciting(scripts, template=TEMPLATE, special=(), **decoding):
    tokenizer = tiny_tokenizer(template)
    tokenizer.add_tokens(list(special), special_tokens=True)
    model = wrap_model(tiny_model(), tokenizer)
    tokens = {tuple(tokenizer.encode(text + "<end>")): weight for text, weight in scripts.items()}
    model.start = lambda prompts: Recital(tokens, len(tokenizer))
    return LocalBot(model, Decoding(**{"max_tokens": 60} | decoding), {})


@pytest.mark.parametrize("special", [(), ("<think>", "</think>")])
@pytest.mark.parametrize(("template", "opening"), [(TEMPLATE, "<think>"), (OPENING_TEMPLATE, "")])
def test_a_local_models_reasoning_is_kept_apart_and_is_no_reply_when_cut_off(template, opening, special):
    script = {f"{opening}Let me see now.</think><pad>Hello there!": 1}
    reply = reciting(script, template, special).reply(["Hi"])
    assert (reply.reasoning, reply.text, reply.ending) == ("Let me see now.", "Hello there!", "stop")
    with pytest.raises(BotError, match="still reasoning at its limit of 12 tokens"):
        reciting(script, template, special, max_tokens=12).reply(["Hi"])


def test_channels_made_of_special_tokens_are_told_apart():
    script = "<|channel|>analysis<|message|>Hm.<start><|channel|>final<|message|>Hello!"
    reply = reciting({script: 1}, special=("<|channel|>", "<|message|>")).reply(["Hi"])
    assert (reply.reasoning, reply.text) == ("Hm.", "Hello!")


def test_a_sample_that_never_gets_to_its_answer_loses():
    bot = reciting({"Hm" * 40: 9, "So.</think>Hello!": 1}, OPENING_TEMPLATE, samples=60, temperature=1)
    assert bot.reply_to_all([Prompt(("Hi",), seed=0)])[0].text == "Hello!"


def test_filters_read_the_answer_and_not_the_reasoning():
    scripts = {"<think>I do like black cats</think>Me too!": 1, "<think>Hm</think>I do like black cats": 3}
    bot = reciting(scripts, samples=40, temperature=1, repetition_filter=True)
    assert bot.reply_to_all([Prompt(("I do like black cats",), seed=0)])[0].text == "Me too!"
