"""Live chats, and finished ones that are brought in to be judged."""

import secrets
from itertools import takewhile

from django.db import models
from django.utils import timezone

from annotation.models.assignments import Assignment
from annotation.models.campaigns import Bot, Campaign, ReplyEnding


def new_key() -> str:
    return f"c{secrets.token_hex(6)}"


class Conversation(models.Model):
    class Ending(models.TextChoices):
        FINISHED = "finished"  # by the rater, once it was long enough
        TURN_LIMIT = "turn_limit"
        BOT_FAILED = "bot_failed"

    COMPLETE = (Ending.FINISHED, Ending.TURN_LIMIT)
    ENDING_BY_STATE = {
        Assignment.State.LEASED.value: "under_way",
        Assignment.State.EXPIRED.value: "abandoned",
        Assignment.State.SKIPPED.value: "reported",
    }

    assignment = models.OneToOneField(Assignment, models.CASCADE, related_name="conversation")
    bot = models.ForeignKey(Bot, models.CASCADE, related_name="conversations")
    key = models.CharField(max_length=16, default=new_key, help_text="Its id in exports")
    ending = models.CharField(max_length=16, choices=Ending, default="")
    ended_at = models.DateTimeField(null=True)
    wait_until = models.DateTimeField(
        default=timezone.now, help_text="The bot's deadline or, once it has replied, when that is shown"
    )

    @property
    def why_ended(self) -> str:
        """A chat that the rater broke off takes its reason from the lease, which can be resumed."""
        return self.ending or self.ENDING_BY_STATE.get(self.assignment.state, "rater_left")


class Turn(models.Model):
    """One message. The bot's opener is position 0, so its replies are even. Turns are only ever added."""

    conversation = models.ForeignKey(Conversation, models.CASCADE, related_name="turns", db_index=False)
    position = models.PositiveSmallIntegerField()
    text = models.TextField()
    settings = models.JSONField(null=True, help_text="What made a bot's reply")
    reasoning = models.TextField(default="", help_text="What the model thought first; never shown to raters")
    ending = models.CharField(max_length=8, choices=ReplyEnding, default=ReplyEnding.STOP)
    self_named = models.BooleanField(default=False, help_text="The bot gave its name or its maker's")
    at = models.DateTimeField(default=timezone.now)

    class Meta:
        ordering = ("position",)
        constraints = (models.UniqueConstraint(fields=("conversation", "position"), name="position_once"),)

    @property
    def by_bot(self) -> bool:
        return self.position % 2 == 0

    @property
    def speaker(self) -> str:
        return "bot" if self.by_bot else "rater"

    @property
    def is_reply(self) -> bool:
        return self.by_bot and self.position > 0


class Transcript(models.Model):
    """A finished conversation, from a file or an earlier campaign."""

    campaign = models.ForeignKey(Campaign, models.CASCADE, related_name="transcripts", db_index=False)
    name = models.TextField(help_text="Its id in its source")
    key = models.CharField(max_length=16, help_text="The same in every campaign that has this conversation")
    turns = models.JSONField(help_text="Each has `speaker`, `text`, and the `bot` that it counts for or null")
    author = models.CharField(
        max_length=64, default="", db_index=True, help_text="The `Rater.person` who chatted, if any"
    )
    self_named = models.BooleanField(default=False)
    ending = models.CharField(max_length=16, default="", help_text="Its `chat_ending`, if it was live")
    round = models.PositiveIntegerField(
        null=True, help_text="Where chats are compared, it meets those of its round"
    )

    class Meta:
        ordering = ("pk",)
        constraints = (models.UniqueConstraint(fields=("campaign", "key"), name="transcript_once"),)

    @property
    def bot_names(self) -> list[str]:
        return list(dict.fromkeys(turn["bot"] for turn in self.turns if turn["bot"]))

    @property
    def context(self) -> str:
        """The id of its cluster in exports."""
        return self.name if self.round is None else f"round-{self.round + 1}"

    @property
    def prompt(self) -> tuple[str, ...]:
        """What it was given to begin from. A rater who chats is given nothing."""
        return (
            ()
            if self.author
            else tuple(turn["text"] for turn in takewhile(lambda turn: not turn["bot"], self.turns))
        )

    @property
    def bubbles(self) -> list[tuple[str, bool]]:
        """Each text, and whether the speaker of the first judged turn said it. This gives no bot away."""
        replier = next(turn["speaker"] for turn in self.turns if turn["bot"])
        return [(turn["text"], turn["speaker"] == replier) for turn in self.turns]
