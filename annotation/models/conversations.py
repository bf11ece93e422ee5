"""Live chats."""

from django.db import models
from django.utils import timezone

from annotation.models.assignments import Assignment
from annotation.models.campaigns import Bot


class Conversation(models.Model):
    assignment = models.OneToOneField(Assignment, models.CASCADE, related_name="conversation")
    bot = models.ForeignKey(Bot, models.CASCADE, related_name="conversations")
    ending = models.CharField(max_length=32, default="", help_text="Why it ended; empty while it runs")


class Turn(models.Model):
    """One message. Turns are only ever added."""

    conversation = models.ForeignKey(Conversation, models.CASCADE, related_name="turns", db_index=False)
    position = models.PositiveSmallIntegerField()
    text = models.TextField()
    settings = models.JSONField(null=True, help_text="What made a bot's reply")
    at = models.DateTimeField(default=timezone.now)

    class Meta:
        ordering = ("position",)
        constraints = (models.UniqueConstraint(fields=("conversation", "position"), name="position_once"),)
