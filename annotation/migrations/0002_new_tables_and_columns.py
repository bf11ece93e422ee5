"""All that is added to the first release's tables. The migrations that follow fill it."""

import django.core.serializers.json
import django.db.models.deletion
import django.utils.timezone
from django.db import migrations, models

import annotation.models.raters


class Migration(migrations.Migration):
    dependencies = [
        ("annotation", "0001_initial"),
    ]

    operations = [
        migrations.RenameModel(
            old_name="Bar",
            new_name="Ineligibility",
        ),
        migrations.RenameField(
            model_name="item",
            old_name="repeats",
            new_name="rerates",
        ),
        migrations.RenameField(
            model_name="rater",
            old_name="dealt",
            new_name="assigned",
        ),
        migrations.RenameField(
            model_name="context",
            old_name="facts",
            new_name="metadata",
        ),
        migrations.RenameField(
            model_name="job",
            old_name="turns",
            new_name="prompt",
        ),
        migrations.CreateModel(
            name="Computation",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "kind",
                    models.CharField(
                        choices=[
                            ("jobs", "Jobs"),
                            ("items", "Items"),
                            ("places", "Places"),
                            ("authors", "Authors"),
                            ("interim", "Interim"),
                            ("results", "Results"),
                            ("plan", "Plan"),
                            ("flags", "Flags"),
                        ],
                        max_length=8,
                    ),
                ),
                (
                    "subject",
                    models.PositiveBigIntegerField(default=0, help_text="The id of the snapshot to fill"),
                ),
                ("attempt", models.PositiveSmallIntegerField(default=0)),
                (
                    "held_until",
                    models.DateTimeField(help_text="Until then, nobody else takes it up", null=True),
                ),
                ("error", models.TextField(default="", help_text="Why it was given up")),
            ],
        ),
        migrations.CreateModel(
            name="Participant",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
            ],
            options={
                "ordering": ("pk",),
            },
        ),
        migrations.CreateModel(
            name="Person",
            fields=[
                ("key", models.CharField(max_length=64, primary_key=True, serialize=False)),
            ],
        ),
        migrations.CreateModel(
            name="PersonKey",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("secret", models.CharField(default=annotation.models.raters.new_key, max_length=64)),
            ],
        ),
        migrations.CreateModel(
            name="VoidedWork",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("number", models.PositiveIntegerField(help_text="The assignment's")),
                ("rated", models.PositiveSmallIntegerField(help_text="Of a conversation's replies")),
                ("replies", models.PositiveSmallIntegerField()),
            ],
        ),
        migrations.RemoveConstraint(
            model_name="ineligibility",
            name="barred_once",
        ),
        migrations.RemoveConstraint(
            model_name="job",
            name="one_job_per_turn",
        ),
        migrations.RemoveConstraint(
            model_name="snapshot",
            name="snapshot_once",
        ),
        migrations.AddField(
            model_name="bot",
            name="added_at",
            field=models.DateTimeField(default=django.utils.timezone.now),
        ),
        migrations.AddField(
            model_name="bot",
            name="left_open",
            field=models.JSONField(
                default=list, help_text="The settings that were left for its trial to fill"
            ),
        ),
        migrations.AddField(
            model_name="bot",
            name="warming_error",
            field=models.TextField(default="", help_text="Why a worker last failed to warm it"),
        ),
        migrations.AddField(
            model_name="campaign",
            name="filed_caps",
            field=models.JSONField(default=dict, help_text="As its file last gave them"),
        ),
        migrations.AddField(
            model_name="context",
            name="follow_ups",
            field=models.JSONField(default=list, help_text="What the user says after each further reply"),
        ),
        migrations.AddField(
            model_name="context",
            name="messages",
            field=models.JSONField(
                default=list, help_text="Each has a `role` (system, user or assistant) and `content`"
            ),
        ),
        migrations.AddField(
            model_name="conversation",
            name="campaign",
            field=models.ForeignKey(
                null=True,
                on_delete=django.db.models.deletion.CASCADE,
                related_name="conversations",
                to="annotation.campaign",
            ),
        ),
        migrations.AddField(
            model_name="conversation",
            name="scenario",
            field=models.ForeignKey(
                null=True,
                on_delete=django.db.models.deletion.CASCADE,
                related_name="+",
                to="annotation.context",
            ),
        ),
        migrations.AddField(
            model_name="item",
            name="context",
            field=models.ForeignKey(
                db_constraint=False,
                db_index=False,
                null=True,
                on_delete=django.db.models.deletion.CASCADE,
                related_name="+",
                to="annotation.context",
            ),
        ),
        migrations.AddField(
            model_name="item",
            name="is_retired",
            field=models.BooleanField(default=False, help_text="Raters skip it, so it is offered no more"),
        ),
        migrations.AddField(
            model_name="item",
            name="is_withheld",
            field=models.BooleanField(default=False, help_text="Its author was excluded"),
        ),
        migrations.AddField(
            model_name="item",
            name="other_reply",
            field=models.ForeignKey(
                db_constraint=False,
                db_index=False,
                null=True,
                on_delete=django.db.models.deletion.CASCADE,
                related_name="+",
                to="annotation.reply",
            ),
        ),
        migrations.AddField(
            model_name="item",
            name="other_transcript",
            field=models.ForeignKey(
                db_constraint=False,
                db_index=False,
                null=True,
                on_delete=django.db.models.deletion.CASCADE,
                related_name="+",
                to="annotation.transcript",
            ),
        ),
        migrations.AddField(
            model_name="item",
            name="reply",
            field=models.ForeignKey(
                db_constraint=False,
                db_index=False,
                null=True,
                on_delete=django.db.models.deletion.CASCADE,
                related_name="+",
                to="annotation.reply",
            ),
        ),
        migrations.AddField(
            model_name="item",
            name="transcript",
            field=models.ForeignKey(
                db_constraint=False,
                db_index=False,
                null=True,
                on_delete=django.db.models.deletion.CASCADE,
                related_name="+",
                to="annotation.transcript",
            ),
        ),
        migrations.AddField(
            model_name="job",
            name="message",
            field=models.ForeignKey(
                help_text="What a live job answers",
                null=True,
                on_delete=django.db.models.deletion.SET_NULL,
                related_name="+",
                to="annotation.turn",
            ),
        ),
        migrations.AddField(
            model_name="job",
            name="started_at",
            field=models.DateTimeField(help_text="Its latest attempt", null=True),
        ),
        migrations.AddField(
            model_name="job",
            name="was_refused",
            field=models.BooleanField(default=False, help_text="By the provider's filter"),
        ),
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
            name="kind",
            field=models.CharField(
                choices=[("person", "Person"), ("judge", "Judge")], default="person", max_length=8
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
            model_name="reply",
            name="ending",
            field=models.CharField(
                choices=[("stop", "Stop"), ("length", "Length"), ("filtered", "Filtered")],
                default="stop",
                max_length=8,
            ),
        ),
        migrations.AddField(
            model_name="reply",
            name="reasoning",
            field=models.TextField(
                default="", help_text="What the model thought first; never shown to raters"
            ),
        ),
        migrations.AddField(
            model_name="snapshot",
            name="plan",
            field=models.CharField(default="", help_text="For a plan, its gap as JSON", max_length=32),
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
        migrations.AddField(
            model_name="transcript",
            name="ending",
            field=models.CharField(default="", help_text="Its `chat_ending`, if it was live", max_length=16),
        ),
        migrations.AddField(
            model_name="transcript",
            name="round",
            field=models.PositiveIntegerField(
                help_text="Where chats are compared, it meets those of its round", null=True
            ),
        ),
        migrations.AddField(
            model_name="turn",
            name="answers",
            field=models.ForeignKey(
                help_text="None if it opens",
                null=True,
                on_delete=django.db.models.deletion.CASCADE,
                related_name="+",
                to="annotation.turn",
            ),
        ),
        migrations.AddField(
            model_name="turn",
            name="ending",
            field=models.CharField(
                choices=[("stop", "Stop"), ("length", "Length"), ("filtered", "Filtered")],
                default="stop",
                max_length=8,
            ),
        ),
        migrations.AddField(
            model_name="turn",
            name="reasoning",
            field=models.TextField(
                default="", help_text="What the model thought first; never shown to raters"
            ),
        ),
        migrations.AddField(
            model_name="worker",
            name="since",
            field=models.DateTimeField(
                default=django.utils.timezone.now, help_text="It has been alive without a break"
            ),
        ),
        migrations.AlterField(
            model_name="context",
            name="metadata",
            field=models.JSONField(default=dict, help_text="Neither bots nor raters see it"),
        ),
        migrations.AlterField(
            model_name="ineligibility",
            name="item",
            field=models.ForeignKey(
                db_index=False,
                on_delete=django.db.models.deletion.CASCADE,
                related_name="ineligibilities",
                to="annotation.item",
            ),
        ),
        migrations.AlterField(
            model_name="item",
            name="content",
            field=models.JSONField(default=dict, help_text="Whatever it shows that has no row of its own"),
        ),
        migrations.AlterField(
            model_name="item",
            name="order",
            field=models.PositiveIntegerField(
                default=0, help_text="Each bot's items are assigned lowest first"
            ),
        ),
        migrations.AlterField(
            model_name="item",
            name="rerates",
            field=models.ForeignKey(
                db_index=False,
                help_text="The item rated again, to measure drift",
                null=True,
                on_delete=django.db.models.deletion.CASCADE,
                related_name="+",
                to="annotation.item",
            ),
        ),
        migrations.AlterField(
            model_name="job",
            name="prompt",
            field=models.JSONField(help_text="A trial's turns, or a message that was handed back", null=True),
        ),
        migrations.AlterField(
            model_name="ranking",
            name="is_open_ended",
            field=models.BooleanField(default=True, help_text="Whether a later analysis may open more"),
        ),
        migrations.AlterField(
            model_name="ranking",
            name="mark",
            field=models.TextField(default="", help_text="How far the work had got at the last analysis"),
        ),
        migrations.AlterField(
            model_name="ranking",
            name="revision",
            field=models.PositiveIntegerField(default=0, help_text="Counts the changes to earlier labels"),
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
        migrations.AlterField(
            model_name="reply",
            name="author",
            field=models.CharField(
                db_index=True, default="", help_text="The `Person.key` who wrote it, if any", max_length=64
            ),
        ),
        migrations.AlterField(
            model_name="snapshot",
            name="joined",
            field=models.CharField(
                help_text="Ids of the other campaigns that it reads, as in ,3,7,", max_length=200
            ),
        ),
        migrations.AlterField(
            model_name="transcript",
            name="author",
            field=models.CharField(
                db_index=True, default="", help_text="The `Person.key` who chatted, if any", max_length=64
            ),
        ),
        migrations.AddIndex(
            model_name="item",
            index=models.Index(
                condition=models.Q(("is_retired", True)), fields=["campaign"], name="retired_items"
            ),
        ),
        migrations.AddIndex(
            model_name="item",
            index=models.Index(
                condition=models.Q(("rerates__isnull", False)), fields=["rerates"], name="reratings"
            ),
        ),
        migrations.AddIndex(
            model_name="reply",
            index=models.Index(condition=models.Q(("ending", "length")), fields=["bot"], name="cut_off"),
        ),
        migrations.AddConstraint(
            model_name="ineligibility",
            constraint=models.UniqueConstraint(fields=("item", "person"), name="ineligible_once"),
        ),
        migrations.AddConstraint(
            model_name="job",
            constraint=models.UniqueConstraint(fields=("bot", "message"), name="one_job_per_turn"),
        ),
        migrations.AddConstraint(
            model_name="snapshot",
            constraint=models.UniqueConstraint(fields=("campaign", "joined", "plan"), name="snapshot_once"),
        ),
        migrations.AddField(
            model_name="computation",
            name="campaign",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.CASCADE,
                related_name="computations",
                to="annotation.campaign",
            ),
        ),
        migrations.AddField(
            model_name="participant",
            name="assignment",
            field=models.OneToOneField(
                null=True,
                on_delete=django.db.models.deletion.CASCADE,
                related_name="participant",
                to="annotation.assignment",
            ),
        ),
        migrations.AddField(
            model_name="participant",
            name="bot",
            field=models.ForeignKey(
                null=True,
                on_delete=django.db.models.deletion.CASCADE,
                related_name="participants",
                to="annotation.bot",
            ),
        ),
        migrations.AddField(
            model_name="participant",
            name="conversation",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.CASCADE,
                related_name="participants",
                to="annotation.conversation",
            ),
        ),
        migrations.AddField(
            model_name="turn",
            name="author",
            field=models.ForeignKey(
                null=True,
                on_delete=django.db.models.deletion.CASCADE,
                related_name="turns",
                to="annotation.participant",
            ),
        ),
        migrations.AddField(
            model_name="person",
            name="aliases",
            field=models.ManyToManyField(
                help_text="Those who have shared their browser", to="annotation.person"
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
        migrations.AddField(
            model_name="voidedwork",
            name="rater",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.CASCADE, related_name="voided_work", to="annotation.rater"
            ),
        ),
        migrations.DeleteModel(
            name="StoredPlan",
        ),
        migrations.AddConstraint(
            model_name="participant",
            constraint=models.CheckConstraint(
                condition=models.Q(("assignment", None), ("bot", None), _connector="XOR"), name="rater_or_bot"
            ),
        ),
    ]
