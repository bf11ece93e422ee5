"""CoS-E (Rajani et al., 2019): people's explanations of the answers to CommonsenseQA (Talmor et al., 2019).

Questions and explanations come in two files, in different orders. Versions 1.0 and 1.11 are laid out alike.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from botrunner.corpora.finding import find_files
from botrunner.errors import InputError
from botrunner.files.tables import parse_json_lines, read_text


@dataclass(frozen=True)
class Riddle:
    question: str
    choices: tuple[str, ...]
    answer: str
    explanation: str


def read_cose(paths: Sequence[Path]) -> list[Riddle]:
    """Return the training split; where several versions lie side by side, the latest."""
    explained = sorted(find_files(paths, r"cose_train.*\.jsonl"), key=lambda path: path.name)
    asked = find_files(paths, r"train_rand_split\.jsonl")
    if not (explained and asked):
        raise InputError(
            "CoS-E is missing or incomplete. Give --data the folder with cose_train_v*.jsonl and "
            "CommonsenseQA's train_rand_split.jsonl, or train without it by adding --baseline circa-only."
        )
    path = explained[-1]
    # Each version explains its own edition of the questions, which lies nearest to it.
    questions_path = max(asked, key=lambda other: len(set(other.parents) & set(path.parents)))
    questions = {row.get("id"): row for _, row in parse_json_lines(read_text(questions_path), questions_path)}
    riddles = []
    for number, row in parse_json_lines(read_text(path), path):
        try:
            riddles.append(join(questions[row["id"]], row))
        except (KeyError, TypeError, AttributeError) as error:
            raise InputError(
                f"{path}, row {number}: this row, or its question in {questions_path}, is missing or "
                f"incomplete ({error}). Give both files as published, and of the same version."
            ) from error
    return riddles


def join(asked: dict[str, Any], explained: dict[str, Any]) -> Riddle:
    choices = {choice["label"]: choice["text"].strip() for choice in asked["question"]["choices"]}
    return Riddle(
        question=asked["question"]["stem"].strip(),
        choices=tuple(choices.values()),
        answer=choices[asked["answerkey"]],
        explanation=explained["explanation"]["open-ended"].strip(),
    )
