"""Replies made beforehand, found by their context's id."""

from collections.abc import Sequence
from dataclasses import replace

from botrunner.files.readers import read_replies
from botrunner.protocol import Bot, BotError, Prompt, Reply
from botrunner.registry import RepliesSettings


class RepliesBot(Bot):
    batch_size = 500

    def __init__(self, settings: RepliesSettings) -> None:
        self.settings = settings
        self.record = settings.for_record()
        self.replies = read_replies(settings.file)

    def reply_to_all(self, prompts: Sequence[Prompt], timeout: float | None = None) -> list[Reply | BotError]:
        return [self.look_up(prompt.id) for prompt in prompts]

    def look_up(self, context_id: str) -> Reply | BotError:
        if context_id not in self.replies:
            return BotError(f"{self.settings.file.name} has no reply to the context {context_id!r}.")
        return replace(self.replies[context_id], settings=dict(self.record))
