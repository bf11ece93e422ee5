"""What researchers need to work from a browser or a script."""

from django.conf import settings
from django.db import models
from django.utils import timezone

from annotation.models.campaigns import Campaign


class ApiToken(models.Model):
    researcher = models.ForeignKey(settings.AUTH_USER_MODEL, models.CASCADE, related_name="+")
    label = models.CharField(max_length=100)
    secret_hash = models.CharField(max_length=64, unique=True)
    created_at = models.DateTimeField(default=timezone.now)
    used_on = models.DateField(null=True)


class RegisteredBot(models.Model):
    """A bot that web users may use, although it names a path, an address or a key's variable."""

    name = models.CharField(max_length=64, unique=True)
    description = models.CharField(max_length=200, default="")
    settings = models.JSONField()

    class Meta:
        ordering = ("name",)


class Launch(models.Model):
    """A launch that waits for its bots' trials. It is deleted when it goes ahead, and kept if it fails."""

    campaign = models.ForeignKey(Campaign, models.CASCADE, related_name="launches")
    actor = models.CharField(max_length=150)
    trials = models.JSONField(help_text="The ids of their jobs")
    error = models.TextField(default="")
