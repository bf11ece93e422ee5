"""Pieces that raters' pages share."""

from collections.abc import Mapping, Sequence
from functools import lru_cache

from django import template
from django.template.loader import render_to_string

from annotation.questions import Question

register = template.Library()


@register.simple_tag
def question_fields(questions: Sequence[Question], answers: Mapping[str, str] | None = None) -> str:
    """Draw the inputs for some questions, with any answers filled in."""
    return _draw_fields(tuple((question, (answers or {}).get(question.name, "")) for question in questions))


@lru_cache(maxsize=256)  # nearly every page shows the same empty form
def _draw_fields(answered: tuple[tuple[Question, str], ...]) -> str:
    fields = [{"question": ask, "answer": answer, "options": _keyed_options(ask)} for ask, answer in answered]
    return render_to_string("annotation/rater/questions.html", {"fields": fields})


def _keyed_options(question: Question) -> list[tuple[str, str]]:
    """Pair each option with the key that chooses it."""
    if question.type == "binary":
        return [(option, option[0]) for option in question.options]
    return [(option, str(number) if number < 10 else "") for number, option in enumerate(question.options, 1)]


@register.simple_tag
def bubbles(turns: Sequence[str]) -> list[tuple[str, bool]]:
    """Pair each turn of a context with whether the speaker of the coming reply said it."""
    return [(turn, (len(turns) - index) % 2 == 0) for index, turn in enumerate(turns)]
