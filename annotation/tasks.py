"""Celery's entry points. Messages carry only ids, and a repeated one does no harm."""

from celery import shared_task

from annotation.actions import preparations
from annotation.actions.looks import take_look
from annotation.actions.plans import compute_plan
from annotation.actions.snapshots import compute_snapshot
from annotation.jobs import answer_batch
from annotation.upkeep import worker_name


@shared_task
def answer(bot_id: int, kind: str) -> None:
    answer_batch(bot_id, kind, worker_name())


@shared_task
def prepare(campaign_id: int) -> None:
    preparations.prepare(campaign_id)


@shared_task
def look(campaign_id: int) -> None:
    take_look(campaign_id)


@shared_task
def compute_results(snapshot_id: int) -> None:
    compute_snapshot(snapshot_id, worker_name())


@shared_task
def make_plan(plan_id: int) -> None:
    compute_plan(plan_id)
