import pytest

from annotation.models import Turn
from annotation.results.figures import campaign_results, results_document, with_gaps_noted
from annotation.results.replies import replies_table
from annotation.tasktypes.live.tables import turns_table
from botrunner.files.tables import write_csv
from tests.campaigns import write_table
from tests.chats import Chatter, chat_keys, rows_of, warm


def counted(campaign):
    results = campaign_results(campaign)
    notes = [note for note in with_gaps_noted(results, campaign).notes if "cut off" in note]
    return results_document(results, campaign)["campaign"]["cut_off_replies"], " ".join(notes)


@pytest.mark.parametrize("source", ["pilot", "replies.csv"])
def test_cut_off_replies_are_counted_by_bot_also_where_they_come_from_a_source(launch, tmp_path, source):
    rows = [("c0", "It is", "Hm.", "length"), ("c1", "Whole.", "", "stop"), ("c2", "And", "", "length")]
    write_table(tmp_path / "long.csv", ["id", "reply", "reasoning", "ending"], rows)
    first = launch(ready=["alpha"], bots={"long": {"backend": "replies", "file": "long.csv"}})
    write_csv(tmp_path / "replies.csv", *replies_table(first))
    for campaign in first, launch(name="second", ready=[], source=source):
        counts, note = counted(campaign)
        assert counts == {"alpha": 0, "long": 2} and "2 from long" in note and "alpha" not in note
        exported = [row for row in rows_of(replies_table(campaign)) if row["bot"] == "long"]
        assert sorted((row["id"], row["reply"], row["reasoning"], row["ending"]) for row in exported) == rows


def test_cut_off_turns_are_counted_and_exported(launch):
    chats = warm(launch(**chat_keys(turns=[4, 4])))
    Chatter(chats.rater_path).start().chat(2)
    assert counted(chats) == ({"plain": 0}, "")
    Turn.objects.filter(position=2).update(ending="length", reasoning="Hm.")
    assert counted(chats)[0] == {"plain": 1}
    exported = [(row["reasoning"], row["ending"]) for row in rows_of(turns_table(chats))]
    assert exported == [("", ""), ("", ""), ("Hm.", "length"), ("", ""), ("", "stop")]
    review = launch(name="review", task="review", ready=[], contexts=None, source="pilot")
    assert counted(review)[0] == {"plain": 1}
