"""GenericBot (Adiwardana et al., 2020): often sensible, never specific."""

from collections.abc import Sequence

from botrunner.protocol import Bot, BotError, Prompt, Reply
from botrunner.registry import GenericSettings


class GenericBot(Bot):
    batch_size = 500

    def __init__(self, settings: GenericSettings) -> None:
        self.record = settings.for_record()

    def reply_to_all(self, prompts: Sequence[Prompt], timeout: float | None = None) -> list[Reply | BotError]:
        return [Reply("I don't know" if ends_in_question(p) else "ok", dict(self.record)) for p in prompts]


def ends_in_question(prompt: Prompt) -> bool:
    return any(turn.rstrip().endswith(("?", "？", "؟")) for turn in prompt.turns[-1:])
