"""From a ratings file to the judgements table and its questions."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from annotation.analysis.ratings import layouts
from annotation.analysis.ratings.columns import assign_roles, open_ratings
from annotation.analysis.ratings.details import read_details
from annotation.analysis.ratings.layouts import Options
from annotation.analysis.ratings.questions import read_question, sort_questions
from annotation.questions import Level, Question
from annotation.stats.notes import counted
from annotation.stats.votes import SIDES
from botrunner.errors import InputError
from botrunner.files.tables import Table

ROWS_NAMED = 5


@dataclass(frozen=True, eq=False)
class Ratings:
    judgements: pd.DataFrame
    questions: tuple[Question, ...]
    levels: dict[str, Level]  # where agreement is not measured on the question's own scale
    columns: dict[str, str]  # the column that was read for each role
    unread: tuple[str, ...]  # columns that were taken for neither a role nor a question
    notes: tuple[str, ...]  # which answers were left out

    @property
    def bots(self) -> list[str]:
        columns = self.judgements.columns.intersection(["bot", "opponent"])
        return [bot for column in columns for bot in self.judgements[column].unique()]


def read_ratings(path: Path | str, options: Options | None = None) -> Ratings:
    """Read a long table, a wide one or an MTurk batch file."""
    options = options or Options()
    table = open_ratings(path, options.columns)
    if not table.rows:
        raise InputError(f"{path} has no ratings below its header.")
    roles = assign_roles(table, options.columns)
    details = read_details(table, roles)
    unread: list[str] = []
    if layouts.is_long(table, roles, options):
        answers = layouts.long_answers(table, roles, options)
    else:
        answers, unread = layouts.wide_answers(table, roles, options)
        # Without a rater's name, only the row says which answers were given together.
        details["label"] = "" if "rater" in details or "rater" in answers else details["row"].astype(str)
    rows = _chosen(table, answers.join(details).reset_index(drop=True), options)
    _refuse_gaps(table, rows[rows["answer"] != ""])

    questions = []
    for name, own in rows.groupby("question", sort=False):
        question, rows.loc[own.index, "answer"] = read_question(table.path, str(name), own, options)
        questions.append(question)
    given, repeated = rows["answer"] != "", _find_repeats(table, rows)
    if not given.any():
        raise InputError(f"{path} has no answers: every rating is empty or N/A.")
    _refuse_other_than_sides(table, rows[given], questions)
    notes = _describe_omissions(rows[~given & ~_implied(rows, questions)], rows[repeated])
    judgements = rows[given & ~repeated].reset_index(drop=True)
    ordered = _put_in_order(questions, rows)
    return Ratings(judgements, ordered, _levels(judgements, options), roles, tuple(unread), tuple(notes))


def _chosen(table: Table, rows: pd.DataFrame, options: Options) -> pd.DataFrame:
    present = rows["question"].unique().tolist()
    for name in (*options.questions, *options.levels, *options.renamed.values()):
        if name not in present:
            raise InputError(f"{table.path} has no question named “{name}”. It has: {', '.join(present)}.")
    return rows[rows["question"].isin(options.questions)] if options.questions else rows


def _put_in_order(questions: list[Question], rows: pd.DataFrame) -> tuple[Question, ...]:
    """The first question ranks the bots, so an export keeps its campaign's order however it is sorted."""
    if "question_number" in rows:
        numbered = rows.drop_duplicates("question").set_index("question")["question_number"]
        return tuple(sorted(questions, key=lambda question: float(numbered[question.name] or "inf")))
    return tuple(questions) if "scale" in rows else sort_questions(questions)


def _levels(judgements: pd.DataFrame, options: Options) -> dict[str, Level]:
    """Answers of only 1 and 2 are two classes, for which raters' skill can be inferred."""
    if "scale" in judgements:
        return dict(options.levels)
    used = judgements.groupby("question")["answer"].unique()
    classes = [str(name) for name, answers in used.items() if set(answers) == {"1", "2"}]
    return {**dict.fromkeys(classes, "nominal"), **options.levels}


def _refuse_gaps(table: Table, rows: pd.DataFrame) -> None:
    for role in rows.columns.intersection(["item", "question", "bot", "rater"]):
        if (gaps := (rows[role] == "") & ((rows["left_out"] == "") | (role == "question"))).any():
            raise table.error(
                rows["row"][gaps].iloc[0], f"the {role} is empty. Fill it in, or remove the row."
            )


def _refuse_other_than_sides(table: Table, rows: pd.DataFrame, questions: list[Question]) -> None:
    if "opponent" not in rows:
        return
    scored = rows["question"].isin([question.name for question in questions if question.level])
    paired = rows["question"].isin(rows["question"][rows["opponent"] != ""]) & scored
    wrong = paired & (rows["left_out"] == "") & ((rows["opponent"] == "") | ~rows["answer"].isin(SIDES))
    if wrong.any():
        problem = "a comparison needs an opponent, and the answer left (the bot), right or tie."
        raise table.error(rows["row"][wrong].iloc[0], problem)


def _find_repeats(table: Table, rows: pd.DataFrame) -> pd.Series:
    """Mark the rows that repeat a rater's earlier answer; refuse those that contradict one."""
    if "rater" not in rows:
        return pd.Series(False, index=rows.index)
    keys = list(rows.columns.intersection(["item", "bot", "opponent", "rater", "question"]))
    given = rows[(rows["answer"] != "") & (rows["left_out"] == "")]
    twice = given[given.duplicated(keys, keep=False)]
    distinct = twice.drop_duplicates([*keys, "answer"])
    if (conflicts := distinct.duplicated(keys)).any():
        first, second = distinct.loc[first_conflict(distinct, keys)].to_dict("records")
        raise InputError(
            f"{table.path}, rows {first['row']} and {second['row']}: rater {first['rater']!r} answered "
            f"“{first['question']}” for item {first['item']!r} with both {first['answer'][:60]!r} and "
            f"{second['answer'][:60]!r} (conflicts in all: {conflicts.sum():,}). Remove one row; if they "
            "are about different replies, name the column that tells them apart, as in --column bot=NAME."
        )
    return twice.duplicated(keys).reindex(rows.index, fill_value=False)


def first_conflict(distinct: pd.DataFrame, keys: list[str]) -> pd.Index:
    """Return the first row whose keys an earlier row has, after that earlier one."""
    repeated = distinct[keys][distinct.duplicated(keys)].iloc[0]
    return distinct.index[(distinct[keys] == repeated).all(axis="columns")][:2]


def _implied(rows: pd.DataFrame, questions: list[Question]) -> pd.Series:
    """Mark the questions that were not due: left empty, they count as "no"."""
    implied = pd.Series(False, index=rows.index)
    if (rows["answer"] != "").all():
        return implied
    keys = list(rows.columns.intersection(["item", "bot", "rater", "label"]))
    label = rows.groupby(keys).ngroup()
    for question in sort_questions(questions):
        closed = (rows["question"] == question.requires) & ((rows["answer"] == "no") | implied)
        implied |= (rows["question"] == question.name) & label.isin(label[closed])
    return implied


def _describe_omissions(missing: pd.DataFrame, repeated: pd.DataFrame) -> Iterator[str]:
    for reason, rows in (("empty or N/A", missing), ("the same rater's answer again", repeated)):
        if len(rows):
            numbers = rows["row"].unique()
            named = ", ".join(map(str, numbers[:ROWS_NAMED])) + (", …" if len(numbers) > ROWS_NAMED else "")
            answers = counted(len(rows), "answer")
            yield f"Left out ({reason}): {answers}, in row{'s' * (len(numbers) > 1)} {named}."
