"""Launching without waiting: the bots are tried first, and a worker carries on when all have answered."""

from collections.abc import Iterable, Sequence

from annotation.actions import campaigns
from annotation.actions.generation import request_trial
from annotation.actions.locking import locked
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


def retry_failed_replies(campaign: Campaign, actor: str) -> None:
    with locked(pk=campaign.pk) as campaign:
        if campaign.state not in (Campaign.State.OPEN, Campaign.State.PREPARING):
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
    for launch_id, campaign_id in Launch.objects.filter(error="").values_list("pk", "campaign"):
        with locked(pk=campaign_id) as campaign:
            if launch := campaign.launches.filter(pk=launch_id, error="").first():
                _continue(launch)


def _continue(launch: Launch) -> None:
    trials = Job.objects.filter(pk__in=launch.trials)
    if failed := trials.filter(state=Job.State.FAILED).first():
        _give_up(launch, f"{failed.bot.name} gave no reply, so it was not launched: {failed.error}")
    # Going ahead would open a campaign that was paused meanwhile.
    elif not trials.filter(ended_at=None).exists() and launch.campaign.state != Campaign.State.PAUSED:
        try:
            campaigns.launch(launch.campaign, launch.actor)
        except InputError as error:
            _give_up(launch, str(error))
        else:
            launch.delete()


def _give_up(launch: Launch, error: str) -> None:
    """A draft stays as it was. A bot that was being added to a running campaign is taken out again."""
    launch.error = error
    launch.save(update_fields=("error",))
    if launch.campaign.state != Campaign.State.DRAFT:
        Bot.objects.filter(jobs__in=launch.trials, items=None).delete()
