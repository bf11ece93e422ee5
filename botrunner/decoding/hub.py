"""Loading models from the Hugging Face hub or a folder: safetensors only, and no code of theirs."""

import os
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NoReturn
from unittest.mock import patch

import torch
from transformers import AutoConfig, AutoTokenizer
from transformers.utils import cached_file, extract_commit_hash, logging

from botrunner.errors import NO_MEMORY, InputError, is_out_of_memory

TRUST_VARIABLE = "EVALSITE_TRUST_REMOTE_CODE"

# The library changes torch's global defaults while it loads.
LOADING = threading.RLock()


def best_device() -> torch.device:
    return torch.device("cuda" if torch.cuda.is_available() else "cpu")


def find_commit(name: str, revision: str | None) -> str | None:
    """The commit that a hub model's revision now stands for. A folder has none."""
    if Path(name).is_dir():
        return None
    if Path(name).is_absolute():
        raise InputError(f"Cannot load the model {name}: this host has no such folder. Check the path.")
    with explained(name):
        return extract_commit_hash(cached_file(name, "config.json", revision=revision), None)


def load_config(name: str, revision: str | None = None) -> Any:
    with explained(name):
        return AutoConfig.from_pretrained(name, **options(name, revision))


def load_tokenizer(name: str, revision: str | None = None) -> Any:
    with explained(name):
        tokenizer: Any = AutoTokenizer.from_pretrained(name, **options(name, revision))
    # Without its files the library builds a tokenizer that knows special tokens alone.
    if not tokenizer.decode(tokenizer.encode("hello"), skip_special_tokens=True).strip("▁ "):
        raise InputError(f"{name} has no tokenizer. Save it beside the weights with save_pretrained.")
    return tokenizer


def from_pretrained(kind: Any, name: str, revision: str | None = None, **arguments: Any) -> Any:
    """Load a model onto the CPU with one of the library's classes. Weights that it lacks are random."""
    logging.disable_progress_bar()
    with explained(name):
        return kind.from_pretrained(name, use_safetensors=True, **options(name, revision), **arguments)


def load_weights(kind: Any, name: str, revision: str | None, dtype: torch.dtype) -> Any:
    """Load a model that must be complete, in evaluation mode."""
    model, report = from_pretrained(kind, name, revision, dtype=dtype, output_loading_info=True)
    if missing := sorted(report["missing_keys"]):
        raise InputError(
            f"{name} is not a complete {type(model).__name__}: {missing[0]} would be random. "
            "Name a model that was trained for this job."
        )
    return model.eval()


def options(name: str, revision: str | None) -> dict[str, Any]:
    # A campaign file can come through the console, so only the host's operator may allow a model's code.
    trusted = [model.strip() for model in os.environ.get(TRUST_VARIABLE, "").split(",")]
    return {"revision": revision, "trust_remote_code": name in trusted}


def refuse_pickle(path: object, *args: Any, **options: Any) -> NoReturn:
    raise ValueError(f"{path} is a pickle")


@contextmanager
def explained(name: str) -> Iterator[None]:
    try:
        # Despite use_safetensors, the library unpickles any file that a config or an index of shards names.
        with LOADING, patch.object(torch, "load", refuse_pickle):
            yield
    except Exception as error:  # a damaged file can surface as any type, the bare one included
        if is_out_of_memory(error):
            remedy = NO_MEMORY
        elif "trust_remote_code" in str(error):
            remedy = f"It runs code of its own. If you trust that, set {TRUST_VARIABLE}={name} on this host."
        else:
            cause = str(error).strip().partition("\n")[0]
            remedy = f"It must be a hub name or a folder, with weights in safetensors. ({cause})"
        raise InputError(f"Cannot load the model {name}. {remedy}") from None
