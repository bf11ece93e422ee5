"""What a rationale model learns from: the five-task mixture, or one of the baselines."""

import hashlib
from collections.abc import Sequence
from pathlib import Path
from typing import Literal, Self, get_args

from pydantic import BaseModel, ConfigDict, ValidationError

from botrunner.corpora.circa import Dialogue, Setting, find_circa, read_circa, split_circa
from botrunner.corpora.cose import read_cose
from botrunner.corpora.esnli import read_esnli
from botrunner.errors import InputError
from botrunner.rationales.prompts import ask_why, choice_prompt, explained, inference_prompt
from botrunner.training import checkpoint

Baseline = Literal["circa-only", "premise-only", "hypothesis-only", "zero-shot"]
BASELINES = get_args(Baseline)
REMOVED = "."
STUDY = "study.json"

Pair = tuple[str, str]
"""An input and its target."""


class Study(BaseModel):
    """It is kept with the checkpoint, so that a model is always asked as it was taught, on its own split."""

    model_config = ConfigDict(frozen=True)

    setting: Setting
    seed: int
    baseline: Baseline | None = None
    learnt: tuple[str, ...] = ()
    """A fingerprint of each dialogue that the model was trained on, in this run or before."""

    @property
    def explains(self) -> bool:
        return self.baseline in (None, "zero-shot")

    def split(self, data: Sequence[Path]) -> dict[str, list[Dialogue]]:
        path = find_circa(data)
        dialogues = read_circa(path)
        if unlabelled := next((dialogue for dialogue in dialogues if not dialogue.gold), None):
            raise InputError(f"{path}: id {unlabelled.id} has no label. Give one; NA means no majority.")
        splits = split_circa(dialogues, self.setting, self.seed)
        self.check_unseen([*splits["validation"], *splits["test"]])
        return splits

    def check_unseen(self, held_out: Sequence[Dialogue]) -> None:
        """Another table, setting or seed gives another split, whose test rows the model may know."""
        if seen := len(set(self.learnt).intersection(map(fingerprint, held_out))):
            raise InputError(
                f"The model was trained on {seen:,} of the rows that this split holds out. "
                "Give the Circa file, --setting and --seed with which it was first trained."
            )

    def having_learnt(self, training: Sequence[Dialogue]) -> Self:
        added = () if self.baseline == "zero-shot" else map(fingerprint, training)
        return self.model_copy(update={"learnt": tuple(sorted({*self.learnt, *added}))})

    def prompt(self, dialogue: Dialogue) -> str:
        return inference_prompt(
            REMOVED if self.baseline == "premise-only" else dialogue.hypothesis,
            REMOVED if self.baseline == "hypothesis-only" else dialogue.answer,
            dialogue.context if self.setting == "unmatched" else "",
        )

    def test_prompt(self, dialogue: Dialogue) -> str:
        """Circa has no explanations to learn from, so only at test time is a model asked for one."""
        return ask_why(self.prompt(dialogue)) if self.explains else self.prompt(dialogue)

    def tasks(self, data: Sequence[Path], training: Sequence[Dialogue]) -> dict[str, list[Pair]]:
        """Return each task's examples. Shuffled together, they are mixed in proportion to size."""
        tasks = {}
        if self.baseline != "zero-shot":
            tasks["circa"] = [(self.prompt(dialogue), dialogue.gold) for dialogue in training]
        if self.explains:
            split, inferences = read_esnli(data)
            tasks |= with_and_without_explanations(
                f"esnli_{split}",
                [
                    (inference_prompt(row.hypothesis, row.premise), row.label, row.explanation)
                    for row in inferences
                ],
            )
            tasks |= with_and_without_explanations(
                "cose",
                [
                    (choice_prompt(row.question, row.choices), row.answer, row.explanation)
                    for row in read_cose(data)
                ],
            )
        return tasks


def fingerprint(dialogue: Dialogue) -> str:
    return hashlib.sha256(f"{dialogue.id} {dialogue.answer}".encode()).hexdigest()[:12]


def read_study(folder: Path) -> Study:
    checkpoint.read_manifest(folder, "rationale")
    try:
        return Study.model_validate(checkpoint.read_json(folder / STUDY))
    except ValidationError as error:
        raise checkpoint.damaged(folder / STUDY, "it should give the setting and seed") from error


def with_and_without_explanations(name: str, rows: Sequence[tuple[str, str, str]]) -> dict[str, list[Pair]]:
    return {
        name: [(prompt, label) for prompt, label, _ in rows],
        f"{name}_explained": [(ask_why(prompt), explained(label, why)) for prompt, label, why in rows if why],
    }
