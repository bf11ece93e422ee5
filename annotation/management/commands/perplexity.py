from pathlib import Path
from typing import TYPE_CHECKING, Any

from django.core.management.base import CommandParser

from annotation.management.base import FileCommand
from annotation.management.commands.train import positive
from botrunner.errors import InputError

if TYPE_CHECKING:
    from botrunner.registry import LocalSettings


class Command(FileCommand):
    help = "Measure local bots' perplexity on held-out dialogues, per token and per byte."

    def add_arguments(self, parser: CommandParser) -> None:
        add = parser.add_argument
        add("sources", type=Path, nargs="+", metavar="BOTS", help="campaign files or checkpoint folders")
        add("--data", type=Path, nargs="+", action="extend", required=True, metavar="PATH", help="dialogues")
        add("--out", type=Path, metavar="FILE", help="a CSV file for the --metrics of `analyse` and `export`")
        add(
            "--pairs", type=positive(int), default=1000, metavar="N", help="the most to score (default: 1000)"
        )
        add("--held-out", action="store_true", help="use only the part of the data that `train` holds out")
        add("--json", action="store_true", help="print the figures as JSON")

    def handle(self, *args: Any, sources: list[Path], data: list[Path], **options: Any) -> None:
        from botrunner.comparison import COLUMNS, choose_pairs, measure_bots, was_trained_on
        from botrunner.files.tables import write_csv

        bots = self.gather_bots(sources)
        held_out_only = options["held_out"] or was_trained_on(bots.values(), data)
        pairs = choose_pairs(data, options["pairs"], held_out_only=held_out_only)
        part = "the part of the data that training holds out" if held_out_only else "all of the data"
        self.stderr.write(f"Scoring {len(pairs):,} pairs from {part}.", style_func=str)
        rows = []
        for name, per_token, per_byte in measure_bots(bots, pairs):
            rows.append((name, per_token, per_byte))
            if not options["json"]:
                self.stdout.write(f"{name}: {per_token:.1f} per token, {per_byte:.3f} per byte")
            if options["out"]:
                write_csv(options["out"], COLUMNS, rows)
        if options["json"]:
            figures = [dict(zip(COLUMNS, row, strict=True)) for row in rows]
            self.write_json({"pairs": len(pairs), "held_out_only": held_out_only, "bots": figures})

    def gather_bots(self, sources: list[Path]) -> dict[str, "LocalSettings"]:
        from botrunner.registry import LocalSettings

        bots: dict[str, LocalSettings] = {}
        for source in sources:
            for name, settings in read_bots(source).items():
                if not isinstance(settings, LocalSettings):
                    self.stderr.write(f"{name} is not a local model, so it is left out.", style_func=str)
                elif bots.setdefault(name, settings) != settings:
                    raise InputError(f"Two bots are called {name}. Name them apart in one campaign file.")
        if not bots:
            raise InputError(
                "There is no local model here. Give bots with the backend trained or transformers."
            )
        return bots


def read_bots(source: Path) -> dict[str, Any]:
    from annotation.spec.campaign_file import read_campaign
    from botrunner.registry import parse_settings

    if source.is_dir():
        return {source.resolve().name: parse_settings({"backend": "trained", "path": source})}
    return read_campaign(source).bots or {}
