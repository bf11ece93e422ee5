"""Conversations are labelled a turn at a time, and each form names the turn that it is for."""

from collections.abc import Mapping

from django.db.models import Count, Q

from annotation.actions.leases import renew
from annotation.models import Assignment, Revision

WHOLE_CHAT = 0
"""The `Judgement.turn` of answers about the conversation as a whole."""
RATED_REPLIES = Count("judgements__turn", filter=Q(judgements__turn__gt=WHOLE_CHAT), distinct=True)
"""Of an assignment."""


def is_for_turn(form: Mapping[str, str], position: int) -> bool:
    """A form for any other turn was sent twice, or from a stale tab."""
    return form.get("turn", str(WHOLE_CHAT)) == str(position)


def wants_undo(form: Mapping[str, str]) -> bool:
    return form.get("step") == "undo"


def answers_about(assignment: Assignment, position: int) -> dict[str, str]:
    return dict(assignment.judgements.filter(turn=position).order_by("pk").values_list("question", "answer"))


def take_back(assignment: Assignment, position: int) -> None:
    """Have a turn labelled again, and keep what its label said apart."""
    Revision.objects.create(assignment=assignment, turn=position, answers=answers_about(assignment, position))
    assignment.judgements.filter(turn=position).delete()
    renew(assignment)
