"""Long, wide and MTurk tables, each turned into one answer a row."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field

import pandas as pd

from annotation.analysis.ratings import mturk
from annotation.analysis.ratings.answers import infer_scale, looks_rated, replace_all
from annotation.analysis.ratings.columns import ABOUT_ANSWERS, ROLES, names_for
from annotation.questions import BUILT_IN, Level
from botrunner.errors import InputError
from botrunner.files.tables import Table, column_name, name_key
from botrunner.files.tables.limits import MAX_ROWS, check_size

MAX_QUESTIONS = 100
RATER_COLUMN = re.compile(r"(rater|annotator|worker|judge|coder)_?(\d+|[a-z])")
NEVER_A_QUESTION = re.compile(
    r"|unnamed:.*|index|row|age|gender|batch|split|gold.*|notes?|comments?|text|(.*_)?(id|time|date|duration)"
    r"|ssa|.*_normalised"  # the researcher's own sums
)


@dataclass(frozen=True)
class Options:
    """What the researcher says about a file."""

    columns: Mapping[str, str] = field(default_factory=dict)  # a role, or a question's name, to its column
    levels: Mapping[str, Level] = field(default_factory=dict)  # by question
    questions: tuple[str, ...] = ()  # if any, only these are read

    @property
    def renamed(self) -> dict[str, str]:
        """The questions' names, by the names that they have in the file."""
        return {column_name(old): new for new, old in self.columns.items() if old and new not in ROLES}


def is_long(table: Table, roles: Mapping[str, str], options: Options) -> bool:
    """A wide table may also have `question` and `answer` columns, for the texts that were rated."""
    wide = {*BUILT_IN, *options.questions, *options.renamed} & set(table.columns)
    return "question" in roles and "answer" in roles and not wide


def long_answers(table: Table, roles: Mapping[str, str], options: Options) -> pd.DataFrame:
    """Return `question` and `answer`, and any `scale` and `choices`, indexed by the table's rows."""
    present = [role for role in ABOUT_ANSWERS if role in roles]
    answers = pd.DataFrame({role: table.column(roles[role]) for role in present}, dtype=object)
    names = {name: column_name(name_key(name)) for name in answers["question"].unique()}
    if len(names) > MAX_QUESTIONS:
        raise InputError(
            f"{table.path}: the column “{roles['question']}” names more than {MAX_QUESTIONS} questions. "
            "If each question has a column of its own, name those columns with --question."
        )
    answers["question"] = replace_all(
        answers["question"], {old: options.renamed.get(new, new) for old, new in names.items()}
    )
    return answers[(answers["question"] != "") | (answers["answer"] != "")]


def wide_answers(table: Table, roles: Mapping[str, str], options: Options) -> tuple[pd.DataFrame, list[str]]:
    """Return the same for a table with a column per question or per rater, and the columns passed over."""
    fields = _fields(table, roles, options)
    by_rater = [name for name in fields if RATER_COLUMN.fullmatch(name)]
    if len(by_rater) > 1 and "rater" not in roles:
        question = table.column(roles["question"]) if "question" in roles else ["rating"] * len(table.rows)
        shared = {"question": list(map(column_name, question))}
        parts = {name: {**shared, "answer": fields[name], "rater": name} for name in by_rater}
    else:
        chosen = [name for name, cells in fields.items() if _is_question(name, cells, options)]
        check_size(table.path, len(chosen), MAX_QUESTIONS, "questions")
        parts = {name: {"question": name, "answer": fields[name]} for name in chosen}
    if not parts:
        raise InputError(
            f"{table.path} has no column of ratings. Give the columns question and answer, or a column "
            "for each question; name such a column with --question if it is not recognised."
        )
    check_size(table.path, len(parts) * len(table.rows), MAX_ROWS, "answers")
    answers = pd.concat(pd.DataFrame(part, dtype=object) for part in parts.values())
    return answers.sort_index(kind="stable"), [name for name in fields if name and name not in parts]


def _fields(table: Table, roles: Mapping[str, str], options: Options) -> dict[str, pd.Series]:
    if mturk.is_batch(table):
        moved = set(map(mturk.question_name, options.renamed))
        cells = {name: each for name, each in mturk.batch_answers(table).items() if name not in moved}
        cells |= {name: table.column(name) for name in options.renamed}
    else:
        taken = {column for role, column in roles.items() if role != "answer"} | {"", *names_for("item")}
        cells = {name: table.column(name) for name in table.columns if name not in taken}
    return {
        options.renamed.get(name, name): pd.Series(column, dtype=object) for name, column in cells.items()
    }


def _is_question(name: str, answers: pd.Series, options: Options) -> bool:
    if options.questions:
        return name in options.questions
    if name in BUILT_IN or name in options.levels or name in options.columns:
        return True
    if options.columns.get("answer"):
        return name == column_name(options.columns["answer"])
    return not NEVER_A_QUESTION.fullmatch(name) and looks_rated(answers, infer_scale(name, answers))
