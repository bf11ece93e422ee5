"""The first release kept a plain hash of each rater's id."""

import gzip
import hashlib
import sqlite3
from contextlib import closing

from tests.end_to_end.test_stored_site import put_database_in_place
from tests.site import Site
from tests.visitor import Visitor

ADA, BOB = (hashlib.sha256(f"link:{name}".encode()).hexdigest() for name in ("ada", "bob"))


def add_people_as_the_first_release_did(site):
    """Ada is erased and paid. Bob wrote every reply of the pilot, and a chat."""
    with closing(sqlite3.connect(site.home / "evalsite.sqlite3")) as database, database:
        database.executescript(f"""
            UPDATE annotation_campaign SET rules_json = json_set(rules_json, '$.recruit.id_parameter', 'who');
            UPDATE annotation_rater SET person = '{ADA}', external_id = '{ADA}', erased_at = finished_at
                WHERE id = 1;
            UPDATE annotation_payment SET worker = '{ADA}', state = 'paid' WHERE rater_id = 1;
            UPDATE annotation_reply SET author = '{BOB}';
            UPDATE annotation_item SET facts = json_set(facts, '$.authors', json_array('{BOB}'))
                WHERE campaign_id = 1;
            INSERT INTO annotation_bar (item_id, person) SELECT id, '{BOB}' FROM annotation_item
                WHERE campaign_id = 1;
            INSERT INTO annotation_transcript (campaign_id, name, key, turns, author, self_named)
                VALUES (2, 'chat', 'chat', '[]', '{BOB}', 0);
        """)


def test_plain_hashes_become_keyed_and_still_match_after_a_restore_elsewhere(site, tmp_path):
    put_database_in_place(site)
    add_people_as_the_first_release_did(site)
    site.run("export", "pilot", "--raw", "--out", "pilot")  # opening the site migrates it
    site.run("backup", tmp_path / "backup.gz")
    stored = gzip.decompress((tmp_path / "backup.gz").read_bytes()).decode()
    assert (ADA in stored, BOB in stored) == (False, False)
    assert site.query(
        "SELECT 1 FROM annotation_rater JOIN annotation_payment "
        "ON worker = person_id AND external_id = person_id"
    )
    authors = site.query(
        "SELECT author FROM annotation_reply UNION SELECT author FROM annotation_transcript "
        "UNION SELECT person FROM annotation_ineligibility "
        "UNION SELECT json_extract(facts, '$.authors[0]') FROM annotation_item WHERE campaign_id = 1"
    )
    assert len(authors) == 1

    (tmp_path / "elsewhere").mkdir()
    other = Site(tmp_path / "elsewhere")
    other.run("restore", tmp_path / "backup.gz")
    ((token,),) = other.query("SELECT token FROM annotation_campaign WHERE name = 'pilot'")
    try:
        other.serve("--no-worker", "--processes", "1")
        ada, bob, cy = (Visitor(f"{other.url}/r/{token}/?who={name}") for name in ("ada", "bob", "cy"))
        assert (ada.status, "no work for you" in bob.text, "Before you start" in cy.text) == (403, True, True)
    finally:
        other.stop()


def test_a_tab_that_was_open_before_the_upgrade_is_still_its_raters(launch):
    visitor = Visitor(launch(recruit={"id_parameter": "who"}).rater_path + "?who=ada").start()
    assert visitor.hidden_fields(".question")["_for"] == ADA[:8]
