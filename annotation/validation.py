"""Pydantic's findings, in words for the person who wrote the file or filled in the form."""

from collections.abc import Container, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from pydantic import ValidationError, ValidatorFunctionWrapHandler, WrapValidator

_TEXT = "give text, in quotes if need be"
_WHOLE_NUMBER = "give a whole number"
_NUMBER = "give a number, in digits and without a unit"
_LIST = "give a list, as in [a, b]"
_KEYS = "give keys with their values, as in {{key: value}}"

# By pydantic's type of error, or else by that type's first word. The fields come from the error's context.
_ADVICE = {
    "greater_than": "give a number above {gt}",
    "greater_than_equal": "give at least {ge}",
    "less_than": "give a number below {lt}",
    "less_than_equal": "give at most {le}",
    "multiple_of": "give a multiple of {multiple_of}",
    "too_short": "list at least {min_length}",
    "too_long": "list at most {max_length}",
    "string_too_short": "it is too short; give {min_length} or more characters",
    "string_too_long": "it is too long; give at most {max_length} characters",
    "string_pattern_mismatch": "it is not in the right form; the manual has an example",
    "decimal_max_places": "give at most {decimal_places} decimal places",
    "literal_error": "choose {expected}",
    "enum": "choose {expected}",
    "union_tag_invalid": "{tag} is not a known {discriminator}; choose one of {expected_tags}",
    "union_tag_not_found": "it needs the key {discriminator}",
    "missing": "it is missing; add it",
    "extra_forbidden": "it is not a known key; remove it",
    "unexpected_keyword_argument": "it is not a known key; remove it",
    "json_invalid": "it cannot be read as JSON",
    "bool": "give true or false",
    "url": "give an address that begins with https:// or http://",
    "path": "give a file's name",
    "string": _TEXT,
    "int": _WHOLE_NUMBER,
    **dict.fromkeys(("float", "decimal", "finite"), _NUMBER),
    **dict.fromkeys(("list", "tuple", "set", "frozen"), _LIST),
    **dict.fromkeys(("dict", "mapping", "model", "dataclass"), _KEYS),
}


@dataclass(frozen=True)
class Fault:
    path: tuple[str | int, ...]
    """The keys, and the positions in lists, that lead to the value."""
    kind: str
    advice: str

    @property
    def key(self) -> str:
        """As in `pay.budget`, or `questions (item 2).text`."""
        parts = (f" (item {part + 1})" if isinstance(part, int) else f".{part}" for part in self.path)
        return "".join(parts).lstrip(". ")

    def __str__(self) -> str:
        if self.key and self.advice.startswith("it "):
            return f"{self.key} {self.advice.removeprefix('it ')}"
        return ": ".join(filter(None, [self.key, self.advice]))


def list_faults(errors: Iterable[Mapping[str, Any]], document: Any = None) -> list[Fault]:
    """Word a `ValidationError`'s errors. Given the document, paths hold only what its writer can see."""
    faults = [Fault(_path(error, document), error["type"], _advise(error)) for error in errors]
    # Pydantic counts only a list's sound items, and so calls a list with a faulty one too short.
    holders = {fault.path[:length] for fault in faults for length in range(len(fault.path))}
    return [fault for fault in faults if fault.kind != "too_short" or fault.path not in holders]


def _path(error: Mapping[str, Any], document: Any) -> tuple[str | int, ...]:
    """Leave out the names that pydantic gives to the members of a union."""
    location: Sequence[str | int] = [part for part in error["loc"] if part != "[key]"]
    if document is None:
        return tuple(location)
    path = []
    for position, part in enumerate(location, 1):
        if part in _keys(document):
            document = document[part]
        elif not (error["type"] == "missing" and position == len(location)):
            continue
        path.append(part)
    return tuple(path)


def _keys(value: Any) -> Container[Any]:
    if isinstance(value, Mapping):
        return value
    return range(len(value)) if isinstance(value, list | tuple) else ()


def _advise(error: Mapping[str, Any]) -> str:
    kind = error["type"]
    if kind in ("value_error", "assertion_error"):
        return error["msg"].partition(", ")[2]
    advice = _ADVICE.get(kind) or _ADVICE.get(kind.partition("_")[0], "this value cannot be used here")
    return advice.format_map({name: _as_written(value) for name, value in error.get("ctx", {}).items()})


def _as_written(value: Any) -> str:
    if isinstance(value, int | float):
        return f"{value:,}".removesuffix(".0")
    return str(value).replace("'", "")


def advising(advice: str) -> WrapValidator:
    """Word a field's fault, where the message would otherwise be a regular expression."""

    def check(value: Any, validate_field: ValidatorFunctionWrapHandler) -> Any:
        try:
            return validate_field(value)
        except ValidationError:
            raise ValueError(advice) from None

    return WrapValidator(check)
