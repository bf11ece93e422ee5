"""The sampling fields of a chat completion request, fitted to what one server accepts."""

import json
import re
from typing import Any

from botrunner.registry import OpenAISettings

Fields = dict[str, Any]

# Reasoning counts towards the limit, also where the server does not show it.
USUAL_LIMIT, LOWEST_LIMIT = 4096, 256
LIMIT_COMPLAINT = re.compile(
    "too large|in the completion|output tokens|max_new_tokens|max_model_len|less than or equal"
)
SAMPLING = {"temperature", "top_p", "top_k", "min_p", "frequency_penalty", "presence_penalty"}
# Sent even at these values, which change nothing, because servers fill gaps with defaults of their own.
NEUTRAL = {
    "temperature": 1,
    "top_p": 1,
    "top_k": 0,
    "min_p": 0,
    "frequency_penalty": 0,
    "presence_penalty": 0,
    "repetition_penalty": 1.0,  # vLLM
    "repeat_penalty": 1.0,  # llama.cpp
}
# `transformers serve` takes these only inside `generation_config`, and may not sample unless told to there.
NESTED = ("top_k", "min_p", "repetition_penalty")
NESTING_COMPLAINT = "Unexpected fields in the request"


def all_fields(settings: OpenAISettings) -> Fields:
    ranking = {"logprobs": True} if settings.samples > 1 else {}
    fields = NEUTRAL | settings.model_dump(include=SAMPLING) | ranking | settings.extra | {"seed": 0}
    return {limit_name(fields): settings.max_tokens or USUAL_LIMIT} | fields


def limit_name(fields: Fields) -> str:
    return "max_completion_tokens" if "max_completion_tokens" in fields else "max_tokens"


def limit_in(fields: Fields) -> int:
    return fields[limit_name(fields)]


def lower_limit(complaint: str, fields: Fields) -> Fields:
    """Quarter a limit that the model's window cannot hold, which leaves most of it to the conversation."""
    limit = limit_in(fields)
    if limit > LOWEST_LIMIT and str(limit) in complaint and LIMIT_COMPLAINT.search(complaint):
        return fields | {limit_name(fields): limit // 4}
    return fields


def heed(complaint: str, fields: Fields) -> Fields:
    """Drop or respell the fields that a server refuses, where that leaves the bot as it was set up."""
    fields = dict(fields)
    if NESTING_COMPLAINT in complaint and fields.keys() >= {"temperature", *NESTED}:
        nested = {name: fields.pop(name) for name in NESTED} | {"do_sample": fields["temperature"] > 0}
        fields.setdefault("generation_config", json.dumps(nested))
    if "max_tokens" in fields and re.search("support.*max_completion_tokens", complaint):
        fields["max_completion_tokens"] = fields.pop("max_tokens")
    named = set(re.findall(r"\w+", complaint))
    return {
        name: value
        for name, value in fields.items()
        if not (name in named and (name == "seed" or (name, value) in NEUTRAL.items()))
    }
