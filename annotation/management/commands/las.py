import math
from dataclasses import asdict
from pathlib import Path
from typing import Any

from django.core.management.base import CommandParser

from annotation.management.base import FileCommand
from botrunner.errors import InputError
from botrunner.rationales.accuracy import mean_and_sd
from botrunner.rationales.files import FAULTS, Rationale, read_rationales, sift, write_rationales


class Command(FileCommand):
    help = "Compute leakage-adjusted simulatability (LAS): how much explanations help a simulator."

    def add_arguments(self, parser: CommandParser) -> None:
        add = parser.add_argument
        add("files", type=Path, nargs="+", metavar="FILE", help="rationales; several give a mean and SD")
        add("--simulator", type=Path, metavar="DIR", help="run this simulator on the rationales first")
        add("--out", type=Path, metavar="FILE", help="write the rationales with the simulator's guesses")
        add("--json", action="store_true", help="print the figures as JSON")

    def handle(
        self, *args: Any, files: list[Path], simulator: Path | None, out: Path | None, **options: Any
    ) -> None:
        if len(files) > 1 and (simulator or out):
            raise InputError("Each model has its own simulator. With --simulator or --out, give one file.")
        if out and out.exists():
            raise InputError(f"{out} is already there. Remove it, or give another --out.")
        runs = [measure(path, load(path, simulator, out)) for path in files]
        spread = mean_and_sd([run["las"] for run in runs])
        if options["json"]:
            self.write_json(
                runs[0] if len(runs) == 1 else {"las": spread["mean"], "sd": spread["sd"], "runs": runs}
            )
            return
        self.stdout.write("\n\n".join(map(describe, runs)))
        if spread["sd"] is not None:
            self.stdout.write(f"\nMean LAS {spread['mean']:.2f} (SD {spread['sd']:.2f})")


def load(path: Path, simulator: Path | None, out: Path | None) -> list[Rationale]:
    rationales = read_rationales(path)
    if simulator:
        from botrunner.rationales.simulator import Simulator

        rationales = Simulator(simulator).simulate(rationales)
    if out:
        write_rationales(out, rationales)
    return rationales


def measure(path: Path, rationales: list[Rationale]) -> dict[str, Any]:
    import numpy as np
    import pandas as pd

    from annotation.stats.las import measure_las

    usable, left_out = sift(rationales)
    if not usable:
        raise InputError(f"{path} has no explained prediction. Give the rationales of a model that explains.")
    if missing := next((rationale for rationale in usable if not rationale.guesses), None):
        raise InputError(
            f"{path} has no simulator's guesses for id {missing.dialogue.id}. "
            "Add --simulator DIR, a folder that `evalsite train simulator` wrote."
        )
    recovered = [[guess == rationale.prediction for guess in rationale.guesses or ()] for rationale in usable]
    result = measure_las(pd.DataFrame(recovered, columns=["xe", "x", "e"]), np.random.default_rng(0))
    figures = asdict(result, dict_factory=lambda pairs: {name: defined(value) for name, value in pairs})
    return figures | {"file": str(path), "rows": len(usable), "left_out": dict(left_out)}


def defined(value: Any) -> Any:
    return None if isinstance(value, float) and math.isnan(value) else value


def describe(run: dict[str, Any]) -> str:
    lines = [run["file"], f"LAS          {points(run)}, on {run['rows']:,} rows"]
    for name, part in (("Leaking", run["leaking"]), ("Non-leaking", run["non_leaking"])):
        lines.append(f"{name:<13}{points(part)}, on {part['rows']:,} rows")
    if run["las"] is None:
        lines.append("LAS needs both leaking and non-leaking rows.")
    return "\n".join(
        lines + [f"Left out: {rows:,} {FAULTS[fault]}" for fault, rows in run["left_out"].items()]
    )


def points(figures: dict[str, Any]) -> str:
    if figures["las"] is None:
        return "undefined"
    return f"{figures['las']:.2f} (95% interval {figures['low']:.2f} to {figures['high']:.2f})"
