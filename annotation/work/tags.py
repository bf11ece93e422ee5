"""Pieces that raters' pages share."""

from collections.abc import Mapping, Sequence
from functools import lru_cache

from django import template
from django.template.loader import render_to_string
from django.utils.html import format_html

from annotation.questions import MAX_TEXT_ANSWER, Question
from annotation.work.direction import direction_of

register = template.Library()


@register.simple_tag
def question_fields(questions: Sequence[Question], answers: Mapping[str, str] | None = None) -> str:
    """Draw the inputs for some questions, with any answers filled in."""
    return _draw_fields(tuple((question, (answers or {}).get(question.name, "")) for question in questions))


@lru_cache(maxsize=256)  # nearly every page shows the same empty form
def _draw_fields(answered: tuple[tuple[Question, str], ...]) -> str:
    texts = {ask.name: ask.text for ask, _ in answered}
    fields = [
        {
            "question": ask,
            "answer": answer,
            "options": _keyed_options(ask),
            "required_text": texts.get(ask.requires or "", ""),
        }
        for ask, answer in answered
    ]
    return render_to_string("annotation/work/questions.html", {"fields": fields})


def _keyed_options(question: Question) -> list[tuple[str, str]]:
    """Pair each option with the keys that choose it."""
    if question.type == "slider":
        return []
    if question.type == "binary":
        return [(option, option[0]) for option in question.options]
    return [(option, str(number)) for number, option in enumerate(question.options, 1)]


@register.simple_tag
def longest_text() -> int:
    return MAX_TEXT_ANSWER


@register.filter
def paragraph(text: str) -> str:
    """What someone said. Were a browser to translate it, the rater would judge another text."""
    return format_html('<p dir="{}" translate="no">{}</p>', direction_of(text), text)


@register.simple_tag
def bubbles(turns: Sequence[str]) -> list[tuple[str, bool]]:
    """Pair each turn of a context with whether the speaker of the coming reply said it."""
    return [(turn, (len(turns) - index) % 2 == 0) for index, turn in enumerate(turns)]
