"""The bots that the operator offers to web users, who may not name a path, an address or a key themselves."""

import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from annotation.models import RegisteredBot
from botrunner.errors import InputError
from botrunner.registry import parse_settings

NAME = re.compile(r"\w[\w.+-]{0,63}")
ADJUSTABLE = (
    *("system", "decoding", "max_tokens", "samples", "beams", "temperature", "top_k", "top_p", "min_p"),
    *("frequency_penalty", "presence_penalty", "repetition_filter"),
)
"""What a web user may change. None of it decides what the server reads or calls."""
HIGHEST = {"max_tokens": 4_096, "samples": 50, "beams": 20}


def register_bot(name: str, settings: Any, description: str = "", base: Path = Path()) -> None:
    """Add the bot, or replace its settings. Campaigns keep the settings with which they were made."""
    if not NAME.fullmatch(name):
        raise InputError(f"{name!r} cannot be a bot's name. Use up to 64 letters, digits and . + - _")
    if not isinstance(settings, dict):
        raise InputError(f"{name}: its settings should be lines of the form `key: value`.")
    # What was left open stays open, so that a user's choice of `decoding` can fill it in.
    given = parse_settings(settings, base).model_dump(mode="json", include=set(settings))
    RegisteredBot.objects.update_or_create(
        name=name, defaults={"settings": given, "description": description}
    )


def registered_settings(key: str, name: object, changes: Mapping[Any, Any]) -> dict[str, Any]:
    """Return a registered bot's settings with a user's changes. `key` says where they asked for it."""
    offered = {bot.name: bot.settings for bot in RegisteredBot.objects.all()}
    if str(name) not in offered:
        raise InputError(
            f"{key}: no bot is registered as {name}. This site offers: {', '.join(offered) or 'none yet'}."
        )
    for setting, value in changes.items():
        if setting not in ADJUSTABLE:
            raise InputError(
                f"{key}.{setting} cannot be set on a registered bot. These can: {', '.join(ADJUSTABLE)}."
            )
        if setting in HIGHEST and not (isinstance(value, int) and value <= HIGHEST[setting]):
            raise InputError(f"{key}.{setting}: give a whole number of at most {HIGHEST[setting]:,}.")
    return {**offered[str(name)], **changes}
