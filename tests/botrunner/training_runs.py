"""Tiny training runs, through the real command."""

import json
from io import StringIO
from pathlib import Path

from django.core.management import call_command

from annotation.management.commands.train import Command

ROOT = Path(__file__).resolve().parents[2]
DIALOGUES = ROOT / "fixtures" / "corpora" / "dialogues.jsonl"
COUNSELLING = ROOT / "fixtures" / "corpora" / "counselling.csv"
STORED = ROOT / "tests" / "stored" / "checkpoint-1"


def run_command(command, *arguments):
    output = StringIO()
    call_command(command, *map(str, arguments), "--json", stdout=output, stderr=StringIO())
    return json.loads(output.getvalue())


def train(family, out, *options, data=DIALOGUES):
    """Train the tiny preset and return its metrics."""
    return run_command(Command(), family, "--data", data, "--out", out, "--preset", "tiny", *options)
