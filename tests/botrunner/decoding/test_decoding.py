"""Search, filters and the local bot, on a model whose probabilities can be worked out by hand."""

import math
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from itertools import count

import pytest
import torch
from scipy.stats import chisquare

from botrunner.decoding import bot as local_bot
from botrunner.decoding.bot import NEUTRAL_REPLY, LocalBot
from botrunner.decoding.filters import repeats_a_turn
from botrunner.decoding.model import Batch, DialogueModel
from botrunner.decoding.processor import COMPUTE
from botrunner.decoding.safety import load_classifier
from botrunner.decoding.search import search
from botrunner.decoding.settings import Decoding
from botrunner.protocol import BotError, Prompt, Reply


class Chain(DialogueModel):
    """Each word's probability depends on the word before. A full stop ends the reply."""

    end_tokens = (0,)

    def __init__(self, following):
        self.words = list(dict.fromkeys([".", *following, *(w for row in following.values() for w in row)]))
        rows = [following.get(word, {".": 1}) for word in self.words]
        self.table = torch.tensor([[row.get(word, 0.0) for word in self.words] for row in rows]).log()
        self.rows_seen = []

    def encode_prompt(self, turns, max_tokens):
        return [self.words.index(turns[-1])]

    def encode_reply(self, text):
        return [self.words.index(word) for word in text.split()]

    def decode_reply(self, tokens):
        return " ".join(self.words[token] for token in tokens)

    def start(self, prompts):
        return ChainBatch(self, [prompt[-1] for prompt in prompts])


class ChainBatch(Batch):
    def __init__(self, chain, tokens):
        self.chain, self.logits = chain, chain.table[tokens]

    def extend(self, parents, tokens):
        self.chain.rows_seen.append(len(tokens))
        self.logits = self.chain.table[tokens]


FORK = {"go": {"a": 0.5, "b": 0.3, "c": 0.2}, "a": {"x": 0.4, "y": 0.3, ".": 0.3}, "b": {"z": 1.0}}


def texts(model, **decoding):
    (found,) = search(model, [model.encode_prompt(["go"], 0)], Decoding(**decoding), [7])
    return [model.decode_reply(candidate.tokens) for candidate in found]


def bot_of(following, **decoding):
    return LocalBot(Chain(following), Decoding(**decoding), {"backend": "chain"})


@pytest.mark.parametrize(
    ("sampling", "weights"),
    [
        ({"temperature": 1}, {"a": 5, "b": 3, "c": 2}),
        ({"temperature": 0.5}, {"a": 25, "b": 9, "c": 4}),
        ({"temperature": 1, "top_k": 2}, {"a": 5, "b": 3}),
        ({"temperature": 1, "top_k": 1000}, {"a": 5, "b": 3, "c": 2}),
        ({"temperature": 1, "top_p": 0.7}, {"a": 5, "b": 3}),
    ],
)
def test_samples_follow_the_tempered_and_truncated_distribution(sampling, weights):
    drawn = Counter(texts(Chain(FORK), samples=3000, max_tokens=1, **sampling))
    assert drawn.keys() == weights.keys()
    expected = [3000 * weight / sum(weights.values()) for weight in weights.values()]
    assert chisquare([drawn[word] for word in weights], expected).pvalue > 0.001


def test_samples_that_share_a_row_are_still_independent():
    model = Chain(FORK)
    drawn = Counter(texts(model, samples=3000, temperature=1))
    expected = {"a x": 600, "a y": 450, "a": 450, "b z": 900, "c": 600}
    assert chisquare([drawn[text] for text in expected], list(expected.values())).pvalue > 0.001
    assert model.rows_seen == [3, 3]


def test_ranking_is_by_the_models_own_log_probability_per_token_with_the_end_counted():
    model = Chain(FORK)
    (found,) = search(model, [[1]], Decoding(samples=200, temperature=2, top_k=2), [0])
    scores = {model.decode_reply(candidate.tokens): candidate.score for candidate in found}
    assert list(scores)[:2] == ["b z", "a x"]
    assert scores["b z"] == pytest.approx(math.log(0.3) / 3)
    assert scores["a x"] == pytest.approx(math.log(0.2) / 3)


