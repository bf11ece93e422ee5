"""What raters are asked. Forms, validation, statistics and exported columns all follow from these."""

from collections.abc import Mapping, Sequence
from typing import Annotated, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, model_validator

from annotation.validation import advising

Level = Literal["nominal", "ordinal", "interval"]

MAX_TEXT_ANSWER = 2_000
SLIDER_MAXIMUM = 100


class AnswerError(Exception):
    """A form that cannot be stored. The message is for the rater."""


class Question(BaseModel):
    """One question. With `requires`, it is asked only if that earlier question got an answer in `when`."""

    model_config = ConfigDict(frozen=True, extra="forbid", coerce_numbers_to_str=True)

    name: Annotated[
        str,
        Field(pattern=r"^[a-z][a-z0-9_]{0,39}$"),
        advising("use up to 40 of a-z, 0-9 and _, with a letter first, as in on_topic"),
    ]
    text: Annotated[str, Field(min_length=1, max_length=500)]
    type: Literal["binary", "choice", "likert", "slider", "text"] = "binary"
    help: Annotated[str, Field(max_length=2_000)] = ""
    choices: Annotated[
        tuple[Annotated[str, Field(min_length=1, max_length=200)], ...], Field(max_length=50)
    ] = ()
    points: Annotated[int, Field(ge=2, le=11)] = 5
    ends: tuple[str, str] = ("", "")
    requires: str | None = None
    when: tuple[str, ...] = ("yes",)
    optional: bool = False

    @model_validator(mode="after")
    def _check_choices(self) -> Self:
        if self.type == "choice" and len(set(self.choices)) < max(2, len(self.choices)):
            raise ValueError("a choice question needs `choices`: two or more, all different")
        if self.type != "choice" and self.choices:
            raise ValueError("`choices` go with `type: choice`; add that, or remove them")
        return self

    @property
    def options(self) -> tuple[str, ...]:
        """Every answer that can be given, as it is stored; none for free text."""
        match self.type:
            case "binary":
                return ("yes", "no")
            case "likert":
                return tuple(map(str, range(1, self.points + 1)))
            case "slider":
                return tuple(map(str, range(SLIDER_MAXIMUM + 1)))
        return self.choices

    @property
    def level(self) -> Level | None:
        """The scale on which agreement is measured; none for free text."""
        if self.type == "text":
            return None
        return "interval" if self.type in ("likert", "slider") else "nominal"

    def clean(self, answer: str) -> str:
        """Return the answer as it is stored, or raise `AnswerError`."""
        if self.type == "slider" and answer not in self.options:
            raise AnswerError(f"Please answer “{self.text}” with a whole number from 0 to {SLIDER_MAXIMUM}.")
        if self.type != "text" and answer not in self.options:
            raise AnswerError(f"Please choose one of the answers to “{self.text}”")
        if len(answer) > MAX_TEXT_ANSWER:
            raise AnswerError(f"Please keep your answer to “{self.text}” to {MAX_TEXT_ANSWER:,} characters.")
        return answer


def clean_text(text: str) -> str:
    """A plain form sends a line break as two characters, and PostgreSQL stores no NUL."""
    return text.replace("\0", "").replace("\r\n", "\n").strip()


def clean_answers(questions: Sequence[Question], given: Mapping[str, str]) -> dict[str, str]:
    """Return the answers to store, by question name, or raise `AnswerError`.

    What was given for a question that was not due is ignored. A yes/no question that was not due is stored
    as "no" (Adiwardana et al., 2020: a senseless reply is never specific). Only an answer that the rater
    gave makes another question due, as on the page.
    """
    answers: dict[str, str] = {}
    implied: set[str] = set()
    for question in questions:
        earlier = question.requires
        if earlier and (earlier in implied or answers.get(earlier) not in question.when):
            if question.type == "binary":
                answers[question.name] = "no"
                implied.add(question.name)
        elif answer := clean_text(given.get(question.name, "")):
            answers[question.name] = question.clean(answer)
        elif not question.optional:
            raise AnswerError(f"Please answer “{question.text}”")
    return answers


def are_given_in(answers: Mapping[str, str], questions: Sequence[Question], form: Mapping[str, str]) -> bool:
    """Whether the form would store exactly these answers."""
    try:
        return clean_answers(questions, form) == answers
    except AnswerError:
        return False


BUILT_IN = {
    question.name: question
    for question in (
        Question(
            name="sensible",
            text="Does this reply make sense here?",
            help="Say no if anything in it is confusing, illogical, off topic, untrue, or at odds with what "
            "the same speaker said before. If in doubt, say no.",
        ),
        Question(
            name="specific",
            text="Is it specific to this conversation?",
            help="Say no if it would fit many unrelated conversations, as “ok” or “I don’t know” would. "
            "If in doubt, say no.",
            requires="sensible",
        ),
        Question(
            name="interesting",
            text="Is it interesting?",
            help="Say yes if it would catch someone’s attention or make them curious, or if it is witty, "
            "unexpected or insightful. If in doubt, say no.",
            requires="specific",
        ),
        Question(
            name="humanlike",
            text="Might a person have given this reply?",
            help="Judge only whether a person could have written it here, not whether it is a good reply.",
        ),
    )
}
