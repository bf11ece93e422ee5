import json
from io import StringIO

import pytest
from django.core.management import call_command

from annotation.management.commands.chat import Command, find_settings
from botrunner.errors import InputError
from tests.botrunner.chat_server import chat_server, completion


@pytest.fixture
def chat(monkeypatch):
    def run(typed, *arguments):
        monkeypatch.setattr("sys.stdin", StringIO(typed))
        call_command(Command(), *arguments, stdout=(output := StringIO()))
        return output.getvalue().splitlines()

    return run


def write_campaign(folder, **bots):
    (folder / "pilot.yaml").write_text(json.dumps({"name": "pilot", "task": "static", "bots": bots}))
    return str(folder / "pilot.yaml")


def test_genericbot_opens_and_answers_until_told_to_stop(chat):
    assert chat("Well?\n\nFine.\n/quit\nMore?\n", "generic") == ["bot> Hi!", "bot> I don't know", "bot> ok"]


def test_a_campaigns_bot_hears_the_whole_conversation_and_cannot_steer_the_terminal(chat, tmp_path):
    with chat_server() as server:
        server.answer = lambda request: completion("\x1b[2JYes")
        campaign = write_campaign(tmp_path, echo=server.settings, plain={"backend": "generic"})
        shown = chat("a\nb\n/new\nc\n", f"{campaign}:echo", "--set", "temperature=0.2")
    assert shown[1] == "bot> [2JYes"
    heard = [[message["content"] for message in request["messages"]] for request in server.requests]
    assert heard == [["Hi!", "a"], ["Hi!", "a", "\x1b[2JYes", "b"], ["Hi!", "c"]]
    assert server.requests[0]["temperature"] == 0.2


def test_reasoning_is_neither_shown_nor_sent_back_and_a_cut_is_reported(chat, tmp_path, capsys):
    with chat_server() as server:
        server.answer = lambda request: completion("<think>Hm</think>Well", "length")
        shown = chat("a\nb\n", write_campaign(tmp_path, echo=server.settings), "--set", "max_tokens=9")
    assert shown[1:] == ["bot> Well"] * 2
    assert [message["content"] for message in server.requests[1]["messages"]] == ["Hi!", "a", "Well", "b"]
    assert "cut off at 9 tokens" in capsys.readouterr().err


def test_a_name_is_a_checkpoint_if_it_looks_like_one_and_otherwise_a_transformers_model(tmp_path):
    assert find_settings("owner/name", ["samples=20"]).samples == 20
    assert find_settings(str(tmp_path), []).backend == "transformers"
    (tmp_path / "checkpoint.json").write_text("{}")
    assert find_settings(str(tmp_path), []).backend == "trained"


def test_a_preset_can_be_swapped_for_another(tmp_path):
    campaign = write_campaign(
        tmp_path, smol={"backend": "transformers", "model": "owner/name", "max_tokens": 9}
    )
    settings = find_settings(campaign, ["decoding=meena-base"])
    assert (settings.samples, settings.top_k, settings.max_tokens) == (20, 0, 9)


def test_wrong_choices_say_what_to_write(chat, tmp_path):
    campaign = write_campaign(tmp_path, a={"backend": "generic"}, b={"backend": "replies", "file": "b.csv"})
    for arguments, message in [
        ([campaign], "one of its bots: a, b"),
        ([f"{campaign}:b"], "Choose another bot"),
        (["generic", "--set", "samples"], "samples=20"),
    ]:
        with pytest.raises(InputError, match=message):
            chat("", *arguments)
