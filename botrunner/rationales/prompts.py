"""The text-to-text format that all five tasks share, and the way back from a model's output."""

import re
from collections.abc import Sequence

from botrunner.corpora.nli import label_of

MARKER = re.compile(r"\bexplanation\s*:", re.IGNORECASE)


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
    label, *explanations = MARKER.split(output)
    # A model can go on to a second "explanation:"; the first one stands.
    return label_of(label) or "", explanations[0].strip() if explanations else ""
