"""The perplexity of several local bots on the same held-out pairs."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from botrunner.corpora.dialogues import corpus_files, read_dialogues
from botrunner.corpora.threads import Pair, pairs_of, split_pairs
from botrunner.decoding.bot import LocalBot
from botrunner.errors import InputError, memory_explained
from botrunner.families.perplexity import spread
from botrunner.protocol import BotError
from botrunner.registry import LocalSettings, TrainedSettings, load_bot
from botrunner.training.checkpoint import fingerprint, read_manifest

CONTEXT_TURNS = 7
COLUMNS = ("bot", "perplexity", "perplexity_per_byte")


def was_trained_on(bots: Iterable[LocalSettings], data: Sequence[Path]) -> bool:
    """Whether any checkpoint, or one that it was fine-tuned from, learnt from one of these files."""
    checkpoints = (settings.path for settings in bots if isinstance(settings, TrainedSettings))
    learnt = {digest for path in checkpoints for digest in digests(read_manifest(path)["provenance"])}
    return any(fingerprint(file) in learnt for path in data for file in corpus_files(path))


def digests(provenance: dict[str, Any] | None) -> Iterator[str]:
    while provenance:
        yield from (file["sha256"] for file in provenance.get("data", []))
        provenance = provenance.get("fine_tuned_from")


def choose_pairs(data: Sequence[Path], limit: int, *, held_out_only: bool) -> list[Pair]:
    threads = read_dialogues(data)
    pairs = split_pairs(threads, CONTEXT_TURNS)[1] if held_out_only else pairs_of(threads, CONTEXT_TURNS)
    if not pairs:
        raise InputError("The data has no pairs that training did not see. Give --data other dialogues.")
    return spread(pairs, limit)


def measure_bots(bots: Mapping[str, Any], pairs: Sequence[Pair]) -> Iterator[tuple[str, float, float]]:
    """Yield each bot's name, perplexity per token and perplexity per byte."""
    for name, settings in bots.items():
        # Filters play no part in perplexity, so their classifier need not load.
        bot = load_bot(settings.model_copy(update={"safety_filter": False}))
        if not isinstance(bot, LocalBot):
            raise InputError(f"{name} is not a dialogue model, so it has no perplexity. Leave it out.")
        try:
            with memory_explained(f"Leave {name} out, or use a larger host."):
                figures = bot.perplexities(pairs)
        except BotError as error:
            raise InputError(f"{name} cannot score this data. {error}") from error
        yield name, *figures
