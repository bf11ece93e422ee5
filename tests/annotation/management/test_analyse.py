import json
import os
import subprocess
import sys

import pandas as pd
import pytest
from django.core.management import CommandError

from annotation import stats
from annotation.questions import BUILT_IN, Question
from botrunner.errors import InputError
from botrunner.files.tables import write_csv
from tests.ratings_files import analyse

WIDE = "item,bot,rater,sensible,specific\n1,a,x,yes,yes\n2,a,x,no,\n3,a,x,no,yes\n4,a,x,yes,no\n"


@pytest.fixture
def wide(tmp_path):
    (tmp_path / "scores.csv").write_text(WIDE)
    return tmp_path / "scores.csv"


def test_json_stands_alone_and_needs_no_site(wide, tmp_path):
    command = [sys.executable, "-m", "evalsite", "analyse", wide, "--json"]
    home = {**os.environ, "EVALSITE_HOME": str(tmp_path / "home")}
    done = subprocess.run(command, capture_output=True, text=True, check=True, env=home)

    scores = {row["metric"]: row["value"] for row in json.loads(done.stdout)["scores"]}
    assert scores == {"ssa": 37.5, "sensible": 50, "specific": 25}
    assert "Questions: sensible (yes/no), specific (yes/no)" in done.stderr
    assert not (tmp_path / "home").exists()


def test_every_optional_column_reaches_the_statistics(tmp_path):
    tone = Question(name="tone", text="Tone?", type="choice", choices=("warm", "None", "cold"))
    rows = [
        {
            "item": f"i{item}",
            "context": f"c{item // 2}",
            "bot": bot,
            "rater": f"r{rater}",
            "question": question.name,
            "answer": question.options[(item * rater + len(bot)) % 3 % 2],
            "scale": question.type,
            "choices": json.dumps(question.choices) if question.choices else "",
            "judgement": f"{item}-{rater}-{bot}",
            "position": item % 2,
            "context_turns": item % 3,
            "seconds": 1.25 * rater,
            "wanted": 4,
            "left_out": "check" * (item == 7),
            "in_full": item > 1,
            "simulated": True,
            "flagged": rater == 2,
            "self_named": item < 2,
        }
        for item in range(8)
        for bot in ("=a", "bcd")
        for rater in range(3)
        for question in (BUILT_IN["sensible"], tone)
    ]
    write_csv(tmp_path / "judgements.csv", list(rows[0]), (row.values() for row in rows))

    expected = stats.analyse(pd.DataFrame(rows), [BUILT_IN["sensible"], tone]).to_json()
    assert analyse(tmp_path / "judgements.csv") == expected
    assert all(expected[name] for name in ("breakdowns", "scores_without", "left_out", "simulated"))


def test_metrics_of_bots_without_ratings_are_reported(wide, tmp_path):
    (tmp_path / "metrics.csv").write_text("bot,perplexity\nA,10\nb,20\n")
    results = analyse(wide, "--metrics", tmp_path / "metrics.csv")
    assert results["metrics"] == [{"bot": "a", "metric": "perplexity", "value": 10}]
    assert results["notes"][-1] == "Left out (no ratings): the automatic metrics of b."


def test_the_report_tables_and_plots_are_written(wide, tmp_path):
    analyse(wide, "--report", tmp_path / "new" / "report.html", "--out", tmp_path / "new")
    written = {path.name for path in (tmp_path / "new").iterdir()}
    assert {"report.html", "scores.csv", "agreement.csv", "leaderboard.svg", "leaderboard.pdf"} <= written


def test_the_ratings_are_never_overwritten(wide):
    for option, target in (("--report", wide), ("--out", wide.parent)):
        with pytest.raises(InputError, match="one of the files being analysed"):
            analyse(wide, option, target)
    assert wide.read_text() == WIDE


@pytest.mark.parametrize(("option", "form"), [("--column", "NAME=COLUMN"), ("--level", "QUESTION=nominal")])
def test_a_malformed_option_shows_its_form(wide, option, form):
    with pytest.raises(CommandError, match=form):
        analyse(wide, option, "sensible")


def test_a_bot_that_was_never_sensible_has_an_ssa_of_zero(tmp_path):
    (tmp_path / "r.csv").write_text("item,sensible,specific\n1,no,\n2,no,\n")
    scores = {row["metric"]: row["value"] for row in analyse(tmp_path / "r.csv")["scores"]}
    assert scores == {"ssa": 0, "sensible": 0, "specific": 0}


def test_a_column_of_ssa_is_never_mixed_with_the_score(tmp_path):
    (tmp_path / "r.csv").write_text("item,sensible,specific,SSA\n1,1,1,1\n2,1,0,0.5\n")
    assert [row["metric"] for row in analyse(tmp_path / "r.csv")["scores"]] == ["ssa", "sensible", "specific"]
    with pytest.raises(InputError, match="“ssa” has the name of a score"):
        analyse(tmp_path / "r.csv", "--level", "ssa=interval")
