"""The text-to-text format that all five tasks share, and the way back from a model's output."""

import re
from collections.abc import Sequence

from botrunner.corpora.circa import Dialogue
from botrunner.corpora.nli import label_of

MARKER = re.compile(r"\bexplanation\s*:", re.IGNORECASE)
DECORATION = " \n.,;:*-"
REQUEST = """\
Situation: {}
X asks: {}
A yes would mean: {}
Y answers: {}

Does Y mean "yes", "no" or "in the middle"? Reply with just that, then "explanation:" and a sentence."""


def inference_prompt(hypothesis: str, premise: str, context: str = "") -> str:
    return f"nli {f'context: {context} ' if context else ''}hypothesis: {hypothesis} premise: {premise}"


def choice_prompt(question: str, choices: Sequence[str]) -> str:
    return " ".join([f"nli premise: {question}", *(f"choice: {choice}" for choice in choices)])


def ask_why(prompt: str) -> str:
    return f"explain {prompt}"


def explained(label: str, explanation: str) -> str:
    return f"{label} explanation: {explanation}"


def parse_output(output: str) -> tuple[str, str]:
    """Return the label and the explanation. Whichever cannot be made out is empty."""
    label, *explanation = MARKER.split(output, maxsplit=1)
    return label_of(label.strip(DECORATION)) or "", "".join(explanation).lstrip(" *").strip()


def write_request(dialogue: Dialogue) -> str:
    """Put a dialogue, without its gold label, as a message that an instruction-tuned bot can also answer."""
    fields = (dialogue.context, dialogue.question, dialogue.hypothesis, dialogue.answer)
    return REQUEST.format(*(" ".join(text.split()) for text in fields))


def read_request(message: str) -> Dialogue | None:
    found = re.fullmatch(re.escape(REQUEST).replace(r"\{\}", "(.*)"), message)
    return Dialogue("", found[1], found[2], found[3], found[4], gold="") if found else None
