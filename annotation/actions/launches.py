"""Launching without waiting: the bots are tried first, and a worker carries on when all have answered."""

from collections.abc import Iterable, Sequence

from annotation.actions import campaigns
from annotation.actions.generation import request_trial
from annotation.actions.locking import locked
from annotation.actions.preparations import BATCHES_IN_PASSING, due_preparations, prepare
from annotation.actions.storage import delete_bots
from annotation.models import Bot, Campaign, Job, Launch
from botrunner.errors import InputError


def launch_draft(campaign: Campaign, actor: str) -> None:
    """Asking twice does nothing more."""
    with locked(pk=campaign.pk) as campaign:
        if campaign.state == Campaign.State.DRAFT and not is_launching(campaign):
            launch_after_trials(campaign, campaign.bots.all(), actor)


def launch_after_trials(campaign: Campaign, bots: Iterable[Bot], actor: str) -> None:
    """Call it with the campaign locked."""
    campaign.launches.exclude(error="").delete()
    if trials := [request_trial(bot).pk for bot in bots if bot.generates]:
        campaign.launches.create(actor=actor, trials=trials)
    else:
        campaigns.launch(campaign, actor)


def retry_failed(campaign: Campaign, actor: str) -> None:
    """Try again the replies, and any other work, that a worker has given up."""
    with locked(pk=campaign.pk) as campaign:
        if campaign.state in (Campaign.State.DRAFT, Campaign.State.CLOSED):
            raise campaigns.StateError(f"{campaign.name} is {campaign.state}. Open it first.")
        campaigns.launch(campaign, actor)


def is_launching(campaign: Campaign) -> bool:
    return campaign.launches.filter(error="").exists()


def try_bot(bot: Bot, turns: Sequence[str]) -> None:
    with locked(pk=bot.campaign_id):
        if not bot.generates:
            raise InputError(f"The replies of {bot.name} were made beforehand, so it cannot be tried.")
        if not bot.jobs.filter(kind=Job.Kind.TRIAL, ended_at=None).exists():
            request_trial(bot, turns)


def continue_launches() -> None:
    """Go on with those whose trials have ended, and with any work that nobody is doing."""
    for launch in Launch.objects.filter(error=""):
        trials = Job.objects.filter(pk__in=launch.trials)
        failed = trials.filter(state=Job.State.FAILED).first()
        if failed or not trials.filter(ended_at=None).exists():
            _conclude(launch, failed)
    for campaign_id in set(due_preparations().values_list("campaign", flat=True)):
        prepare(campaign_id, BATCHES_IN_PASSING)


def _conclude(launch: Launch, failed: Job | None) -> None:
    """After a failure a draft stays as it was, and a bot that was being added is taken out again."""
    with locked(pk=launch.campaign_id) as campaign:
        ours = campaign.launches.filter(pk=launch.pk, error="")
        if not failed:
            if ours.delete()[0]:
                campaigns.launch(campaign, launch.actor)
        elif ours.update(error=f"{failed.bot.name} gave no reply, so it was not launched: {failed.error}"):
            added = () if campaign.state == Campaign.State.DRAFT else launch.trials
            delete_bots(campaign, campaign.bots.filter(jobs__in=added))
