"""Results as a worker last computed them. They can always be deleted, and are then computed again."""

import zlib

from django.db import models

from annotation.models.campaigns import Campaign


class Snapshot(models.Model):
    campaign = models.ForeignKey(Campaign, models.CASCADE, related_name="snapshots")
    joined = models.CharField(max_length=200, help_text="Ids of the campaigns joined to it, as in ,3,7,")
    fingerprint = models.CharField(max_length=64, default="", help_text="Of the data that it was made from")
    computed_at = models.DateTimeField(null=True, help_text="When that data was read")
    seconds = models.FloatField(default=0, help_text="How long it took")
    error = models.TextField(default="")

    class Meta:
        constraints = (models.UniqueConstraint(fields=("campaign", "joined"), name="snapshot_once"),)


class SnapshotFile(models.Model):
    """In the database, as that is all that a worker shares with the web host."""

    snapshot = models.ForeignKey(Snapshot, models.CASCADE, related_name="files", db_index=False)
    name = models.CharField(max_length=200)
    compressed = models.BinaryField()

    class Meta:
        constraints = (models.UniqueConstraint(fields=("snapshot", "name"), name="snapshot_file_once"),)

    @property
    def content(self) -> bytes:
        return zlib.decompress(self.compressed)
