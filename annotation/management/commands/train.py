import math
import sys
import time
from argparse import ArgumentParser, ArgumentTypeError, Namespace
from collections.abc import Callable
from dataclasses import fields
from pathlib import Path
from typing import Any

from django.core.management.base import CommandParser

from annotation.management.base import FileCommand
from botrunner.families import FAMILIES, find_family
from botrunner.training.run import PRESETS, Run


class FamilyParser(CommandParser):
    """Adds a family's options only once it is chosen, because loading a family loads torch."""

    def parse_known_args(self, args: Any = None, namespace: Any = None) -> Any:
        find_family(self.get_default("family")).add_arguments(self)
        return super().parse_known_args(args, namespace)


class Command(FileCommand):
    help = "Train a model. `evalsite train FAMILY --help` lists the options."

    def add_arguments(self, parser: CommandParser) -> None:
        self.started = time.monotonic()
        families = parser.add_subparsers(metavar="FAMILY", required=True, parser_class=FamilyParser)
        for name, (_, summary) in FAMILIES.items():
            family = families.add_parser(name, help=summary, description=summary)
            family.set_defaults(family=name)
            add_shared_arguments(family)

    def handle(self, *args: Any, **options: Any) -> None:
        from botrunner.families.launch import train
        from botrunner.training.checkpoint import read_manifest
        from botrunner.training.display import summarise

        earlier = read_manifest(options["out"])["provenance"] if options["resume"] else {}
        for name in ("preset", "seed"):
            if options[name] is None:
                options[name] = earlier.get(name, getattr(Run, name))
        given = {field.name: options[field.name] for field in fields(Run) if field.name in options}
        given |= {"data": tuple(options["data"]), "command": ("evalsite", *sys.argv[1:])}
        metrics = train(Run(**given, started=self.started), Namespace(**options))
        if metrics is None:
            return
        if metrics.get("best_step") == 0:
            self.stderr.write(
                "Training did not improve on the starting weights, so the checkpoint holds those. "
                "Try a lower --learning-rate, more data or more time."
            )
        if options["json"]:
            self.write_json(metrics)
            return
        for name, value in metrics.items():
            if not isinstance(value, list | dict):
                self.stdout.write(summarise({name: value}))
        self.stdout.write(f"The checkpoint is in {options['out']}.")


def add_shared_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("--data", type=Path, nargs="+", action="extend", required=True, metavar="PATH", help="the corpora")
    add("--out", type=Path, required=True, metavar="DIR", help="a new folder for the checkpoint")
    add("--preset", choices=PRESETS, help="the model's size and recipe (default: small)")
    add("--max-minutes", type=positive(float), metavar="M", help="finish, last validation and all, by then")
    add("--resume", action="store_true", help="carry on with the run in --out")
    add("--from", dest="start_from", type=Path, metavar="DIR", help="fine-tune this checkpoint")
    add("--epochs", type=positive(int), metavar="N", help="the most passes over the data")
    add("--batch-size", type=positive(int), metavar="N", help="examples per batch, in each process")
    add("--learning-rate", type=positive(float), metavar="RATE", help="the highest learning rate")
    add("--patience", type=positive(int), metavar="N", help="stop after this many epochs without a gain")
    add("--seed", type=seed, metavar="N", help="for the first weights and the batches' order")
    add("--full-precision", dest="mixed_precision", action="store_false", help="turn mixed precision off")
    add("--json", action="store_true", help="print the metrics as JSON")


def positive(kind: type) -> Callable[[str], float]:
    def number(text: str) -> float:
        if not 0 < kind(text) < math.inf:
            raise ArgumentTypeError(f"{text} should be a number above zero")
        return kind(text)

    return number


def seed(text: str) -> int:
    if not 0 <= int(text) < 2**32:
        raise ArgumentTypeError(f"{text} should lie between 0 and {2**32 - 1}")
    return int(text)
