"""Bots: loading, decoding and training. Needs neither Django nor Celery."""

import os
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from botrunner.registry import load_bot

__all__ = ["load_bot"]

# Read when Hugging Face's libraries load. Without the second, transformers sends the user's hub token to a
# converter on another host whenever a model lacks safetensors.
os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
os.environ.setdefault("DISABLE_SAFETENSORS_CONVERSION", "1")


def __getattr__(name: str) -> Any:
    # Imported on first use, so that `evalsite --help` need not wait for pydantic.
    if name == "load_bot":
        from botrunner.registry import load_bot

        return load_bot
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
