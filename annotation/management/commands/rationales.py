from dataclasses import asdict
from pathlib import Path
from typing import Any

from django.core.management.base import CommandParser

from annotation.management.base import FileCommand
from annotation.management.commands.train import positive
from botrunner.corpora.circa import SPLITS, Dialogue
from botrunner.corpora.declarative import declarative
from botrunner.corpora.nli import INTERPRETATIONS
from botrunner.errors import InputError
from botrunner.rationales.accuracy import mean_and_sd


class Command(FileCommand):
    help = "Have a model from `evalsite train rationale` interpret indirect answers and explain why."

    def add_arguments(self, parser: CommandParser) -> None:
        add = parser.add_argument
        add("models", type=Path, nargs="+", metavar="MODEL", help="checkpoints; several give a mean and SD")
        add("--json", action="store_true", help="print the results as JSON")
        add = parser.add_argument_group("a data set").add_argument
        add(
            "--data", type=Path, nargs="+", metavar="PATH", help="Circa, which is split as it was in training"
        )
        add("--split", choices=(*SPLITS, "all"), nargs="+", default=["test"], help="(default: test)")
        add(
            "--dialogues", type=Path, metavar="FILE", help="in place of Circa, a table of question and answer"
        )
        add("--limit", type=positive(int), metavar="N", help="take a seeded subset of each split")
        add("--out", type=Path, metavar="DIR", help="where to write SPLIT.csv and SPLIT.json")
        add = parser.add_argument_group("one dialogue of your own").add_argument
        add("--question", help="a yes/no question")
        add("--answer", help="the indirect answer")
        add("--context", default="", help="the situation, in a sentence")

    def handle(self, *args: Any, **options: Any) -> None:
        own = [(options[name] or "").strip() for name in ("question", "answer")]
        ways = sum(map(bool, (options["data"], options["dialogues"], any(own))))
        if ways != 1 or not (all(own) if any(own) else options["out"]):
            raise InputError("Give --data or --dialogues, with --out; or give both --question and --answer.")
        if any(own):
            self.ask(Dialogue("", options["context"], own[0], declarative(own[0]), own[1], gold=""), options)
        else:
            self.explain_data(options)

    def ask(self, dialogue: Dialogue, options: dict[str, Any]) -> None:
        from botrunner.rationales.explainer import Explainer

        if len(options["models"]) > 1:
            raise InputError("Ask one model at a time.")
        (rationale,) = Explainer(options["models"][0]).explain([dialogue])
        meaning = INTERPRETATIONS.get(rationale.prediction, "None of yes, no and in the middle")
        if options["json"]:
            said = {
                name: getattr(rationale, name) or None for name in ("prediction", "explanation", "output")
            }
            self.write_json({name: text for name, text in asdict(dialogue).items() if text} | said)
        elif rationale.prediction:
            self.stdout.write(f"Read as:        {dialogue.hypothesis}\nInterpretation: {meaning}")
            self.stdout.write(f"Explanation:    {rationale.explanation or '(none given)'}")
        else:
            self.stdout.write(f"The model's output names no label: {rationale.output!r}")

    def explain_data(self, options: dict[str, Any]) -> None:
        from botrunner.rationales.splits import choose_dialogues, explain_splits, plan_folders

        splits = SPLITS if "all" in options["split"] else options["split"]
        runs: list[dict[str, Any]] = []
        for model, out in plan_folders(options["models"], options["out"]).items():
            dialogues = choose_dialogues(
                model, options["data"], splits, options["dialogues"], options["limit"]
            )
            for run in explain_splits(model, dialogues, out):
                runs.append(run)
                (self.stderr if options["json"] else self.stdout).write(describe(run), str)
        accuracy = {
            split: mean_and_sd([run["accuracy"] for run in runs if run["split"] == split])
            for split in dict.fromkeys(run["split"] for run in runs)
        }
        if options["json"]:
            self.write_json({"accuracy": accuracy, "runs": runs})
            return
        for split, spread in accuracy.items():
            if spread["sd"] is not None:
                self.stdout.write(f"Mean {split} accuracy {spread['mean']:.2f}% (SD {spread['sd']:.2f})")


def describe(run: dict[str, Any]) -> str:
    lines = [
        f"{run['file']}: {run['rows']:,} rows, {run['unparsed']:,} unparsed, {run['unexplained']:,} "
        f"unexplained, {run['distinct_explanations']:,} distinct explanations"
    ]
    if run["accuracy"] is not None:
        confusion = run["confusion"]
        rows = [["gold \\ predicted", *next(iter(confusion.values()))]]
        rows += [[gold, *counts.values()] for gold, counts in confusion.items()]
        lines.append(f"Accuracy {run['accuracy']:.2f}%")
        lines += [f"{name:<16}" + "".join(f"{cell:>15}" for cell in cells) for name, *cells in rows]
    return "\n".join([*lines, "", ""])
