"""The questions that a ratings file answers."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

import pandas as pd

from annotation.analysis.ratings.answers import (
    MAX_CHOICES,
    MAX_LIKERT_POINTS,
    NEARLY_ALL,
    SCALES,
    infer_scale,
    standardise,
)
from annotation.analysis.ratings.layouts import Options
from annotation.questions import BUILT_IN, Question
from annotation.stats.votes import SIDES
from botrunner.errors import InputError
from botrunner.files.tables import parse_json


def read_question(path: Path, name: str, rows: pd.DataFrame, options: Options) -> tuple[Question, pd.Series]:
    """Return the question that these rows answer, and their answers as they are scored."""
    level = options.levels.get(name)
    declared = _declared(path, rows, "scale").lower()
    if declared not in ("", *SCALES):
        raise InputError(f"{path}, row {rows['row'].iloc[0]}: the scale must be one of {', '.join(SCALES)}.")
    scale = declared or infer_scale(name, rows["answer"], level)
    answers = standardise(path, name, rows, scale, declared=bool(declared))
    if scale == "slider" and not (declared or level):
        _refuse_strays(path, name, rows[answers != ""], answers[answers != ""].astype(float))
    if name in BUILT_IN and not (declared or level) and set(answers.unique()) - {""} == {"1", "2"}:
        raise InputError(
            f"{path}: “{name}” is answered with 1 and 2, and either could mean yes. Write yes and no, "
            f"or 1 and 0; if these are points on a scale, add --level {name}=interval."
        )
    choices = _choices(path, rows, answers) if scale == "choice" else ()
    if scale == "choice" and not 2 <= len(choices) <= MAX_CHOICES:
        scale, choices = "text", ()
    if level and (scale == "text" or (scale == "choice" and level != "nominal" and not declared)):
        raise InputError(
            f"{path}: the answers to “{name}” are words or free text, so they have no {level} scale. "
            "Write them as numbers, such as “1 - poor”, or drop --level."
        )
    # An export declares its scales, and already holds every "no" that an earlier answer implies.
    requires = BUILT_IN[name].requires if name in BUILT_IN and scale == "binary" and not declared else None
    # Other tools' questions may have names that a campaign file would not allow.
    fields: dict[str, Any] = {"type": scale, "choices": choices, "requires": requires}
    return Question.model_construct(name=name, text=name, **fields), answers


def sort_questions(questions: Iterable[Question]) -> tuple[Question, ...]:
    """Put the built-in questions first, each after the one that it depends on.

    Choices come last: the first question ranks the bots, and nothing says which choice is the best.
    """
    places = {name: place for place, name in enumerate(BUILT_IN)}
    return tuple(
        sorted(questions, key=lambda each: (places.get(each.name, len(places)), each.type == "choice"))
    )


def _declared(path: Path, rows: pd.DataFrame, column: str) -> str:
    if column not in rows:
        return ""
    stated = rows[rows[column] != ""].drop_duplicates(column)
    if len(stated) > 1:
        first, second = stated["row"].iloc[:2]
        raise InputError(f"{path}, rows {first} and {second}: one question has two values of “{column}”.")
    return "".join(stated[column])


def _refuse_strays(path: Path, name: str, rows: pd.DataFrame, numbers: pd.Series) -> None:
    """A slip such as 44, or a code such as -99, would move the mean of a short scale a long way."""
    stray = numbers.abs() > MAX_LIKERT_POINTS
    if 0 < stray.mean() <= 1 - NEARLY_ALL:
        first = rows[stray].iloc[0]
        raise InputError(
            f"{path}, row {first['row']}: the answer {first['answer'][:60]!r} to “{name}” lies far from the "
            f"others. Correct it or leave it empty; if it is right, add --level {name}=interval."
        )


def _choices(path: Path, rows: pd.DataFrame, answers: pd.Series) -> tuple[str, ...]:
    given = sorted(set(answers.unique()) - {""})
    if listed := _declared(path, rows, "choices"):
        place = f"{path}, row {rows['row'][rows['choices'] == listed].iloc[0]}"
        choices = parse_json(listed, place)
        if not isinstance(choices, list) or not all(isinstance(choice, str) for choice in choices):
            raise InputError(f'{place}: “choices” must be a list such as ["good", "bad"].')
        return tuple(dict.fromkeys([*choices, *given]))
    return SIDES if set(given) <= set(SIDES) else tuple(given)
