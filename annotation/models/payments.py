"""The ledger, and a campaign's study on Prolific."""

from django.db import models
from django.utils import timezone

from annotation.models.campaigns import Campaign
from annotation.models.raters import Rater


class Payment(models.Model):
    """One sum for one submission. It has its own copy of the ids, so it outlives its rater's erasure."""

    class Kind(models.TextChoices):
        REWARD = "reward"  # paid by approving the submission
        DIRECT = "direct"  # a bonus on Prolific; elsewhere, all the pay

    class State(models.TextChoices):
        OWED = "owed"
        QUEUED = "queued", "Confirmed; waiting for a worker"
        SENDING = "sending"
        SENT = "sent", "Sent; waiting for the platform"
        IN_FILE = "in_file", "In a payment file"
        UNKNOWN = "unknown", "Outcome unknown"
        PAID = "paid"
        WAIVED = "waived", "Not to be paid"

    campaign = models.ForeignKey(Campaign, models.CASCADE, related_name="payments", db_index=False)
    rater = models.ForeignKey(Rater, models.CASCADE, related_name="payments")
    platform = models.CharField(max_length=32)
    worker = models.CharField(max_length=200)
    submission = models.CharField(max_length=200)
    kind = models.CharField(max_length=8, choices=Kind)
    number = models.PositiveSmallIntegerField(default=1, help_text="Counts a submission's sums of one kind")
    amount = models.PositiveBigIntegerField(help_text="In minor units, without the platform's fee")
    currency = models.CharField(max_length=3)
    state = models.CharField(max_length=8, choices=State, default=State.OWED)
    batch = models.CharField(max_length=24, default="", help_text="The same for sums confirmed together")
    bonuses_before = models.PositiveBigIntegerField(
        default=0, help_text="What the platform showed for the submission before this was sent"
    )
    note = models.TextField(default="")
    changed_at = models.DateTimeField(default=timezone.now)

    class Meta:
        ordering = ("pk",)
        constraints = (
            models.UniqueConstraint(
                fields=("campaign", "platform", "worker", "submission", "kind", "number"), name="paid_once"
            ),
        )


class Study(models.Model):
    """What Prolific knows a campaign as."""

    campaign = models.OneToOneField(Campaign, models.CASCADE, related_name="study")
    uses_token = models.BooleanField(default=False, help_text="Set by the operator or a superuser")
    external_id = models.CharField(max_length=64, default="")
    codes = models.JSONField(help_text="Completion codes, by `Rater.ending`")
    reward = models.PositiveBigIntegerField(default=0, help_text="In minor units; 0 until it is fixed")
    places = models.PositiveIntegerField(default=0)
    status = models.CharField(max_length=32, default="", help_text="As Prolific last gave it")
    paused_because = models.TextField(default="", help_text="Empty unless the site paused it by itself")
    error = models.TextField(default="", help_text="Why the last poll failed")
    polled_at = models.DateTimeField(null=True)
    poll_due_at = models.DateTimeField(default=timezone.now)
