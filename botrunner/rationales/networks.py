"""Opening the pretrained networks that rationale models and simulators start from, or making toy ones."""

from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import Any, TypeVar

import torch
from rich.console import Console
from rich.progress import track
from tokenizers import ByteLevelBPETokenizer
from tokenizers.processors import TemplateProcessing
from transformers import PreTrainedTokenizerFast
from transformers.utils import logging

from botrunner.decoding import hub
from botrunner.training.batching import chunks, pad
from botrunner.training.engine import fastest_precision

T = TypeVar("T")

PAD, END = 0, 1  # in a toy tokenizer, as in T5's
TOY_VOCABULARY = 1_000
BATCH_SIZE = 64
LONGEST_INPUT = 512


def open_pretrained(auto_class: Any, name: str | Path, **config: Any) -> tuple[Any, Any]:
    """Return the model and tokenizer of a hub name or folder. Pickled weights are refused."""
    logging.set_verbosity_error()
    model = hub.from_pretrained(auto_class, str(name), dtype=torch.float32, **config)
    return model, hub.load_tokenizer(str(name))


def save_pretrained(model: Any, tokenizer: Any, folder: Path) -> None:
    logging.disable_progress_bar()
    model.save_pretrained(folder)
    tokenizer.save_pretrained(folder)


def toy_tokenizer(texts: Iterable[str]) -> Any:
    learner = ByteLevelBPETokenizer(add_prefix_space=True)
    learner.train_from_iterator(texts, TOY_VOCABULARY, special_tokens=["<pad>", "</s>"], show_progress=False)
    learner.post_processor = TemplateProcessing("$A </s>", "$A </s> $B </s>", [("</s>", END)])
    return PreTrainedTokenizerFast(tokenizer_object=learner._tokenizer, pad_token="<pad>", eos_token="</s>")


def open_for_inference(auto_class: Any, folder: Path) -> tuple[Any, Any]:
    """Open a model on the best device there is. T5 overflows in float16, so only bfloat16 will do."""
    model, tokenizer = open_pretrained(auto_class, folder)
    dtype = torch.bfloat16 if fastest_precision() == "bf16" else torch.float32
    return model.to(hub.best_device(), dtype).eval(), tokenizer


def tokenise(tokenizer: Any, *texts: list[str], longest: int = LONGEST_INPUT) -> list[list[int]]:
    """Return the ids of each text or, given two lists, of each pair of texts."""
    return tokenizer(*texts, truncation=True, max_length=longest).input_ids


def as_inputs(rows: Sequence[Sequence[int]], tokenizer: Any) -> dict[str, torch.Tensor]:
    ids = pad(rows, tokenizer.pad_token_id)
    return {"input_ids": ids, "attention_mask": pad([[1] * len(row) for row in rows], 0)}


def map_by_length(
    work: Callable[[list[Any]], Iterable[T]], rows: Sequence[Sequence[int]], description: str
) -> list[T]:
    """Apply `work` to batches of like length, and return its results in the rows' own order."""
    console = Console(stderr=True)
    batches = chunks(sorted(range(len(rows)), key=lambda index: len(rows[index])), BATCH_SIZE)
    results: dict[int, T] = {}
    silent = not (description and console.is_terminal)
    for batch in track(batches, description, console=console, transient=True, disable=silent):
        results.update(zip(batch, work([rows[index] for index in batch]), strict=True))
    return [results[index] for index in range(len(rows))]
