import os
import subprocess
from importlib.metadata import version

import pytest
from django.core.management import call_command

from botrunner.errors import InputError


def test_the_version_is_ours_and_not_djangos(site):
    assert site.run("--version").stdout == f"evalsite {version('evalsite')}\n"


def test_a_reader_that_stops_early_causes_no_complaint(site):
    reader, writer = os.pipe()
    os.close(reader)
    done = subprocess.run(site.command("--help"), stdout=writer, stderr=subprocess.PIPE)
    os.close(writer)
    assert done.stderr == b""


def test_a_path_that_cannot_be_written_is_named(site):
    (site.folder / "ratings.csv").write_text("item,sensible\n1,yes\n2,no\n")
    done = site.run("analyse", "ratings.csv", "--out", "ratings.csv/tables", check=False)
    assert done.returncode == 1
    assert "ratings.csv/tables cannot be used: Not a directory." in done.stderr


@pytest.mark.parametrize(
    ("arguments", "message"),
    [(["serve", "--processes", "0"], "1 or more"), (["worker", "--queue", "a/b"], "No bot can have")],
)
def test_a_server_that_could_do_nothing_is_not_started(db, arguments, message):
    with pytest.raises(InputError, match=message):
        call_command(*arguments)
