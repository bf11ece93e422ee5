"""The bot that every local model becomes: it batches prompts, decodes, filters and ranks."""

import math
import secrets
import threading
import time
from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass
from typing import Any

import torch

from botrunner.decoding.filters import repeats_a_turn
from botrunner.decoding.model import DialogueModel, Tokens
from botrunner.decoding.search import Candidate, search
from botrunner.decoding.settings import Decoding
from botrunner.protocol import Bot, BotError, Prompt, Reply

NEUTRAL_REPLY = "Let's talk about something else."
ROWS_AT_ONCE = 64
SEEDS = 2**31

# One batch already fills the processor, and tokenizers and caches are not made for two callers.
COMPUTE = threading.Lock()


@dataclass(frozen=True)
class Likelihood:
    """A reply's log-probability in nats, and its length. The end counts as one token and one byte."""

    log_probability: float
    tokens: int
    bytes: int


class LocalBot(Bot):
    """A `DialogueModel` with its decoding. `record` says which model it is, in every reply's settings."""

    def __init__(self, model: DialogueModel, decoding: Decoding, record: dict[str, Any]) -> None:
        self.model = model
        self.decoding = decoding
        self.record = record | asdict(decoding)
        self.batch_size = max(1, ROWS_AT_ONCE // decoding.width)
        self.safety = None
        if decoding.safety_filter:
            from botrunner.decoding.safety import load_classifier  # only this needs transformers

            self.safety = load_classifier(decoding.safety_model)

    def reply_to_all(self, prompts: Sequence[Prompt], timeout: float | None = None) -> list[Reply | BotError]:
        deadline = math.inf if timeout is None else time.monotonic() + timeout
        outcomes: list[Reply | BotError] = []
        for first in range(0, len(prompts), self.batch_size):
            outcomes += self._answer_in_turn(prompts[first : first + self.batch_size], deadline)
        return outcomes

    def likelihoods(self, examples: Sequence[tuple[Sequence[str], str]]) -> list[Likelihood]:
        """Score each (turns, reply) under the model itself, whatever the decoding."""
        found: list[Likelihood] = []
        for first in range(0, len(examples), ROWS_AT_ONCE):
            contexts, texts = zip(*examples[first : first + ROWS_AT_ONCE], strict=True)
            with COMPUTE, torch.inference_mode():
                replies = [[*self.model.encode_reply(text), self.model.end_tokens[0]] for text in texts]
                prompts = [
                    self.model.encode_prompt(c, len(r)) for c, r in zip(contexts, replies, strict=True)
                ]
                totals = self.model.score(prompts, replies)
            found += map(Likelihood, totals, map(len, replies), (len(text.encode()) + 1 for text in texts))
        return found

    def propose(
        self, prompts: Sequence[Tokens], seeds: Sequence[int], deadline: float
    ) -> list[list[Candidate]]:
        """Each prompt's candidates, best first. A family with its own way of choosing overrides this."""
        return search(self.model, prompts, self.decoding, seeds, deadline)

    def _answer_in_turn(self, prompts: Sequence[Prompt], deadline: float) -> list[Reply | BotError]:
        patience = min(deadline - time.monotonic(), threading.TIMEOUT_MAX)
        if patience <= 0 or not COMPUTE.acquire(timeout=patience):
            return [too_slow() for _ in prompts]
        try:
            with torch.inference_mode():
                return self._answer_apart_on_failure(prompts, deadline)
        finally:
            COMPUTE.release()

    def _answer_apart_on_failure(self, prompts: Sequence[Prompt], deadline: float) -> list[Reply | BotError]:
        """Halving a failed batch isolates a bad prompt, and also gets round a shortage of memory."""
        if time.monotonic() > deadline:
            return [too_slow() for _ in prompts]
        try:
            seeds = [secrets.randbelow(SEEDS) if p.seed is None else p.seed for p in prompts]
            return self._answer(prompts, seeds, deadline)
        except BotError as error:
            failure = BotError(str(error))
        except (RuntimeError, IndexError, ValueError, TypeError, MemoryError) as error:
            short_of_memory = isinstance(error, torch.OutOfMemoryError | MemoryError)
            failure = BotError(
                f"The model failed: {type(error).__name__}: {error}", retryable=short_of_memory
            )
        if len(prompts) == 1:
            return [failure]
        halves = prompts[: len(prompts) // 2], prompts[len(prompts) // 2 :]
        return [outcome for half in halves for outcome in self._answer_apart_on_failure(half, deadline)]

    def _answer(self, prompts: Sequence[Prompt], seeds: list[int], deadline: float) -> list[Reply | BotError]:
        encoded = [self.model.encode_prompt(prompt.turns, self.decoding.max_tokens) for prompt in prompts]
        outcomes: dict[int, Reply | BotError] = {}
        waiting = list(range(len(prompts)))
        # Where nothing usable is left, sampling gets one more go.
        for attempt in range(2 if self.decoding.temperature else 1):
            draws = [seeds[place] % 2**64 + attempt * 2**64 for place in waiting]
            proposals = self.propose([encoded[place] for place in waiting], draws, deadline)
            unanswered = []
            for place, candidates in zip(waiting, proposals, strict=True):
                record = self.record | {"seed": seeds[place]}
                best = next(self._usable(candidates, prompts[place], record), None)
                outcomes[place] = best or self._last_resort(candidates, record)
                if candidates and not best:
                    unanswered.append(place)
            if not (waiting := unanswered):
                break
        return list(outcomes.values())

    def _usable(self, candidates: list[Candidate], prompt: Prompt, record: dict[str, Any]) -> Iterator[Reply]:
        """Candidates that pass the filters, lazily: usually only the best needs classifying."""
        for candidate in candidates:
            text = self.model.decode_reply(candidate.tokens).strip()
            if not text or (self.decoding.repetition_filter and repeats_a_turn(text, prompt.turns)):
                continue
            if self.safety is None or self.safety.risk(text) < self.decoding.safety_threshold:
                yield Reply(text, record | {"finish": "stop" if candidate.ended else "length"})

    def _last_resort(self, candidates: list[Candidate], record: dict[str, Any]) -> Reply | BotError:
        if not candidates:
            return too_slow()
        if any(self.model.decode_reply(candidate.tokens).strip() for candidate in candidates):
            return Reply(NEUTRAL_REPLY, record | {"finish": "filtered"})
        return BotError("The model's reply was empty.", retryable=self.decoding.temperature > 0)


def too_slow() -> BotError:
    return BotError("The model did not finish its reply in time.", retryable=True)
