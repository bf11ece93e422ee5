from annotation.campaigns.lifecycle import change_state
from annotation.models import Campaign
from annotation.workers import loaded_bots
from annotation.workers.loaded_bots import inbox_of, loaded
from annotation.workers.warming import cold_bots, keep_warm
from tests.chats import GENERIC, chat_keys, warm


def test_a_live_bot_stays_loaded_and_warm_until_its_campaign_closes(launch, monkeypatch):
    campaign = warm(launch(**chat_keys()))
    runner = loaded(campaign.bots.get())
    monkeypatch.setattr(loaded_bots, "IDLE_SECONDS", -1)
    keep_warm("default", "test")
    assert (cold_bots(campaign), loaded(campaign.bots.get())) == ([], runner)

    change_state(campaign, Campaign.State.CLOSED)
    keep_warm("default", "test")
    assert cold_bots(campaign) == ["plain"]
    assert loaded(campaign.bots.get()) is not runner


def test_bulk_work_holds_up_no_live_turn_and_never_waits_in_a_thread(launch):
    first, second = launch(ready=[], bots={"one": GENERIC, "two": GENERIC}).bots.all()
    with inbox_of(first, "bulk") as busy, inbox_of(second, "bulk") as rival, inbox_of(first, "live") as live:
        assert (bool(busy), bool(rival), bool(live)) == (True, False, True)
    with inbox_of(second, "bulk") as rival:
        assert rival
