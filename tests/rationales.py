"""Rationales and toy rationale models for tests."""

import json
from dataclasses import replace
from functools import cache
from io import StringIO
from pathlib import Path
from tempfile import TemporaryDirectory

from django.core.management import call_command

from annotation.spec.campaign_file import FIXTURES
from botrunner.corpora.circa import Dialogue
from botrunner.corpora.nli import NO, YES
from botrunner.rationales.files import Guesses, Rationale, write_rationales

CORPORA = [FIXTURES / "corpora" / name for name in ("circa", "esnli", "cose")]
CIRCA = CORPORA[0] / "circa-data.tsv"
SCRATCH = cache(TemporaryDirectory)


def run(*arguments):
    output = StringIO()
    call_command(*map(str, arguments), stdout=output, stderr=StringIO())
    return output.getvalue()


def run_json(*arguments):
    return json.loads(run(*arguments, "--json"))


def rationale(number, correct=True, leaked=True):
    """One whose gold label is yes."""
    dialogue = Dialogue(str(number), "At a fair.", f"Question {number}?", "I do.", f"Answer {number}.", YES)
    prediction, other = (YES, NO) if correct else (NO, YES)
    guesses = Guesses(prediction, other, prediction if leaked else other)
    return Rationale(dialogue, prediction, f"Reason {number}.", guesses=guesses)


def train_toy(family, out, *options, data=CORPORA):
    return run_json("train", family, "--data", *data, "--out", out, "--preset", "tiny", *options)


@cache
def toy_model():
    """A T5 that has learnt the tiny corpora, trained once for all tests."""
    folder = Path(SCRATCH().name) / "model"
    train_toy("rationale", folder, "--epochs", 15)
    return folder


@cache
def toy_simulator():
    """A simulator of rationales that always name their prediction, with those rationales beside it."""
    folder = Path(SCRATCH().name) / "simulator"
    rows = [
        Rationale(replace(rationale(0).dialogue, id=str(number)), label, f"It is {label}.")
        for number, label in enumerate([YES, NO] * 30)
    ]
    write_rationales(folder.parent / "train.csv", [*rows[:40], replace(rationale(99), prediction="")])
    write_rationales(folder.parent / "validation.csv", rows[40:])
    train_toy("simulator", folder, "--epochs", 12, data=folder.parent.glob("*.csv"))
    return folder
