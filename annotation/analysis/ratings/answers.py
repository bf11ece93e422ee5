"""From answers as people typed them to the answers of the judgements table."""

import re
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import get_args

import pandas as pd

from annotation.questions import BUILT_IN, SLIDER_MAXIMUM, Question
from annotation.stats.votes import SIDES
from botrunner.errors import InputError
from botrunner.files.tables import name_key

SCALES = get_args(Question.model_fields["type"].annotation)
MAX_CHOICES = 50
MAX_LIKERT_POINTS = 11
NEARLY_ALL = 0.95

YES_NO = {
    **dict.fromkeys(("yes", "y", "true", "1"), "yes"),
    **dict.fromkeys(("no", "n", "false", "0"), "no"),
}
NO_ANSWER = re.compile(r"(#?n/a\b.*|n\.?a\.?|<na>|nan|null|\\n|[-–—.?]*)", re.IGNORECASE | re.DOTALL)
# "4", "4.0", "3,5" and "5 - very good"; not "3-4" or "1,234".
NUMBER = re.compile(
    r"""( [+-]? (?: \d{1,15} (?: \.\d+ | ,\d\d? | ,\d{4,} )? | \.\d+ | 0,\d+ ) (?: [eE][+-]?\d\d? )? )
        (?: \s* [-–—:=.)(] \s* [^\W\d] .* )?""",
    re.DOTALL | re.VERBOSE,
)


def as_float(cell: str) -> float | None:
    match = NUMBER.fullmatch(cell.replace("−", "-"))
    return float(match[1].replace(",", ".")) + 0 if match else None  # adding 0 turns -0 into 0


def as_number(answer: str) -> str | None:
    """Return a number in one spelling, so that "4" and "4.0" agree."""
    number = as_float(answer)
    return None if number is None else repr(number).removesuffix(".0")


def as_yes_no(answer: str) -> str | None:
    return YES_NO.get(as_number(answer) or name_key(answer))


def replace_all(cells: pd.Series, replacements: Mapping[str, str]) -> pd.Series:
    """Like `Series.map`, but with no copy where every cell is already as it should be."""
    if all(old == new for old, new in replacements.items()):
        return cells
    return cells.map(pd.Series(replacements, dtype=object))


def respell(names: pd.Series, known: Iterable[str]) -> pd.Series:
    """Spell each name as the first of the `known` ones that differs from it only in case or spacing."""
    spellings: dict[str, str] = {}
    for name in known:
        spellings.setdefault(name_key(name), name)
    return replace_all(names, {name: spellings.get(name_key(name), name) for name in names.unique()})


def infer_scale(question: str, answers: pd.Series, level: str | None = None) -> str:
    """Return the type of question that most of these answers fit, so that a slip is refused, not scored."""
    counts = answers.value_counts()
    counts = counts[[not NO_ANSWER.fullmatch(answer) for answer in counts.index]]
    words = counts[[as_number(answer) is None for answer in counts.index]]
    yes_no = [as_yes_no(answer) is not None for answer in counts.index]
    if all(yes_no):
        return "binary"
    if level == "nominal" and len(words):
        return "choice"
    mostly_yes_no = counts[yes_no].sum() >= NEARLY_ALL * counts.sum()
    numeric = words.sum() <= counts.sum() / 2 and not any(map(as_yes_no, words.index))
    if numeric and not (question in BUILT_IN and mostly_yes_no and not level):
        return _numeric_scale(counts.index)
    if question in BUILT_IN or mostly_yes_no:
        return "binary"
    return "choice" if len(counts) <= MAX_CHOICES and max(map(len, counts.index)) <= 200 else "text"


def _numeric_scale(answers: Iterable[str]) -> str:
    numbers = {float(number) for number in map(as_number, answers) if number}
    whole = all(number.is_integer() for number in numbers)
    return "likert" if whole and max(numbers) - min(numbers) < MAX_LIKERT_POINTS else "slider"


def looks_rated(answers: pd.Series, scale: str) -> bool:
    """Tell a column of ratings from one of notes, dates, ids or measurements."""
    distinct = [answer for answer in answers.unique() if not NO_ANSWER.fullmatch(answer)]
    if scale in ("likert", "slider"):
        beyond = [answer for answer in distinct if abs(as_float(answer) or 0) > SLIDER_MAXIMUM]
        return answers.isin(beyond).sum() <= (1 - NEARLY_ALL) * answers.isin(distinct).sum()
    if scale == "choice":
        repeats = 1 < len(distinct) <= (answers != "").sum() / 2
        return repeats or all(answer.lower() in SIDES for answer in distinct)
    return scale == "binary" and bool(distinct)


def standardise(path: Path, question: str, rows: pd.DataFrame, scale: str, *, declared: bool) -> pd.Series:
    """Return the `answer` of each row as it is scored, or "" where none was given.

    On a declared scale of choices or text, every word is an answer, even "N/A".
    """
    if declared and scale in ("choice", "text"):
        return rows["answer"]
    spellings: dict[str, str] = {side: side for side in SIDES}
    standard = {}
    for answer in rows["answer"].value_counts().index:
        if NO_ANSWER.fullmatch(answer):
            standard[answer] = ""
        elif scale in ("choice", "text"):
            standard[answer] = spellings.setdefault(name_key(answer), answer)
        elif (value := as_yes_no(answer) if scale == "binary" else as_number(answer)) is not None:
            standard[answer] = value
        elif answer.lower() == "none":
            standard[answer] = ""
        else:
            row = rows.loc[rows["answer"] == answer, "row"].iloc[0]
            raise InputError(
                f"{path}, row {row}: the answer {answer[:60]!r} to “{question}” is not "
                f"{'yes or no' if scale == 'binary' else 'a number'}. Correct it or leave it empty; "
                f"if it is a real choice, add --level {question}=nominal."
            )
    return replace_all(rows["answer"], standard)
