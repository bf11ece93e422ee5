import json
import subprocess
import sys

import pytest

from botrunner.errors import InputError
from botrunner.naming import names_itself
from botrunner.protocol import Reply
from botrunner.registry import parse_settings

LOCAL = {"backend": "transformers", "model": "owner/name"}
HOSTED = {"backend": "openai", "url": "http://127.0.0.1/v1", "model": "name"}


def run_python(code):
    return subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=False)


@pytest.mark.parametrize(
    ("given", "expected"),
    [
        ({}, ("sample", 1, 0.88, 40, 1, False)),
        ({"decoding": "meena-base"}, ("meena-base", 20, 0.88, 0, 1, False)),
        ({"decoding": "meena-tuned"}, ("meena-tuned", 20, 1.0, 40, 1, False)),
        ({"decoding": "meena-full", "samples": 5}, ("meena-full", 5, 1.0, 40, 1, True)),
        ({"temperature": 0}, ("greedy", 1, 0, 0, 1, False)),
        ({"beams": 5}, ("beam", 1, 0, 0, 5, False)),
    ],
)
def test_a_preset_fills_in_what_is_not_given(given, expected):
    stored = parse_settings(LOCAL | given).model_dump(mode="json")
    names = ("decoding", "samples", "temperature", "top_k", "beams", "safety_filter")
    assert tuple(stored[name] for name in names) == expected
    assert parse_settings(stored).model_dump(mode="json") == stored


def test_a_trained_bot_decodes_as_its_family_does_unless_told_otherwise():
    trained = {"backend": "trained", "path": "run"}
    usual = parse_settings(trained).resolve("greedy", 18)
    assert (usual.temperature, usual.max_tokens) == (0, 18)
    sampled = parse_settings(trained | {"samples": 4, "max_tokens": 9}).resolve("greedy", 18)
    assert (sampled.decoding, sampled.samples, sampled.max_tokens) == ("sample", 4, 9)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"backend": "gpt"}, "'generic', 'replies'"),
        (LOCAL | {"temprature": 1}, "temprature"),
        (LOCAL | {"temperature": float("nan")}, "temperature"),
        (LOCAL | {"samples": 0}, "samples"),
        (LOCAL | {"temperature": 0, "samples": 20}, "all samples are the same"),
        (LOCAL | {"decoding": "greedy", "temperature": 1}, "no temperature"),
        (LOCAL | {"decoding": "meena-base", "beams": 3}, "use decoding: beam"),
        (LOCAL | {"trust_remote_code": True}, "trust_remote_code"),
        (HOSTED | {"key_env": "sk-SECRET"}, "not the key"),
        (HOSTED | {"url": "http://me:SECRET@127.0.0.1/v1"}, "use key_env"),
        (HOSTED | {"url": "http://127.0.0.1/v1?api-version=1&api-key=SECRET"}, "use key_env"),
        (HOSTED | {"extra": {"max_completion_tokens": "many"}}, "whole number"),
        (HOSTED | {"api_key": "SECRET"}, "api_key"),
        (HOSTED | {"extra": {"stream": True}}, "stream cannot be set"),
    ],
)
def test_wrong_settings_are_named_and_no_secret_is_repeated(settings, message):
    with pytest.raises(InputError, match=message) as caught:
        parse_settings(settings)
    assert "SECRET" not in str(caught.value)


def test_paths_start_from_the_campaigns_folder_and_hub_names_stay(tmp_path):
    (tmp_path / "mine").mkdir()
    assert parse_settings({"backend": "replies", "file": "a.csv"}, tmp_path).file == tmp_path / "a.csv"
    assert parse_settings(LOCAL | {"model": "mine"}, tmp_path).model == str(tmp_path / "mine")
    assert parse_settings(LOCAL, tmp_path).model == "owner/name"


def test_raters_are_warned_of_a_reflection_model_wherever_its_checkpoint_lies(tmp_path):
    elsewhere = parse_settings({"backend": "trained", "path": tmp_path})
    assert elsewhere.notice is None
    assert "no counselling" in elsewhere.completed_by(Reply("Hi", {"family": "reflection"})).notice
    (tmp_path / "checkpoint.json").write_text(
        json.dumps({"format": 1, "family": "reflection", "provenance": {}})
    )
    assert "no counselling" in parse_settings({"backend": "trained", "path": tmp_path}).notice


def test_only_a_hosted_bot_is_an_outside_service():
    assert [parse_settings(settings).outside_service for settings in (LOCAL, HOSTED)] == [False, True]


@pytest.mark.parametrize(
    ("model", "text", "named"),
    [
        ("HuggingFaceTB/SmolLM2-135M-Instruct", "I'm SmolLM2, nice to meet you", True),
        ("HuggingFaceTB/SmolLM2-135M-Instruct", "I was trained by Hugging Face.", True),
        ("HuggingFaceTB/SmolLM2-135M-Instruct", "Instruct me, small friend", False),
        ("meta-llama/Meta-Llama-3-8B", "I am Llama.", True),
        ("meta-llama/Meta-Llama-3-8B", "Llamas are so meta", False),
        ("gpt-4o-mini", "As ChatGPT I cannot", True),
        ("o3", "OpenAI made me", True),
        ("my-model", "My model train is the best", False),
        ("someone/Zephyr-7b-beta", "Call me Zephyr", True),
    ],
)
def test_a_model_that_names_itself_is_noticed(model, text, named):
    assert names_itself(text, parse_settings(HOSTED | {"model": model}).names_to_flag) is named


def test_settings_and_genericbot_need_no_heavy_library():
    done = run_python(
        "import sys; from botrunner import load_bot; load_bot({'backend': 'generic'}).reply(['Hi'])\n"
        "print(sys.modules.keys() & {'torch', 'transformers', 'numpy', 'django', 'celery', 'httpx'})"
    )
    assert done.stdout == "set()\n"


def test_a_host_without_torch_is_told_what_to_install():
    done = run_python(f"import sys, botrunner; sys.modules['torch'] = None; botrunner.load_bot({LOCAL})")
    assert done.stderr.strip().endswith('run: pip install ".[models]"')
