from argparse import ArgumentParser, ArgumentTypeError
from pathlib import Path
from typing import Any, get_args

from annotation.management.base import FileCommand, repeatable
from annotation.questions import Level
from botrunner.files.tables import column_name

LEVELS = get_args(Level)


class Command(FileCommand):
    help = "Analyse a ratings file from any tool: a long table, a wide one or an MTurk batch file."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("ratings", type=Path, help="CSV, TSV, xlsx or JSON Lines, gzipped or not")
        repeatable(
            parser,
            "--column",
            "NAME=COLUMN",
            "say which column holds the item, context, bot, rater, question or answer, or a question "
            "such as sensible; NAME= says that none does",
            type=_assignment,
        )
        repeatable(parser, "--question", "NAME", "analyse only the questions so named", type=column_name)
        repeatable(
            parser,
            "--level",
            "QUESTION=LEVEL",
            f"measure a question's agreement as {', '.join(LEVELS)}",
            type=_level,
        )
        parser.add_argument("--metrics", type=Path, metavar="FILE", help="automatic metrics, by bot or item")
        parser.add_argument("--gold", type=Path, metavar="FILE", help="known answers")
        parser.add_argument("--report", type=Path, metavar="FILE", help="write the HTML report here")
        parser.add_argument("--out", type=Path, metavar="DIR", help="write CSV tables and plots here")
        parser.add_argument("--json", action="store_true", help="print the results as JSON")

    def handle(self, *args: Any, **options: Any) -> None:
        from annotation.analysis.presentation.terminal import print_results
        from annotation.analysis.ratings import Options
        from annotation.analysis.study import analyse_files

        settings = Options(dict(options["column"]), dict(options["level"]), tuple(options["question"]))
        study = analyse_files(options["ratings"], settings, options["metrics"], options["gold"])
        for label, fact in study.describe_reading().items():
            self.stderr.write(f"{label}: {fact}", style_func=str)
        if options["report"]:
            study.write_report(options["report"])
        if options["out"]:
            study.write_tables_and_plots(options["out"])
        if options["json"]:
            self.write_json(study.results.to_json())
        else:
            print_results(study.results, self.stdout)


def _assignment(text: str) -> tuple[str, str]:
    name, equals, column = text.partition("=")
    if not (name.strip() and equals):
        raise ArgumentTypeError(f"{text!r} is not NAME=COLUMN, such as item=HITId")
    return column_name(name), column.strip()


def _level(text: str) -> tuple[str, str]:
    question, _, level = text.lower().rpartition("=")
    if not question.strip() or level.strip() not in LEVELS:
        raise ArgumentTypeError(f"{text!r} is not QUESTION={'|'.join(LEVELS)}")
    return column_name(question), level.strip()
