"""The first release stored sums without their fee, and took a requested return for a return."""

import sqlite3
from contextlib import closing

from tests.end_to_end.test_stored_site import put_database_in_place


def test_a_stored_prolific_study_gets_its_fee_and_holds_the_reward_of_an_open_submission(site):
    put_database_in_place(site)
    with closing(sqlite3.connect(site.home / "evalsite.sqlite3")) as database, database:
        database.executescript("""
            UPDATE annotation_campaign SET rules_json = json_set(
                rules_json, '$.recruit.platform', 'prolific', '$.pay.fee', '50', '$.pay.budget', '0.001'
            ) WHERE id = 1;
            UPDATE annotation_rater SET platform = 'prolific',
                stored_terms = json_set(stored_terms, '$.reward', 53) WHERE campaign_id = 1;
            UPDATE annotation_payment SET kind = 'reward', state = 'paid' WHERE rater_id = 1;
            UPDATE annotation_rater SET outcome = 'left_early', earned = 40, committed = 40 WHERE id = 2;
            UPDATE annotation_payment SET amount = 40 WHERE rater_id = 2;
        """)
    site.run("prolific", "pilot")
    assert site.query("SELECT amount, fee FROM annotation_payment ORDER BY id") == [(53, 50), (40, 50)]
    assert site.query("SELECT submission_state, committed FROM annotation_rater WHERE campaign_id = 1") == [
        ("approved", 80),
        ("open", 80),
        ("open", 80),
    ]
