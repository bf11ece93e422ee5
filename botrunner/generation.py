"""Writing a bot's replies to files, with no server or database.

NAME.jsonl is the journal: the bot's settings, then each reply as it is made. A later run carries on from it.
NAME.csv is written from the journal, for the `replies` backend.
"""

import json
import os
import time
import zlib
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from botrunner.errors import InputError
from botrunner.files.tables import write_csv
from botrunner.protocol import SEEDS, Bot, BotError, Prompt, Reply
from botrunner.registry import BotSettings, load_bot

Contexts = Mapping[str, tuple[str, ...]]

ATTEMPTS = 5
LONGEST_WAIT = 120.0
HOPELESS = 20  # failures in a row
CHANGEABLE = {"concurrency", "key_env", "queue"}  # these shape no reply
FORMER_MAX_TOKENS = 128  # journals of release 0.1.0 state it where the file gave none


@dataclass(frozen=True)
class Harvest:
    """What came of one bot's run. The fields are those of `evalsite generate --json`."""

    bot: str
    file: str | None  # None if there is no reply to write
    replies: int
    missing: int
    cut_off: int  # of the replies, by max_tokens
    error: str | None  # the cause of the last failure


class Journal:
    def __init__(self, path: Path, terms: dict[str, Any], contexts: Contexts) -> None:
        self.path = path
        self.contexts = contexts
        self.replies: dict[str, Reply] = {}
        self.heading = [terms]
        self.kept: dict[str, Any] = {}  # what is left open now, and was fixed when the run began
        # A crash can leave half a line at the end.
        lines = path.read_bytes().split(b"\n")[:-1] if path.exists() else []
        self.length = sum(len(line) + 1 for line in lines)
        if lines:
            self.recall(lines, terms)

    def recall(self, lines: list[bytes], terms: dict[str, Any]) -> None:
        try:
            earlier, *entries = map(json.loads, lines)
            for entry in entries:
                if tuple(entry["turns"]) == self.contexts.get(entry["id"]):
                    self.replies[entry["id"]] = read_entry(entry)
            if terms.get("max_tokens") is None and earlier.get("max_tokens") == FORMER_MAX_TOKENS:
                self.kept = {"max_tokens": FORMER_MAX_TOKENS}
            terms = terms | self.kept
            changed = [name for name in terms | earlier if terms.get(name) != earlier.get(name)]
        except (ValueError, KeyError, TypeError, AttributeError):
            raise InputError(f"{self.path} is not a journal of replies. Give another --out.") from None
        if changed:
            raise InputError(
                f"{self.path} was made with other settings ({', '.join(changed)}). "
                "Put them back, or give another --out."
            )
        self.heading = []

    def add(self, replies: dict[str, Reply]) -> None:
        entries = [
            {"id": key, "turns": self.contexts[key], "reply": reply.text, "settings": reply.settings}
            | {"reasoning": reply.reasoning, "ending": reply.ending}
            for key, reply in replies.items()
        ]
        with self.path.open("ab") as file:
            file.truncate(self.length)
            self.length += file.write(
                b"".join(json.dumps(e).encode() + b"\n" for e in self.heading + entries)
            )
            file.flush()
            os.fsync(file.fileno())
        self.heading = []
        self.replies |= replies


def read_entry(entry: dict[str, Any]) -> Reply:
    # Release 0.1.0 noted the ending among the settings alone.
    is_cut_off = entry.get("ending", entry["settings"].get("finish")) == "length"
    reasoning = entry.get("reasoning", "")
    return Reply(entry["reply"], entry["settings"], reasoning, "length" if is_cut_off else "stop")


def write_replies(
    name: str,
    settings: BotSettings,
    contexts: Contexts,
    folder: Path,
    seed: int = 0,
    on_progress: Callable[[int], object] = lambda replies: None,
) -> Harvest:
    """Have the bot answer each context that it has not yet answered in `folder`."""
    table = folder / f"{name}.csv"
    terms = settings.model_dump(mode="json", exclude=CHANGEABLE) | {"seed": seed}
    with sole_use(folder):
        journal = Journal(folder / f"{name}.jsonl", terms, contexts)
        if not journal.length and (taken := [path for path in (table, journal.path) if holds_data(path)]):
            raise InputError(f"{taken[0]} is in the way. Move it, or give another --out.")
        try:
            cause = answer_the_rest(settings, journal, f"{seed}/{name}", on_progress)
        finally:
            if journal.replies:
                answered = ((key, journal.replies[key]) for key in contexts if key in journal.replies)
                rows = ((key, reply.text, reply.ending, reply.reasoning) for key, reply in answered)
                write_csv(table, ["id", "reply", "ending", "reasoning"], rows)
    cut_off = sum(reply.ending == "length" for reply in journal.replies.values())
    made = len(journal.replies)
    error = cause if settings.can_chat else None  # a file of replies may have gaps
    return Harvest(name, str(table) if made else None, made, len(contexts) - made, cut_off, error)


def holds_data(path: Path) -> bool:
    return path.exists() and path.stat().st_size > 0


@contextmanager
def sole_use(folder: Path) -> Iterator[None]:
    folder.mkdir(parents=True, exist_ok=True)
    try:
        with FileLock(folder / ".generate.lock", timeout=0):
            yield
    except Timeout:
        raise InputError(f"Another run is writing to {folder}. Wait for it, or give another --out.") from None


def answer_the_rest(
    settings: BotSettings, journal: Journal, salt: str, on_progress: Callable[[int], object]
) -> str | None:
    """Fill the journal, and return the cause of the last failure."""
    on_progress(len(journal.replies))
    prompts = [
        Prompt(turns, key, zlib.crc32(f"{salt}/{key}".encode()) % SEEDS)
        for key, turns in journal.contexts.items()
        if key not in journal.replies
    ]
    if not prompts:
        return None
    settings = settings.model_copy(update=journal.kept)
    # The hub may have moved on since the run began.
    first_reply = next(iter(journal.replies.values()), None)
    bot = load_bot(settings.completed_by(first_reply) if first_reply else settings)
    cause, failures = None, 0
    for first in range(0, len(prompts), bot.batch_size):
        before = len(journal.replies)
        errors = answer_with_retries(bot, prompts[first : first + bot.batch_size], journal)
        on_progress(len(journal.replies))
        cause = str(errors[-1]) if errors else cause
        # A bot that has answered before may refuse some contexts and still be well.
        ominous = [error for error in errors if error.retryable or not (journal.replies or error.refused)]
        failures = 0 if len(journal.replies) > before else failures + len(ominous)
        if failures >= HOPELESS and settings.can_chat:
            break
    return cause


def answer_with_retries(bot: Bot, prompts: list[Prompt], journal: Journal) -> list[BotError]:
    """Record the replies as they come, and return the failures that remain."""
    errors: dict[str, BotError] = {}
    for attempt in range(ATTEMPTS):
        if attempt:
            time.sleep(
                min(max(errors.pop(prompt.id).pause_after(attempt) for prompt in prompts), LONGEST_WAIT)
            )
            prompts = [replace(prompt, seed=((prompt.seed or 0) + 1) % SEEDS) for prompt in prompts]
        outcomes = dict(zip((prompt.id for prompt in prompts), bot.reply_to_all(prompts), strict=True))
        if replies := {key: outcome for key, outcome in outcomes.items() if isinstance(outcome, Reply)}:
            journal.add(replies)
        errors |= {key: outcome for key, outcome in outcomes.items() if isinstance(outcome, BotError)}
        prompts = [prompt for prompt in prompts if prompt.id in errors and errors[prompt.id].retryable]
        if not prompts:
            break
    return list(errors.values())
