"""The default `max_tokens` is fixed by a campaign's trial."""

import pytest

from annotation.campaigns import lifecycle
from annotation.campaigns.registered_bots import register_bot, registered_settings
from annotation.spec.campaign_file import read_campaign
from annotation.workers.generation import request_trial
from tests.botrunner.chat_server import chat_server
from tests.campaigns import run_jobs, write_campaign

pytestmark = pytest.mark.django_db


def test_a_trial_fixes_the_length_that_was_left_open(tmp_path):
    with chat_server() as server:
        register_bot("hosted", server.settings)
        bots = {"hosted": registered_settings("bots.hosted", "hosted", {})}
        campaign = lifecycle.create_draft(read_campaign(write_campaign(tmp_path, bots=bots)), None)
        request_trial(campaign.bots.get(name="hosted"))
        run_jobs()
    assert campaign.bots.get(name="hosted").settings.max_tokens == 4096
