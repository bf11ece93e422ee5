"""Taking from a form or a file only what its writer changed, so that it undoes nobody else's changes."""

import json
from collections.abc import Iterator
from decimal import Decimal
from typing import Any


def apply_changes(drawn: Any, sent: Any, stored: Any) -> list[tuple[str, Any]]:
    """Make in `stored` the changes from `drawn` to `sent`. Return any clashes, and note them in `drawn`."""
    clashes = []
    for key in {**drawn, **sent}:
        was, ours, theirs = drawn.get(key), sent.get(key), stored.get(key)
        if all(isinstance(value, dict) for value in (was, ours, theirs)):
            clashes += apply_changes(was, ours, theirs)
        elif plain(ours) != was:
            if plain(theirs) not in (was, plain(ours)):
                clashes.append((key, theirs))
                drawn[key] = plain(theirs)
            if key in sent:
                stored[key] = ours
            else:
                stored.pop(key, None)
    return clashes


def differences(before: Any, after: Any, path: str = "") -> Iterator[tuple[str, Any, Any]]:
    """Of plain values: each key that differs, as in "pay.budget", and both its values, or "none"."""
    if isinstance(before, dict) or isinstance(after, dict):
        before, after = before or {}, after or {}
        for key in {**before, **after}:
            yield from differences(before.get(key), after.get(key), f"{path}.{key}".lstrip("."))
    elif before != after:
        yield path, "none" if before is None else before, "none" if after is None else after


def plain(values: Any) -> Any:
    """A copy that JSON can carry, and in which 9 and 9.00 are the same."""
    return json.loads(json.dumps(values, default=lambda number: f"{Decimal(number).normalize():f}"))
