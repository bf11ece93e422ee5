"""The ledger, and a campaign's study on Prolific."""

import hashlib

from django.db import models
from django.utils import timezone

from annotation.models.campaigns import Campaign
from annotation.models.raters import Rater
from annotation.spec.money import with_fee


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
    fee = models.DecimalField(max_digits=8, decimal_places=4, default=0, help_text="In percent")
    currency = models.CharField(max_length=3)
    state = models.CharField(max_length=8, choices=State, default=State.OWED)
    batch = models.CharField(max_length=24, default="", help_text="The same for sums confirmed together")
    bonuses_before = models.PositiveBigIntegerField(
        default=0, help_text="What the platform showed for the submission before this was sent"
    )
    in_doubt = models.PositiveBigIntegerField(
        default=0, help_text="What a call may have paid of it, if that call's outcome was never learnt"
    )
    is_shown = models.BooleanField(default=False, help_text="The platform has since shown that call's bonus")
    marked_from = models.CharField(
        max_length=8, choices=State, default="", help_text="Its state before a researcher called it paid"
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

    @property
    def cost(self) -> int:
        return with_fee(self.amount, self.fee)

    @property
    def is_adjustable(self) -> bool:
        """Whether it is the rater's one open sum, which follows what they have earned."""
        return (self.kind, self.state) == (Payment.Kind.DIRECT, Payment.State.OWED)

    @property
    def stamp(self) -> str:
        """How a form names it: by its id, and by the state and batch in which the page showed it."""
        shown = self.kind, self.amount, self.state, self.batch
        return f"{self.pk}-{hashlib.sha256(' '.join(map(str, shown)).encode()).hexdigest()[:8]}"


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
    kept_stopped = models.BooleanField(default=False, help_text="A researcher wants no more recruiting")
    given_up = models.PositiveIntegerField(default=0, help_text="Submissions, when it was last seen running")
    child_ids = models.JSONField(default=list, help_text="Of the studies into which its quotas divide it")
    drafting_until = models.DateTimeField(null=True, help_text="Set from when a draft is asked for")
    error = models.TextField(default="", help_text="Why the last poll failed")
    polled_at = models.DateTimeField(null=True)
    poll_due_at = models.DateTimeField(default=timezone.now)