def test_abandoning_hopeless_samples_saves_work_and_keeps_the_winner():
    # A sample can start badly and still win, by a long run of near certainties.
    hub = {".": 0.3, "a": 0.2, "b": 0.2, "c": 0.2, "go": 0.1}
    model = Chain({"go": hub, "a": hub, "b": hub, "c": {"c": 0.9, ".": 0.05, "a": 0.05}})
    arguments = model, [[1]] * 200, Decoding(samples=8, temperature=1, max_tokens=12), range(200)
    winners, work = [], []
    for best_only in (False, True):
        found = search(*arguments, best_only=best_only)
        winners.append([next(c for c in candidates if c.tokens) for candidates in found])
        work.append(sum(model.rows_seen))
        model.rows_seen.clear()
    assert winners[0] == winners[1]
    assert work[1] < work[0]


def test_scores_that_are_not_numbers_give_an_error_and_no_reply():
    with pytest.raises(BotError, match="not numbers"):
        bot_of({"go": {"a": math.nan}}).reply(["go"])


def test_beam_search_finds_what_greedy_search_misses():
    assert texts(Chain(FORK)) == ["a x"]
    assert texts(Chain(FORK), beams=3) == ["b z", "a x", "c"]


@pytest.mark.parametrize("decoding", [{}, {"beams": 3}, {"samples": 50, "temperature": 1}])
def test_banned_tokens_are_never_written(decoding):
    model = Chain(FORK)
    model.banned_tokens = tuple(model.encode_reply("a b"))
    assert set(texts(model, **decoding)) == {"c"}


@pytest.mark.parametrize("decoding", [{"temperature": 1}, {"beams": 2}])
def test_a_reply_depends_on_its_seed_and_not_on_its_company(decoding):
    bot = bot_of(FORK | {"b": {"z": 0.5, "b": 0.5}}, **decoding)
    prompts = [Prompt((word,), seed=seed) for seed in range(20) for word in ("go", "b")]
    assert bot.reply_to_all(prompts) == [bot.reply_to_all([prompt])[0] for prompt in prompts]


def test_a_drawn_seed_is_recorded_and_repeats_the_reply():
    bot = bot_of({"go": dict.fromkeys("abcdefghijklmnopqrst", 0.05)}, temperature=1)
    reply = bot.reply(["go"])
    assert bot.reply_to_all([Prompt(("go",), seed=reply.settings["seed"])]) == [reply]


def test_a_reply_that_was_cut_short_says_so():
    reply = bot_of({"go": {"go": 1}}, max_tokens=3).reply(["go"])
    assert (reply.text, reply.ending) == ("go go go", "length")


def test_an_end_token_can_close_the_text():
    bot = bot_of(FORK)
    bot.model.end_texts = {0: "!"}
    assert bot.reply(["go"]).text == "a x!"


def test_an_empty_candidate_loses_and_an_empty_reply_is_an_error():
    assert bot_of({"go": {".": 0.9, "a": 0.1}}, samples=100, temperature=1).reply(["go"]).text == "a"
    for temperature, retryable in ((0, False), (1, True)):
        with pytest.raises(BotError, match="empty") as caught:
            bot_of({"go": {".": 1}}, temperature=temperature).reply(["go"])
        assert caught.value.retryable is retryable


def test_a_prompt_that_breaks_the_model_spares_the_rest():
    outcomes = bot_of(FORK).reply_to_all([Prompt((word,)) for word in ("go", "unknown", "b")])
    assert [type(outcome) for outcome in outcomes] == [Reply, BotError, Reply]


