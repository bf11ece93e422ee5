from datetime import timedelta
from importlib import import_module

import pytest
from django.apps import apps
from django.utils import timezone

from annotation.campaigns import launching, lifecycle, revisions
from annotation.models import Job, Reply
from annotation.results.replies import cut_off_replies, describe_missing_replies
from annotation.spec.campaign_file import read_campaign
from annotation.workers import jobs
from annotation.workers.generation import request_trial
from botrunner import protocol
from botrunner.backends.generic import GenericBot
from tests.campaigns import run_jobs, write_campaign
from tests.visitor import Visitor


@pytest.fixture
def campaign(db, tmp_path):
    """A campaign whose two jobs are waiting."""
    path = write_campaign(tmp_path, contexts=2, ready=[], bots={"plain": {"backend": "generic"}})
    campaign = lifecycle.create_draft(read_campaign(path))
    launching.launch(campaign)
    return campaign


def script(monkeypatch, answer):
    monkeypatch.setattr(GenericBot, "reply_to_all", lambda _, prompts, *rest: list(map(answer, prompts)))


def run_with_no_pauses():
    while Job.objects.filter(ended_at=None).update(due_at=timezone.now() - timedelta(seconds=1)):
        run_jobs()


def test_each_reply_is_stored_with_its_settings_and_the_campaign_opens(campaign):
    run_jobs()
    campaign.refresh_from_db()
    assert campaign.state == "open"
    assert list(Reply.objects.values_list("text", "settings__backend")) == [("I don't know", "generic")] * 2


def test_a_passing_failure_is_retried(campaign, monkeypatch):
    script(monkeypatch, lambda _: protocol.BotError("busy", retryable=True))
    run_jobs()
    monkeypatch.undo()
    run_with_no_pauses()
    assert list(Job.objects.values_list("state", "attempt")) == [("done", 2)] * 2


@pytest.mark.parametrize("retryable", [True, False])
def test_an_error_is_reported_and_never_rated(campaign, monkeypatch, retryable):
    error, reply = protocol.BotError("too long", retryable=retryable), protocol.Reply("Fine", {})
    script(monkeypatch, lambda prompt: error if "c0" in prompt.turns[0] else reply)
    run_with_no_pauses()
    assert [item.stimulus["reply"] for item in campaign.items.filter(kind="work")] == ["Fine"]
    assert describe_missing_replies(campaign) == [
        "plain has no reply to 1 of 2 contexts. The last error: too long"
    ]

    monkeypatch.undo()
    launching.launch(campaign)
    run_jobs()
    assert campaign.items.filter(kind="work").count() == 2


def test_a_dead_workers_jobs_are_taken_over_and_it_can_no_longer_write(campaign):
    bot = campaign.bots.get()
    stale = jobs.claim(bot, jobs.due_jobs(), None, "a worker that died")
    jobs.recover_lost_jobs()
    run_with_no_pauses()
    jobs.record(bot, stale, [protocol.Reply("Too late", {})] * 2)
    assert list(Reply.objects.values_list("text", flat=True)) == ["I don't know"] * 2


def test_a_server_that_asks_for_a_days_wait_does_not_hold_up_the_launch(campaign, monkeypatch):
    script(monkeypatch, lambda _: protocol.BotError("daily limit", retryable=True, retry_after=86_400))
    run_jobs()
    assert list(Job.objects.values_list("state", "error")) == [("failed", "daily limit")] * 2


def test_a_bot_that_kills_its_worker_while_loading_fails_its_trial(campaign, monkeypatch):
    def die(bot):
        raise SystemExit

    monkeypatch.setattr(jobs, "loaded", die)
    trial = request_trial(campaign.bots.get())
    for _ in range(jobs.PATIENCE["trial"].attempts):
        Job.objects.update(due_at=timezone.now() - timedelta(seconds=1))
        with pytest.raises(SystemExit):
            jobs.answer_batch(trial.bot_id, "trial", "a worker that dies")
        jobs.recover_lost_jobs()
    trial.refresh_from_db()
    assert (trial.state, "memory" in trial.error) == ("failed", True)


def test_reasoning_is_stored_apart_and_cut_off_replies_are_counted(campaign, monkeypatch):
    cut, whole = protocol.Reply("Well, I", {}, "Hm\0", "length"), protocol.Reply("Fine", {})
    script(monkeypatch, lambda prompt: cut if "c0" in prompt.turns[0] else whole)
    run_jobs()
    assert Reply.objects.get(text="Well, I").reasoning == "Hm\ufffd"
    assert "Hm" not in str(list(campaign.items.values("content")))
    assert cut_off_replies(campaign) == {"plain": 1}


def test_a_stored_bot_is_dated_by_its_campaign_unless_it_came_after_the_first_label(launch):
    campaign = launch()
    Visitor(campaign.rater_path).start().answer()
    revisions.add_bot(campaign, "late", {"backend": "generic"}, [], "ann")
    import_module("annotation.migrations.0004_date_stored_bots").date_stored_bots(apps, None)
    added = campaign.audit_entries.get(text="Added the bot late").at
    assert [bot.added_at for bot in campaign.bots.all()] == [campaign.created_at] * 2 + [added]
