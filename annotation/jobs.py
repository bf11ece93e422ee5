"""A worker's side of a job: claim it, run the bot, record the outcome."""

import logging
import time
from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import timedelta

from django.db import InterfaceError, OperationalError, close_old_connections, connection
from django.db.models import Q, QuerySet
from django.utils import timezone

from annotation.actions.campaigns import open_if_ready
from annotation.actions.generation import wake
from annotation.actions.locking import locked
from annotation.loaded_bots import loaded, turn_at
from annotation.models import Bot, Job, Worker
from botrunner.errors import InputError
from botrunner.protocol import BotError, Prompt, Reply

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Patience:
    seconds: float
    attempts: int
    loading_seconds: float = 0


# A local model serves the earliest deadline first, token by token, so a live turn interrupts a bulk batch.
PATIENCE = {
    Job.Kind.LIVE.value: Patience(seconds=300, attempts=4),  # and no longer than the chat's own deadline
    Job.Kind.TRIAL.value: Patience(seconds=120, attempts=3, loading_seconds=6 * 3600),
    Job.Kind.BULK.value: Patience(seconds=600, attempts=7),
}
GRACE = timedelta(seconds=10)


def due_jobs() -> QuerySet[Job]:
    # A new job is due whatever the clock of the host that made it says.
    is_due = Q(attempt=0) | Q(due_at__lte=timezone.now())
    return Job.objects.filter(is_due, ended_at=None, state=Job.State.WAITING)


def answer_batch(bot_id: int, kind: str, worker: str) -> None:
    """Answer one batch of a bot's waiting jobs, and send for the next."""
    if not (bot := Bot.objects.select_related("campaign").filter(pk=bot_id).first()):
        return
    _free_connection()
    with turn_at(bot, kind) as is_ours:
        # Asked only now, so that whatever came during the wait joins the batch.
        if not (is_ours and (due := due_jobs().filter(bot=bot, kind=kind)).exists()):
            return
        _answer(bot, due, PATIENCE[kind], worker)
    if due.exists():
        wake(bot, kind)
    elif kind == Job.Kind.BULK:
        open_if_ready(bot.campaign_id)
        if following := due_jobs().filter(kind=kind, bot__queue=bot.queue).first():
            wake(following.bot, kind)


def _free_connection() -> None:
    """Hand the connection back to the pool, if there is one, before a long wait."""
    if connection.vendor != "sqlite" and not connection.in_atomic_block:
        connection.close()


def _answer(bot: Bot, due: QuerySet[Job], patience: Patience, worker: str) -> None:
    _free_connection()
    try:
        # A trial is claimed before its bot is loaded, so a model that kills its worker uses up attempts.
        most = 1 if patience.loading_seconds else loaded(bot).batch_size
    except Exception as error:
        # A bot that cannot even be loaded fails all that waits for it.
        jobs = claim(bot, due, None, patience, worker)
        record(bot, jobs, [_as_bot_error(bot, error)] * len(jobs))
        return
    if jobs := claim(bot, due, most, patience, worker):
        seconds = min(_seconds_for(job, patience) for job in jobs)
        _free_connection()
        _record_through_outages(bot, jobs, ask(bot, [job.turns for job in jobs], seconds))


def _record_through_outages(bot: Bot, jobs: Sequence[Job], outcomes: Sequence[Reply | BotError]) -> None:
    """Replies cost time or money, so hold on to them while the database restarts."""
    while True:
        try:
            return record(bot, jobs, outcomes)
        except (InterfaceError, OperationalError):
            if timezone.now() > jobs[0].due_at:
                raise
            close_old_connections()
            time.sleep(1)


def _seconds_for(job: Job, patience: Patience) -> float:
    """An attempt at a live turn gets half of the rater's whole wait, which leaves time for another."""
    if not job.conversation:
        return patience.seconds
    return min(patience.seconds, (job.conversation.wait_until - job.created_at).total_seconds() / 2)


def ask(bot: Bot, conversations: Sequence[Sequence[str]], seconds: float) -> Sequence[Reply | BotError]:
    """Run the bot. Whatever goes wrong becomes a `BotError` for each conversation."""
    try:
        return loaded(bot).reply_to_all([Prompt(tuple(turns)) for turns in conversations], seconds)
    except Exception as error:
        return [_as_bot_error(bot, error)] * len(conversations)


