"""Seeing a launch through from a terminal: trials, then generation, with a worker lent if none runs."""

import time
from collections.abc import Callable, Sequence
from contextlib import ExitStack

from django.contrib.auth.models import User
from django.db.models import Count
from rich.console import Console
from rich.markup import escape
from rich.progress import MofNCompleteColumn, Progress, TaskID

from annotation.actions import campaigns
from annotation.actions.generation import request_trial
from annotation.actions.preparations import prepare
from annotation.actions.storage import delete_bots, delete_campaign
from annotation.campaign_file import CampaignFile
from annotation.models import Bot, Campaign, Job, Worker
from annotation.models.campaigns import DEFAULT_QUEUE
from annotation.processes import Child, running
from botrunner.errors import InputError

SECONDS_TO_FIND_A_WORKER = 15


def launch_and_wait(file: CampaignFile, owner: User | None = None) -> Campaign:
    """Launch the campaign, or go on with it if it was launched before. A failed trial undoes the launch."""
    # A draft with no owner is left from a launch that was killed. One with an owner may be someone's work.
    for draft in Campaign.objects.filter(name=file.name, state=Campaign.State.DRAFT, owner=None):
        delete_campaign(draft)
    campaign = Campaign.objects.filter(name=file.name).first()
    earlier_bots = list(campaign.bots.values_list("pk", flat=True)) if campaign else []
    if campaign:
        campaigns.amend(campaign, file)
    else:
        campaign = campaigns.create_draft(file, owner)
    new_bots = campaign.bots.exclude(pk__in=earlier_bots)
    untried = campaign.bots.all() if campaign.state == Campaign.State.DRAFT else new_bots

    with ExitStack() as stack, Progress(*_columns(), console=Console(stderr=True)) as progress:
        watch = _Watch(campaign, stack)
        try:
            _try_bots([bot for bot in untried if bot.generates], watch, progress)
        except BaseException:
            if earlier_bots:
                delete_bots(campaign, new_bots)
            else:
                delete_campaign(campaign)
            raise
        campaigns.launch(campaign, to_the_end=True)
        _follow_generation(campaign, watch, progress)
    campaign.refresh_from_db()
    return campaign


def _columns() -> tuple:
    description, bar, _, time_left = Progress.get_default_columns()
    return description, bar, MofNCompleteColumn(), time_left


class _Watch:
    """Waits on workers. It lends the default queue one, and gives up on a queue that stays without."""

    def __init__(self, campaign: Campaign, stack: ExitStack) -> None:
        self.jobs = Job.objects.filter(bot__campaign=campaign).exclude(kind=Job.Kind.LIVE)
        self.stack = stack
        self.lent: Child | None = None
        self.staffed_at = time.monotonic()

    def until(self, is_done: Callable[[], bool]) -> None:
        while not is_done():
            self._staff_queues()
            time.sleep(0.2)

    def _staff_queues(self) -> None:
        waiting = self.jobs.filter(ended_at=None).exclude(
            bot__queue__in=Worker.objects.alive().values("queue")
        )
        unstaffed = set(waiting.values_list("bot__queue", flat=True).distinct())
        if DEFAULT_QUEUE in unstaffed:
            self.lent = self.lent or self.stack.enter_context(running("worker"))
            self.lent.keep_alive()
        if not (pinned := unstaffed - {DEFAULT_QUEUE}):
            self.staffed_at = time.monotonic()
        elif time.monotonic() - self.staffed_at > SECONDS_TO_FIND_A_WORKER:
            raise InputError(
                f"No worker serves the queue {min(pinned)}. Start `evalsite worker --queue {min(pinned)}` "
                "on the host that has the bot, and launch again."
            )


def _try_bots(bots: Sequence[Bot], watch: _Watch, progress: Progress) -> None:
    if not bots:
        return
    trials = Job.objects.filter(pk__in=[request_trial(bot).pk for bot in bots])
    bar = progress.add_task("Trying the bots", total=len(bots))

    def all_answered() -> bool:
        if failed := trials.filter(state=Job.State.FAILED).first():
            raise InputError(f"bots.{failed.bot.name} gave no reply, so nothing was launched: {failed.error}")
        answered = trials.filter(state=Job.State.DONE).count()
        progress.update(bar, completed=answered)
        return answered == len(bots)

    watch.until(all_answered)


def _follow_generation(campaign: Campaign, watch: _Watch, progress: Progress) -> None:
    jobs = watch.jobs.filter(kind=Job.Kind.BULK).values("bot__name").order_by("bot__name")
    counts = jobs.annotate(total=Count("pk"), ended=Count("ended_at")).values_list(
        "bot__name", "total", "ended"
    )
    bars: dict[str, TaskID] = {}

    def is_prepared() -> bool:
        prepare(campaign.pk)
        left = list(campaign.preparations.values_list("error", flat=True))
        for name, total, ended in counts.all():
            if name not in bars:
                bars[name] = progress.add_task(escape(name))
            progress.update(bars[name], total=total, completed=ended)
        if error := next(filter(None, left), ""):
            raise InputError(f"The items of {campaign.name} could not be prepared. {error}")
        return not left

    watch.until(is_prepared)
