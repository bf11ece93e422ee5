"""What the first release stored must open in every later one. Never remake these files; add others."""

import csv
import gzip
from pathlib import Path

import pytest

from tests.visitor import Visitor

STORED = Path(__file__).parents[1] / "stored" / "site-1"


def read_csv(path, columns=None):
    with path.open(encoding="utf-8-sig", newline="") as file:
        rows = [{name: row[name] for name in columns or row} for row in csv.DictReader(file)]
    return sorted(rows, key=str)


def put_database_in_place(site):
    site.env.pop("DATABASE_URL", None)
    site.home.mkdir()
    (site.home / "evalsite.sqlite3").write_bytes(
        gzip.decompress((STORED / "evalsite.sqlite3.gz").read_bytes())
    )


def restore_backup(site):
    site.run("restore", STORED / "backup.gz")


@pytest.mark.parametrize("load", [put_database_in_place, restore_backup])
def test_a_stored_site_opens_whole_and_its_study_goes_on(site, load):
    load(site)
    for campaign in ("pilot", "live"):
        site.run("export", campaign, "--raw", "--out", campaign)
    tables = sorted(STORED.glob("*.csv"))
    assert len(tables) == 6
    for path in tables:
        expected = read_csv(path)
        assert read_csv(site.folder / path.name.replace("-", "/"), columns=list(expected[0])) == expected
    assert site.query("SELECT amount, currency FROM annotation_payment") == [(53, "GBP")] * 2
    assert site.query("SELECT COUNT(*) FROM annotation_revision") == [(1,)]

    ((token,),) = site.query("SELECT token FROM annotation_campaign WHERE name = 'pilot'")
    site.serve("--no-worker", "--processes", "1")
    assert Visitor(f"{site.url}/r/{token}/").start().answer_all()
