"""The YAML file that describes a campaign."""

from importlib.resources import files
from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import Field, PrivateAttr, model_validator

from annotation.spec.rules import Rules
from annotation.spec.yaml_files import read_yaml
from annotation.validation import advising
from botrunner.files.readers import read_contexts
from botrunner.registry import AnchoredPath, BotSettings

FIXTURES = Path(str(files("evalsite_fixtures")))
MAX_BOTS = 500

BotName = Annotated[
    str,
    Field(pattern=r"^\w[\w .+()-]{0,63}$"),
    advising("name a bot with up to 64 letters, digits, spaces and . _ + - ( ), as in Meena (base)"),
]


class CampaignFile(Rules):
    """The rules, and where to find what is to be rated."""

    bots: dict[BotName, BotSettings] = Field({}, max_length=MAX_BOTS)
    contexts: AnchoredPath | None = Field(None, description="By default, the built-in benchmark")
    source: str | None = Field(None, description="A file, or the name of an earlier campaign")
    examples: AnchoredPath | None = Field(None, description="Items with known answers")

    _folder: Path = PrivateAttr(Path())

    @model_validator(mode="after")
    def _check_bots(self) -> Self:
        if len({name.casefold() for name in self.bots}) < len(self.bots):
            raise ValueError("bots: two names differ only in letter case; rename one")
        return self

    def model_post_init(self, context: Any) -> None:
        self._folder = Path((context or {}).get("base", "."))

    @property
    def source_file(self) -> Path | None:
        """The file that `source` names, if it names one and not a campaign."""
        path = self._folder / Path(self.source or "").expanduser()
        return path if path.is_file() else None

    def read_contexts(self) -> dict[str, tuple[str, ...]]:
        return read_contexts(self.contexts or FIXTURES / "benchmark.csv")


def read_campaign(path: Path | str) -> CampaignFile:
    return read_yaml(CampaignFile, Path(path))
