"""Bots: loading, decoding and training. Needs neither Django nor Celery."""

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from botrunner.registry import load_bot

__all__ = ["load_bot"]


def __getattr__(name: str) -> Any:
    # Imported on first use, so that `evalsite --help` need not wait for pydantic.
    if name == "load_bot":
        from botrunner.registry import load_bot

        return load_bot
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
