"""Forms that name the values that they were drawn with, so that they save only what was changed in them."""

import json
from collections.abc import Mapping
from copy import deepcopy
from typing import Any

from django import forms
from django.utils.text import Truncator

from annotation.campaigns.merging import apply_changes, plain
from botrunner.errors import InputError

Values = Mapping[str, Any]


class ChangeForm(forms.Form):
    drawn_from = forms.JSONField(required=False, widget=forms.HiddenInput)

    def __init__(self, data: Any, files: Any, stored: Values, initial: Values) -> None:
        super().__init__(data and data.copy(), files, initial={**initial, "drawn_from": plain(stored)})

    def merged(self, sent: Values, stored: Values) -> dict[str, Any]:
        """Return what is stored now, with the changes that were made in the form.

        A value that someone else has changed too is refused once. Sent again, the form replaces it.
        """
        stored, drawn = deepcopy(stored), self.cleaned_data["drawn_from"]
        drawn = drawn if isinstance(drawn, dict) else plain(stored)
        if not (clashes := apply_changes(drawn, sent, stored)):
            return dict(stored)
        self.data["drawn_from"] = json.dumps(drawn)  # type: ignore[index]
        changes = ", ".join(
            f"“{self[key].label if key in self.fields else key}” to {_shown(value)}" for key, value in clashes
        )
        raise InputError(
            f"Nothing was saved: since you opened this page, someone has changed {changes}. "
            "Save again to replace that with yours."
        )


def _shown(value: Any) -> str:
    return "nothing" if value is None else Truncator(str(value)).chars(100)
