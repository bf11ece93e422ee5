"""Forms that name the values that they were drawn with, so that they save only what was changed in them."""

import json
from collections.abc import Mapping
from copy import deepcopy
from decimal import Decimal
from typing import Any

from django import forms
from django.utils.text import Truncator

from botrunner.errors import InputError

Values = Mapping[str, Any]


class ChangeForm(forms.Form):
    drawn_from = forms.JSONField(required=False, widget=forms.HiddenInput)

    def __init__(self, data: Any, files: Any, stored: Values, initial: Values) -> None:
        super().__init__(data and data.copy(), files, initial={**initial, "drawn_from": _plain(stored)})

    def merged(self, sent: Values, stored: Values) -> dict[str, Any]:
        """Return what is stored now, with the changes that were made in the form.

        A value that someone else has changed too is refused once. Sent again, the form replaces it.
        """
        stored, drawn = deepcopy(stored), self.cleaned_data["drawn_from"]
        drawn = drawn if isinstance(drawn, dict) else _plain(stored)
        if not (clashes := _apply_changes(drawn, sent, stored)):
            return dict(stored)
        self.data["drawn_from"] = json.dumps(drawn)  # type: ignore[index]
        changes = ", ".join(
            f"“{self[key].label if key in self.fields else key}” to {_shown(value)}" for key, value in clashes
        )
        raise InputError(
            f"Nothing was saved: since you opened this page, someone has changed {changes}. "
            "Save again to replace that with yours."
        )


def _apply_changes(drawn: Any, sent: Any, stored: Any) -> list[tuple[str, Any]]:
    """Make in `stored` the changes from `drawn` to `sent`. Return any clashes, and note them in `drawn`."""
    clashes = []
    for key in {**drawn, **sent}:
        was, ours, theirs = drawn.get(key), sent.get(key), stored.get(key)
        if all(isinstance(value, dict) for value in (was, ours, theirs)):
            clashes += _apply_changes(was, ours, theirs)
        elif _plain(ours) != was:
            if _plain(theirs) not in (was, _plain(ours)):
                clashes.append((key, theirs))
                drawn[key] = _plain(theirs)
            if key in sent:
                stored[key] = ours
            else:
                stored.pop(key, None)
    return clashes


def _plain(values: Any) -> Any:
    """A copy that a page can carry, and in which 9 and 9.00 are the same."""
    return json.loads(json.dumps(values, default=lambda number: f"{Decimal(number).normalize():f}"))


def _shown(value: Any) -> str:
    return "nothing" if value is None else Truncator(str(value)).chars(100)
