"""Replies made beforehand, found by their context's id."""

from collections.abc import Sequence

from botrunner.protocol import Bot, BotError, Prompt, Reply
from botrunner.readers import read_cut_off, read_replies
from botrunner.registry import RepliesSettings


class RepliesBot(Bot):
    batch_size = 500

    def __init__(self, settings: RepliesSettings) -> None:
        self.settings = settings
        self.record = settings.for_record()
        self.replies = read_replies(settings.file)
        self.cut_off = read_cut_off(settings.file)

    def reply_to_all(self, prompts: Sequence[Prompt], timeout: float | None = None) -> list[Reply | BotError]:
        return [self.look_up(prompt.id) for prompt in prompts]

    def look_up(self, context_id: str) -> Reply | BotError:
        text = self.replies.get(context_id, "")
        if not text.strip():
            return BotError(f"{self.settings.file.name} has no reply to the context {context_id!r}.")
        return Reply(text, dict(self.record), ending="length" if context_id in self.cut_off else "stop")
