"""Fields that several forms share."""

from typing import Any

from django import forms
from django.core.files.uploadedfile import UploadedFile

from annotation.spec.yaml_files import MAX_CHARACTERS, parse_yaml
from botrunner.errors import InputError


class _ManyFilesInput(forms.FileInput):
    allow_multiple_selected = True


class FilesField(forms.FileField):
    widget = _ManyFilesInput

    def clean(self, data: Any, initial: Any = None) -> list[UploadedFile]:
        return [forms.FileField.clean(self, file) for file in data or ()]


class YamlField(forms.CharField):
    """Gives a mapping, which is empty if nothing was typed."""

    def __init__(self, rows: int, placeholder: str = "", **options: Any) -> None:
        attributes = {"rows": rows, "class": "mono", "spellcheck": "false", "placeholder": placeholder}
        super().__init__(max_length=MAX_CHARACTERS, strip=False, widget=forms.Textarea(attributes), **options)

    def clean(self, value: Any) -> dict[str, Any]:
        try:
            document = parse_yaml(super().clean(value), str(self.label)) or {}
        except InputError as error:
            raise forms.ValidationError(str(error)) from None
        if not isinstance(document, dict) or not all(isinstance(key, str) for key in document):
            raise forms.ValidationError("Write lines of the form `key: value`.")
        return document


def text_area(rows: int) -> forms.Textarea:
    return forms.Textarea({"rows": rows})


def filled_in(values: dict[str, Any], *names: str) -> dict[str, Any]:
    return {name: values[name] for name in names if values.get(name) not in (None, "", [])}
