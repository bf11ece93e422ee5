import pytest

from botrunner import load_bot
from botrunner.protocol import Prompt


@pytest.mark.parametrize(
    ("turns", "reply"),
    [(["Hi!", "How are you? "], "I don't know"), (["Really?", "Yes."], "ok"), (["Why? Tell me"], "ok")],
)
def test_genericbot_looks_only_at_how_the_last_turn_ends(turns, reply):
    assert load_bot({"backend": "generic"}).reply(turns).text == reply


def test_a_gap_in_a_file_of_replies_is_a_lasting_failure(tmp_path):
    (tmp_path / "mine.csv").write_text("id,reply\n007,None\nblank,\n")
    bot = load_bot({"backend": "replies", "file": tmp_path / "mine.csv"})
    found, *gaps = bot.reply_to_all([Prompt(("Hi",), key) for key in ("007", "blank", "7")])
    assert found.text == "None"
    assert [(str(gap), gap.retryable) for gap in gaps] == [
        ("mine.csv has no reply to the context 'blank'.", False),
        ("mine.csv has no reply to the context '7'.", False),
    ]
