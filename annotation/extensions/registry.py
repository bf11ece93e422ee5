"""Finding an extension by its name: among our own, or else in another installed package."""

from importlib.metadata import entry_points
from typing import Generic, TypeVar

from botrunner.errors import InputError

Extension = TypeVar("Extension")


class Registry(dict[str, Extension], Generic[Extension]):
    """Other packages add to it through entry points in `group`. A campaign file names one under `key`."""

    def __init__(self, group: str, key: str, advice: str) -> None:
        self.group, self.key, self.advice = group, key, advice

    def names(self) -> list[str]:
        return list(dict.fromkeys([*self, *sorted(entry_points(group=self.group).names)]))

    def __missing__(self, name: str) -> Extension:
        for entry in entry_points(group=self.group, name=name):
            try:
                return self.setdefault(name, entry.load()())
            except Exception as error:
                raise InputError(
                    f"{self.key}: {name} could not be loaded from {entry.value}: {error}. Repair its package."
                ) from error
        raise InputError(f"{self.key}: {name!r} {self.advice.format(', '.join(self.names()))}")
