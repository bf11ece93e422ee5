"""Drop what has been moved, and require what has been filled."""

import django.db.models.deletion
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("annotation", "0010_stimuli_once"),
    ]

    operations = [
        migrations.RemoveField(
            model_name="context",
            name="turns",
        ),
        migrations.RemoveField(
            model_name="conversation",
            name="assignment",
        ),
        migrations.RemoveField(
            model_name="conversation",
            name="bot",
        ),
        migrations.RemoveField(
            model_name="job",
            name="position",
        ),
        migrations.RemoveField(
            model_name="ranking",
            name="changes",
        ),
        migrations.RemoveField(
            model_name="ranking",
            name="seen",
        ),
        migrations.RemoveField(
            model_name="snapshot",
            name="is_wanted",
        ),
        migrations.RemoveField(
            model_name="snapshot",
            name="worker",
        ),
        migrations.AlterField(
            model_name="conversation",
            name="campaign",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.CASCADE,
                related_name="conversations",
                to="annotation.campaign",
            ),
        ),
        migrations.AlterField(
            model_name="turn",
            name="author",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.CASCADE,
                related_name="turns",
                to="annotation.participant",
            ),
        ),
        migrations.AlterField(
            model_name="rater",
            name="person",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.PROTECT, related_name="raters", to="annotation.person"
            ),
        ),
    ]
