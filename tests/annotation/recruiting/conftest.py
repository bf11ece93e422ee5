import pytest
from django.core.cache import cache

from tests.paying import PAY, publish
from tests.prolific import TOKEN, StandIn


@pytest.fixture(autouse=True)
def prolific(settings, monkeypatch):
    stand_in = StandIn()
    settings.PROLIFIC_URL = stand_in.url
    monkeypatch.setenv("PROLIFIC_API_TOKEN", TOKEN)
    cache.clear()
    yield stand_in
    stand_in.close()


@pytest.fixture
def study(launch):
    """Launch a campaign of two items and publish it on the stand-in, where its reward is 60 pence."""

    def launch_and_publish(signed=False, bought=None, **keys):
        recruit = {"platform": "prolific", "signed": signed}
        campaign = launch(**{"contexts": 1, "recruit": recruit, "pay": PAY} | keys)
        return publish(campaign, bought or keys.get("places", 1))

    return launch_and_publish
