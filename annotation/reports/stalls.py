"""Why a campaign is not getting on, and what to do about it."""

import math
from collections.abc import Iterator
from typing import NamedTuple

from annotation.actions.budget import why_full
from annotation.models import Campaign, Job
from annotation.models.campaigns import DEFAULT_QUEUE
from annotation.redaction import without_folders
from annotation.reports.progress import Progress
from annotation.warming import cold_bots

State = Campaign.State


class Stall(NamedTuple):
    cause: str
    """A word for scripts; docs/api.md lists them."""
    text: str


def find_stalls(campaign: Campaign, progress: Progress) -> list[Stall]:
    stalls = [
        *_of_workers(campaign, progress),
        *_of_bots(campaign, progress),
        *_of_raters(campaign, progress),
        *_of_material(campaign, progress),
    ]
    return [Stall(cause, without_folders(text)) for cause, text in stalls]


def _of_workers(campaign: Campaign, progress: Progress) -> Iterator[Stall]:
    for queue in progress.queues:
        is_needed = queue.jobs_due or (queue.name == DEFAULT_QUEUE and campaign.state == State.OPEN)
        if is_needed and not queue.workers:
            option = "" if queue.name == DEFAULT_QUEUE else f" --queue {queue.name}"
            yield Stall(
                "no_worker", f"No worker serves the queue “{queue.name}”. Start `evalsite worker{option}`."
            )


def _of_bots(campaign: Campaign, progress: Progress) -> Iterator[Stall]:
    for launch in campaign.launches.exclude(error=""):
        yield Stall("launch_failed", launch.error)
    jobs = Job.objects.filter(bot__campaign=campaign).exclude(error="").order_by("pk")
    for name, error in dict(jobs.filter(ended_at=None).values_list("bot__name", "error")).items():
        yield Stall("bot_failing", f"{name} is failing, and is being tried again: {error}")
    for bot in progress.bots:
        if bot.replies_failed and (last := jobs.filter(bot__name=bot.name, kind=Job.Kind.BULK).last()):
            text = f"{bot.name} failed at {bot.replies_failed:,} of its replies. Last error: {last.error}"
            yield Stall("replies_failed", text)
    if campaign.state == State.OPEN and campaign.task.is_live and (cold := cold_bots(campaign)):
        text = f"No chat can start until a worker has had a reply from {', '.join(cold)}."
        yield Stall("bot_not_ready", text)


def _of_raters(campaign: Campaign, progress: Progress) -> Iterator[Stall]:
    places = progress.places
    if not places.left or campaign.state not in (State.OPEN, State.PAUSED):
        return
    if campaign.state == State.PAUSED:
        yield Stall("paused", "The campaign is paused, so raters get no new work. Resume it to go on.")
    elif places.left <= places.held:
        text = (
            "Raters hold all that is left. What they do not hand in is offered again when its lease runs out."
        )
        yield Stall("all_held", text)
    elif not progress.leases:
        if reason := why_full(campaign):
            yield Stall("full", reason)
        else:
            needed = max(progress.most_missing, math.ceil(places.left / campaign.rules.items_per_rater))
            raters = "1 more rater is" if needed == 1 else f"{needed:,} more raters are"
            text = f"Nobody is rating just now. At least {raters} needed; share the link or open places."
            yield Stall("no_raters", text)


def _of_material(campaign: Campaign, progress: Progress) -> Iterator[Stall]:
    is_growing = progress.is_launching or any(bot.replies_due for bot in progress.bots)
    if campaign.state == State.OPEN and not (progress.places.wanted or is_growing):
        yield Stall(
            "nothing_to_rate",
            "There is nothing to rate: its replies or chats are missing, withdrawn, excluded or skipped by "
            "raters. Launch it again when there are more.",
        )
