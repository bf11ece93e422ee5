import csv
import tempfile
from contextlib import ExitStack
from pathlib import Path

import pytest

from tests import servers
from tests.campaigns import write_campaign
from tests.chats import GENERIC
from tests.site import Site
from tests.visitor import Visitor

pytestmark = [
    pytest.mark.faults,
    pytest.mark.skipif(not (servers.POSTGRES and servers.PGBOUNCER), reason="needs PostgreSQL and PgBouncer"),
]

SHOW_TIMEOUT = """
from django.db import connection
print(*connection.cursor().execute("SHOW idle_in_transaction_session_timeout").fetchone())
"""


@pytest.fixture
def pooler():
    with tempfile.TemporaryDirectory(prefix="evalsite-servers-") as folder, ExitStack() as stack:
        stack.callback((postgres := servers.Postgres(Path(folder)).start()).stop)
        stack.callback((pooler := servers.PgBouncer(Path(folder), postgres).start()).stop)
        pooler.direct_url = postgres.url
        yield pooler


def test_a_study_runs_through_pgbouncer(pooler, tmp_path):
    site = Site(tmp_path, DATABASE_URL=pooler.url, CELERY_BROKER_URL="")
    try:
        link = site.serve().launch(write_campaign(tmp_path, bots={"plain": GENERIC}, raters_per_item=1))
        assert len(Visitor(link).start().answer_all()) == 9
        site.run("export", "pilot", "--out", "export")
        site.run("backup", "site.gz")
    finally:
        site.stop()
    with (tmp_path / "export" / "judgements.csv").open(encoding="utf-8-sig") as file:
        assert len(list(csv.DictReader(file))) == 18
    assert site.query("SELECT * FROM pg_locks WHERE locktype = 'advisory'") == []
    assert "Traceback" not in site.log

    direct = Site(tmp_path, DATABASE_URL=pooler.direct_url)
    assert direct.run("shell", "-v0", "-c", SHOW_TIMEOUT).stdout.strip() == "5min"
