"""Launching. The bots are tried first, and whoever finds that all have answered carries on."""

from collections.abc import Iterable, Sequence
from datetime import timedelta

from django.db.models import QuerySet
from django.utils import timezone

from annotation.campaigns import lifecycle
from annotation.campaigns.storage import delete_bots
from annotation.extensions.tasks import task_of
from annotation.models import Bot, Campaign, Computation, Job, Launch
from annotation.models.locking import locked
from annotation.workers.background import ask_for
from annotation.workers.generation import request_trial
from botrunner.errors import InputError

UNWATCHED_AFTER = timedelta(seconds=30)


def launch_draft(campaign: Campaign, actor: str) -> None:
    """Asking twice does nothing more."""
    with locked(pk=campaign.pk) as campaign:
        if campaign.state == Campaign.State.DRAFT and not is_launching(campaign):
            launch_after_trials(campaign, campaign.bots.all(), actor)


def launch_after_trials(campaign: Campaign, bots: Iterable[Bot], actor: str) -> Launch | None:
    """Return the launch if it has to wait."""
    with locked(pk=campaign.pk):
        campaign.launches.exclude(error="").delete()
        if trials := [request_trial(bot).pk for bot in bots if bot.generates]:
            return campaign.launches.create(actor=actor, trials=trials)
        launch(campaign, actor)
    return None


def retry_failed(campaign: Campaign, actor: str) -> None:
    """Try again the replies, and any other work, that a worker has given up."""
    with locked(pk=campaign.pk) as campaign:
        if campaign.state in (Campaign.State.DRAFT, Campaign.State.CLOSED):
            raise lifecycle.StateError(f"{campaign.name} is {campaign.state}. Open it first.")
        launch(campaign, actor)


def is_launching(campaign: Campaign) -> bool:
    return campaign.launches.filter(error="").exists()


def try_bot(bot: Bot, turns: Sequence[str]) -> None:
    with locked(pk=bot.campaign_id):
        if not bot.generates:
            raise InputError(f"The replies of {bot.name} were made beforehand, so it cannot be tried.")
        if not bot.jobs.filter(kind=Job.Kind.TRIAL, ended_at=None).exists():
            request_trial(bot, turns)


def continue_launches(watched: QuerySet[Launch] | None = None) -> None:
    """Go on with those whose trials have ended. A terminal's has no actor, and goes on only if watched."""
    for waiting in (Launch.objects if watched is None else watched).filter(error=""):
        trials = Job.objects.filter(pk__in=waiting.trials)
        if failed := trials.filter(state=Job.State.FAILED).first():
            _conclude(waiting, f"{failed.bot.name} gave no reply, so it was not launched: {failed.error}")
        elif trials.filter(ended_at=None).exists():
            continue
        elif waiting.actor or watched is not None:
            _conclude(waiting)
        elif not trials.filter(ended_at__gt=timezone.now() - UNWATCHED_AFTER).exists():
            _conclude(waiting, "`evalsite launch` was killed while it tried the bots. Run it again.")


def _conclude(waiting: Launch, failure: str = "") -> None:
    """After a failure a draft stays as it was, and a bot that was being added is taken out again."""
    with locked(pk=waiting.campaign_id) as campaign:
        ours = campaign.launches.filter(pk=waiting.pk, error="")
        if not failure:
            if ours.delete()[0]:
                launch(campaign, waiting.actor)
        elif ours.update(error=failure):
            added = () if campaign.state == Campaign.State.DRAFT else waiting.trials
            delete_bots(campaign, campaign.bots.filter(jobs__in=added))


def launch(campaign: Campaign, actor: str = "") -> None:
    """Have every missing reply generated and made an item, and whatever was given up tried again.

    A draft opens when that is done. Any other campaign stays in its state, and its raters go on.
    """
    with locked(pk=campaign.pk) as campaign:
        if campaign.state == Campaign.State.DRAFT:
            campaign.enter(Campaign.State.PREPARING, actor)
        campaign.computations.exclude(error="").update(error="", attempt=0)
        ask_for(
            campaign.pk, *[Computation.Kind.JOBS] * task_of(campaign).answers_contexts, Computation.Kind.ITEMS
        )
