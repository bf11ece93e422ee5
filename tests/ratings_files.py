"""Simulated ratings files, and `evalsite analyse` run in this process."""

import io
import json
import random

from django.core.management import call_command

from annotation.management.commands.analyse import Command
from botrunner.files.tables import write_csv

AWKWARD_BOT = "$x_{1$ <b>[red]=&\x1b[2J"
QUALITY = {"strong": 0.9, "=1+1": 0.7, AWKWARD_BOT: 0.5, "弱い": 0.2}


def analyse(*arguments):
    """Return the command's JSON."""
    out = io.StringIO()
    call_command(Command(), *map(str, arguments), "--json", stdout=out, stderr=io.StringIO())
    return json.loads(out.getvalue())


def write_simulated_study(path):
    """Write a wide table of four bots, twelve contexts and three raters an item."""
    draw = random.Random(0).random
    header = "item context bot rater context_turns simulated prompt reply sensible specific humanlike"
    rows = (
        (
            *(f"i{context}", f"c{context}", bot, f"r{(context + place) % 5}", 1 + context % 2, True),
            *("Tea?", f"<script>reply {context}</script>", *(draw() < quality for _ in range(3))),
        )
        for context in range(12)
        for bot, quality in QUALITY.items()
        for place in range(3)
    )
    write_csv(path, header.split(), rows)
    return path
