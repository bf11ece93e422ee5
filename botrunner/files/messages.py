"""Conversations in the `messages` layout of OpenAI's chat API."""

from typing import Any

from botrunner.errors import InputError

SPOKEN_ROLES = ("user", "assistant")
UNSPOKEN_ROLES = ("system", "developer", "tool", "function")


def parse_messages(messages: Any, place: str) -> list[tuple[str, str]]:
    """Return the role and text of each turn. Instructions and the use of tools are not turns."""
    if not isinstance(messages, list) or not all(isinstance(message, dict) for message in messages):
        raise InputError(
            f'{place}: `messages` must be a list such as [{{"role": "user", "content": "Hi!"}}].'
        )
    turns = []
    for number, message in enumerate(messages, start=1):
        role, text = str(message.get("role")).strip().lower(), _text(message.get("content"))
        if role in UNSPOKEN_ROLES or (message.get("tool_calls") and not text):
            continue
        if role not in SPOKEN_ROLES:
            raise InputError(f"{place}: give message {number} the `role` user or assistant.")
        if not text:
            raise InputError(f"{place}: message {number} needs text, and only text, as its `content`.")
        turns.append((role, text))
    return turns


def _text(content: Any) -> str:
    if not isinstance(content, list):
        return content.strip() if isinstance(content, str) else ""
    parts = [part.get("text") if isinstance(part, dict) else None for part in content]
    return "\n".join(map(str, parts)).strip() if all(isinstance(part, str) for part in parts) else ""
