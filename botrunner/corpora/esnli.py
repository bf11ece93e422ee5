"""e-SNLI (Camburu et al., 2018): SNLI's sentence pairs, with people's explanations of their labels.

Its authors publish it as CSV files, and also tokenised, with one file per field.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from botrunner.corpora.finding import find_files
from botrunner.corpora.nli import detokenise, label_of, read_label
from botrunner.errors import InputError
from botrunner.files.tables import read_lines, read_table

COLUMNS = ("sentence1", "sentence2", "gold_label", "explanation_1")
LINE_FILES = ("s1", "s2", "labels", "preproc1_expl_1")


@dataclass(frozen=True)
class Inference:
    premise: str
    hypothesis: str
    label: str
    explanation: str


def read_esnli(paths: Sequence[Path]) -> tuple[str, list[Inference]]:
    """Return the split to train on and its rows: "train" or, failing that, "dev". Never the test split."""
    for split in ("train", "dev"):
        if tables := find_files(paths, rf"esnli_{split}(_\d)?\.csv"):
            return split, [inference for path in tables for inference in read_csv(path)]
        if find_files(paths, rf"s1\.{split}"):
            return split, read_aligned(paths, split)
    raise InputError(
        "e-SNLI is missing. Give --data the folder with esnli_train_1.csv and esnli_train_2.csv, "
        "or train without it by adding --baseline circa-only."
    )


def read_csv(path: Path) -> list[Inference]:
    table = read_table(path, COLUMNS, "Give the file as e-SNLI's authors publish it.")
    return [
        Inference(premise, hypothesis, read_label(table, row, label), explanation)
        for row, (premise, hypothesis, label, explanation) in table.records(*COLUMNS)
        if label != "-"  # SNLI's mark for a pair on which people disagreed
    ]


def read_aligned(paths: Sequence[Path], split: str) -> list[Inference]:
    files = [find_one(paths, f"{name}.{split}") for name in LINE_FILES]
    columns = [read_lines(file) for file in files]
    if len({len(lines) for lines in columns}) > 1:
        counts = ", ".join(f"{file} has {len(lines):,}" for file, lines in zip(files, columns, strict=True))
        raise InputError(f"e-SNLI's files should have as many lines each, but {counts}. Copy them again.")
    inferences = []
    for line, (premise, hypothesis, name, explanation) in enumerate(zip(*columns, strict=True), start=1):
        if not (label := label_of(name)):
            raise InputError(f"{files[2]}, line {line}: “{name[:60]}” is not a label. Copy the file again.")
        sentence = detokenise(explanation[:1].upper() + explanation[1:])
        inferences.append(Inference(detokenise(premise), detokenise(hypothesis), label, sentence))
    return inferences


def find_one(paths: Sequence[Path], name: str) -> Path:
    if found := find_files(paths, name):
        return found[0]
    raise InputError(f"e-SNLI's {name} is missing. Put it beside the split's other files.")
