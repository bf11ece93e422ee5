"""Release 0.1.0 launched this campaign under its default of 128 tokens, and one reply failed."""

import gzip
import json
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

from tests.botrunner.chat_server import chat_server

STORED = Path(__file__).parents[1] / "stored" / "site-2"
STORED_URL = "http://127.0.0.1:8123/v1"


def put_in_place(site, url):
    site.env.pop("DATABASE_URL", None)
    site.home.mkdir()
    database = site.home / "evalsite.sqlite3"
    database.write_bytes(gzip.decompress((STORED / "evalsite.sqlite3.gz").read_bytes()))
    with closing(sqlite3.connect(database)) as connection, connection:
        move = "UPDATE annotation_bot SET stored_settings = replace(stored_settings, ?, ?)"
        connection.execute(move, (STORED_URL, url))
    shutil.copy(STORED / "contexts.csv", site.folder)
    (site.folder / "campaign.yaml").write_text(
        (STORED / "campaign.yaml").read_text().replace(STORED_URL, url)
    )


def test_it_launches_again_and_keeps_its_length(site):
    with chat_server() as server:
        put_in_place(site, server.settings["url"])
        assert site.json("launch", "campaign.yaml")["state"] == "open"
    assert [request["max_tokens"] for request in server.requests] == [128]
    bots = site.query("SELECT stored_settings FROM annotation_bot")
    assert [json.loads(settings)["max_tokens"] for (settings,) in bots] == [128, 128]
    assert site.query("SELECT COUNT(*) FROM annotation_reply WHERE context_id IS NOT NULL") == [(4,)]