def _as_bot_error(bot: Bot, error: Exception) -> BotError:
    if isinstance(error, BotError):
        return error
    if isinstance(error, InputError):
        return BotError(str(error))
    logger.error("The bot %s failed", bot.name, exc_info=error)
    return BotError(f"{type(error).__name__}; see the worker's log", retryable=True)


def claim(bot: Bot, due: QuerySet[Job], most: int | None, patience: Patience, worker: str) -> list[Job]:
    with locked(pk=bot.campaign_id):
        jobs = list(due.select_related("conversation").order_by("pk")[:most])
        for job in jobs:
            job.bot, job.state, job.worker, job.attempt = bot, Job.State.RUNNING, worker, job.attempt + 1
            seconds = patience.loading_seconds + _seconds_for(job, patience)
            job.due_at = timezone.now() + timedelta(seconds=seconds) + GRACE
            job.save(update_fields=("state", "worker", "attempt", "due_at"))
    return jobs


def record(bot: Bot, jobs: Sequence[Job], outcomes: Sequence[Reply | BotError]) -> None:
    with locked(pk=bot.campaign_id) as campaign:
        for job, outcome in zip(jobs, outcomes, strict=True):
            # A slow worker can come back after its job was handed to another.
            ours = Job.objects.filter(pk=job.pk, state=Job.State.RUNNING, attempt=job.attempt)
            now = timezone.now()
            if isinstance(outcome, Reply):
                if ours.update(state=Job.State.DONE, ended_at=now, error=""):
                    _pass_trial(bot, job, outcome)
                    campaign.task.take_reply(job, _storable(outcome))
            elif pause := _pause_before_retry(job, outcome):
                due_at = now + timedelta(seconds=pause)
                is_ours = ours.update(state=Job.State.WAITING, due_at=due_at, error=str(outcome))
                if is_ours and job.kind == Job.Kind.LIVE:
                    wake(bot, job.kind, after=pause)
            elif ours.update(state=Job.State.FAILED, ended_at=now, error=str(outcome)):
                logger.warning("%s gave no reply: %s", bot.name, outcome)
                campaign.task.take_failure(job)


def _pause_before_retry(job: Job, error: BotError) -> float | None:
    """Return the seconds to wait, or None if there is no point in trying again."""
    patience, pause = PATIENCE[job.kind], error.retry_after or 2 ** (job.attempt - 1)
    chat = job.conversation
    longest = (chat.wait_until - timezone.now()).total_seconds() if chat else patience.seconds
    return pause if error.retryable and job.attempt < patience.attempts and pause <= longest else None


def _storable(reply: Reply) -> Reply:
    """Databases take neither NUL nor half a surrogate pair, and a model can write both."""
    return replace(reply, text=_storable_text(reply.text), reasoning=_storable_text(reply.reasoning))


def _storable_text(text: str) -> str:
    return text.encode(errors="replace").decode().replace("\0", "\ufffd")


def _pass_trial(bot: Bot, job: Job, reply: Reply) -> None:
    """Keep what only the bot's host knew, such as the model's exact revision."""
    if job.kind == Job.Kind.TRIAL:
        settings = bot.settings.completed_by(reply).model_dump(mode="json")
        Bot.objects.filter(pk=bot.pk).update(stored_settings=settings)
        mark_warm(bot, job.worker)


def mark_warm(bot: Bot, worker: str) -> None:
    bot.warm_on.add(*Worker.objects.filter(name=worker))


def recover_lost_jobs() -> None:
    """Count a job as one failed attempt if its worker has died or has run far past the deadline."""
    is_lost = Q(due_at__lt=timezone.now()) | ~Q(worker__in=Worker.objects.alive().values("name"))
    loss = BotError("Its worker stopped answering. Has it enough memory?", retryable=True, retry_after=0.01)
    for job in Job.objects.filter(is_lost, ended_at=None, state=Job.State.RUNNING).select_related("bot"):
        record(job.bot, [job], [loss])
