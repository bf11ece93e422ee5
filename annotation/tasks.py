"""Celery's entry points. Messages carry only ids, and a repeated one does no harm."""

from celery import shared_task

from annotation.jobs import answer_batch
from annotation.upkeep import worker_name


@shared_task
def answer(bot_id: int, kind: str) -> None:
    answer_batch(bot_id, kind, worker_name())
