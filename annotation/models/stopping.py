"""What workers have worked out about a campaign's size: before it runs, and at each analysis."""

from django.db import models
from django.utils import timezone

from annotation.models.campaigns import Campaign


class Ranking(models.Model):
    """The last interim analysis under `stop: ranking`. The labels decide; this only keeps the verdict."""

    campaign = models.OneToOneField(Campaign, models.CASCADE, related_name="+")
    revision = models.PositiveIntegerField(default=0, help_text="Counts the changes to earlier labels")
    mark = models.TextField(default="", help_text="How far the work had got at the last analysis")
    horizons = models.JSONField(default=dict, help_text="By bot id, the contexts that are open to raters")
    is_open_ended = models.BooleanField(default=True, help_text="Whether a later analysis may open more")
    standing = models.JSONField(default=dict, help_text="The fields of `stats.sequential.Standing`")


class StoredPlan(models.Model):
    """A plan that the console has asked a worker for. It can always be deleted."""

    campaign = models.ForeignKey(Campaign, models.CASCADE, related_name="plans", db_index=False)
    key = models.CharField(max_length=64, help_text="A digest of all that it depends on")
    gap = models.FloatField(null=True)
    pilot = models.ForeignKey(Campaign, models.CASCADE, null=True, related_name="+")
    asked_at = models.DateTimeField(default=timezone.now)
    document = models.JSONField(null=True)
    error = models.TextField(default="")

    class Meta:
        constraints = (models.UniqueConstraint(fields=("campaign", "key"), name="plan_once"),)
