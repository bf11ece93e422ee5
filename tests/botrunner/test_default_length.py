"""The default `max_tokens` is fixed by a campaign's trial, and a campaign keeps the one that it has."""

import pytest

from annotation.actions import campaigns
from annotation.actions.generation import request_trial
from annotation.actions.registered_bots import register_bot, registered_settings
from annotation.campaign_file import read_campaign
from botrunner.registry import parse_settings
from tests.botrunner.chat_server import chat_server
from tests.campaigns import launch_file, run_jobs, write_campaign

pytestmark = pytest.mark.django_db


def test_a_trial_fixes_the_length_that_was_left_open(tmp_path):
    with chat_server() as server:
        register_bot("hosted", server.settings)
        bots = {"hosted": registered_settings("bots.hosted", "hosted", {})}
        campaign = campaigns.create_draft(read_campaign(write_campaign(tmp_path, bots=bots)), None)
        request_trial(campaign.bots.get(name="hosted"))
        run_jobs()
    assert campaign.bots.get(name="hosted").settings.max_tokens == 4096


@pytest.mark.parametrize("backend", ["openai", "transformers"])
def test_a_campaign_launched_under_the_former_default_keeps_it_and_launches_again(tmp_path, backend):
    with chat_server() as server:
        given = server.settings if backend == "openai" else {"backend": backend, "model": "owner/name"}
        path = write_campaign(tmp_path, task="chat", contexts=0, ready=(), bots={"mine": given})
        path.write_text(path.read_text().replace("contexts: contexts.csv\n", ""))
        campaign = launch_file(path)
        former = parse_settings(given | {"max_tokens": 128}).model_dump(mode="json", exclude={"thinks_first"})
        campaign.bots.update(stored_settings=former)
        campaigns.amend(campaign, read_campaign(path))
    assert campaign.bots.get().settings.max_tokens == 128
