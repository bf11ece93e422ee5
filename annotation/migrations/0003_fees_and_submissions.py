import django.core.serializers.json
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("annotation", "0002_retired_items_and_voided_work"),
    ]

    operations = [
        migrations.AddField(
            model_name="payment",
            name="fee",
            field=models.DecimalField(decimal_places=4, default=0, help_text="In percent", max_digits=8),
        ),
        migrations.AddField(
            model_name="payment",
            name="in_doubt",
            field=models.PositiveBigIntegerField(
                default=0,
                help_text="What a call may have paid of it, if that call's outcome was never learnt",
            ),
        ),
        migrations.AddField(
            model_name="payment",
            name="is_shown",
            field=models.BooleanField(
                default=False, help_text="The platform has since shown that call's bonus"
            ),
        ),
        migrations.AddField(
            model_name="payment",
            name="marked_from",
            field=models.CharField(
                choices=[
                    ("owed", "Owed"),
                    ("queued", "Confirmed; waiting for a worker"),
                    ("sending", "Sending"),
                    ("sent", "Sent; waiting for the platform"),
                    ("in_file", "In a payment file"),
                    ("unknown", "Outcome unknown"),
                    ("paid", "Paid"),
                    ("waived", "Not to be paid"),
                ],
                default="",
                help_text="Its state before a researcher called it paid",
                max_length=8,
            ),
        ),
        migrations.AddField(
            model_name="rater",
            name="submission_state",
            field=models.CharField(
                choices=[
                    ("open", "Open"),
                    ("approved", "Approved"),
                    ("part_paid", "Part Paid"),
                    ("given_up", "Given Up"),
                    ("unlisted", "Unlisted"),
                ],
                default="",
                max_length=16,
            ),
        ),
        migrations.AddField(
            model_name="study",
            name="child_ids",
            field=models.JSONField(default=list, help_text="Of the studies into which its quotas divide it"),
        ),
        migrations.AddField(
            model_name="study",
            name="drafting_until",
            field=models.DateTimeField(help_text="Set from when a draft is asked for", null=True),
        ),
        migrations.AddField(
            model_name="study",
            name="given_up",
            field=models.PositiveIntegerField(
                default=0, help_text="Submissions, when it was last seen running"
            ),
        ),
        migrations.AddField(
            model_name="study",
            name="kept_stopped",
            field=models.BooleanField(default=False, help_text="A researcher wants no more recruiting"),
        ),
        migrations.AlterField(
            model_name="rater",
            name="committed",
            field=models.PositiveBigIntegerField(
                default=0, help_text="What they may cost in all, with the fee"
            ),
        ),
        migrations.AlterField(
            model_name="rater",
            name="quota",
            field=models.PositiveIntegerField(
                default=0, help_text="The items of their place, with the money for them"
            ),
        ),
        migrations.AlterField(
            model_name="rater",
            name="stored_terms",
            field=models.JSONField(
                encoder=django.core.serializers.json.DjangoJSONEncoder,
                help_text="The pay that they agreed to",
                null=True,
            ),
        ),
        migrations.AddIndex(
            model_name="rater",
            index=models.Index(
                condition=models.Q(("consented_at__isnull", False), ("finished_at__isnull", True)),
                fields=["campaign"],
                name="raters_at_work",
            ),
        ),
    ]