@pytest.mark.parametrize("decoding", [{}, {"beams": 2}])
def test_the_deadline_stops_decoding_and_keeps_finished_replies(monkeypatch, decoding):
    bot = bot_of({"go": {"go": 1}, "b": {"z": 1}}, max_tokens=1000, **decoding)
    monkeypatch.setattr(local_bot.time, "monotonic", count().__next__)
    endless, brief = bot.reply_to_all([Prompt(("go",)), Prompt(("b",))], timeout=10)
    assert "in time" in str(endless) and endless.retryable
    assert brief.text == "z"
    assert len(bot.model.rows_seen) < 10


def test_the_deadline_covers_waiting_for_another_caller():
    with COMPUTE, ThreadPoolExecutor() as pool:
        (outcome,) = pool.submit(bot_of(FORK).reply_to_all, [Prompt(("go",))], 0.01).result()
    assert outcome.retryable
    assert bot_of(FORK).reply(["go"]).text == "a x"


def test_a_long_run_pauses_for_a_caller_with_an_earlier_deadline(monkeypatch):
    bulk, live = bot_of({"go": {"go": 1}}, max_tokens=5), bot_of(FORK)
    live.model.rows_seen = steps = bulk.model.rows_seen
    start = bulk.model.start

    def start_once_the_other_waits(prompts):
        pool.submit(live.reply_to_all, [Prompt(("go",))] * 2, 100)
        while len(COMPUTE.claims) < 2:
            time.sleep(0.001)
        return start(prompts)

    monkeypatch.setattr(bulk.model, "start", start_once_the_other_waits)
    with ThreadPoolExecutor() as pool:
        assert bulk.reply(["go"]).text == "go go go go go"
    assert steps == [2, 2, 1, 1, 1, 1]


def test_likelihoods_count_the_end_and_ignore_the_decoding():
    found = bot_of(FORK, temperature=3, top_k=1).likelihoods([(["go"], "a y"), (["go"], "c")])
    assert [math.exp(each.log_probability) for each in found] == pytest.approx([0.15, 0.2])
    assert [(each.tokens, each.bytes) for each in found] == [(3, 4), (2, 2)]


@pytest.mark.parametrize(
    ("candidate", "repeats"),
    [
        ("Well then, so you REALLY like to play tennis, how very nice for you", True),  # five in a row
        ("Well then, so you like to play tennis, how very nice for you", False),
        ("I like tennis on Sundays", True),  # all of it, in order
        ("I like golf on Sundays", True),  # four fifths
        ("I like golf on Mondays", False),
        ("Sundays on tennis like I", False),
        ("I like tennis", False),  # too short to count
    ],
)
def test_what_counts_as_repetition(candidate, repeats):
    assert repeats_a_turn(candidate, ["Hi!", "I really like to play tennis on Sundays.", "Oh?"]) is repeats


def test_the_repetition_filter_gives_the_next_best_or_a_neutral_reply():
    parrot = {"go": {"i": 0.8, "no": 0.2}, "i": {"do": 1}, "do": {"like": 1}, "like": {"cats": 1}}
    turns = ["I do like cats.", "go"]
    assert bot_of(parrot, samples=50, temperature=1).reply(turns).text == "i do like cats"
    assert bot_of(parrot, samples=50, temperature=1, repetition_filter=True).reply(turns).text == "no"
    reply = bot_of(parrot, repetition_filter=True).reply(turns)
    assert (reply.text, reply.settings["finish"]) == (NEUTRAL_REPLY, "filtered")
    assert reply.settings["repetition_filter"] is True


def test_the_safety_layer_drops_an_insult():
    rude = {"go": {"you": 0.8, "hello": 0.2}, "you": {"stupid": 1}, "stupid": {"idiot": 1}}
    assert bot_of(rude, samples=50, temperature=1).reply(["go"]).text == "you stupid idiot"
    assert bot_of(rude, samples=50, temperature=1, safety_filter=True).reply(["go"]).text == "hello"


def test_the_classifier_reads_to_the_end_of_a_long_text():
    padding = "The garden is lovely in spring. " * 36
    calm, rude = load_classifier(Decoding.safety_model).risks(["Hello", padding + "You stupid idiot. " * 6])
    assert calm < 0.5 < rude
