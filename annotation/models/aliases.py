"""What ties together the ids under which one person takes part."""

from django.db import models


class Alias(models.Model):
    """Two values of `Rater.person` that have shared a browser. Each pair is stored both ways round."""

    person = models.CharField(max_length=64)
    other = models.CharField(max_length=64)

    class Meta:
        constraints = (models.UniqueConstraint(fields=("person", "other"), name="alias_once"),)
