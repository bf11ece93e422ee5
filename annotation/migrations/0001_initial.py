import django.db.models.deletion
import django.utils.timezone
from django.conf import settings
from django.db import migrations, models

import annotation.models.campaigns
import annotation.models.conversations
import annotation.models.raters


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
    ]

    operations = [
        migrations.CreateModel(
            name="Assignment",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "number",
                    models.PositiveIntegerField(
                        help_text="Counts the rater's own; the only id that a browser sees"
                    ),
                ),
                (
                    "state",
                    models.CharField(
                        choices=[
                            ("leased", "Leased"),
                            ("submitted", "Submitted"),
                            ("late", "Late"),
                            ("expired", "Expired"),
                            ("skipped", "Skipped"),
                            ("released", "Released"),
                        ],
                        default="leased",
                        max_length=16,
                    ),
                ),
                ("layout", models.JSONField(default=dict, help_text="What was shown where")),
                (
                    "signals",
                    models.JSONField(default=dict, help_text="Totals of what the browser has counted"),
                ),
                ("note", models.TextField(default="", help_text="Why the rater skipped it")),
                ("seconds", models.FloatField(default=0, help_text="Time spent on it")),
                ("leased_at", models.DateTimeField(default=django.utils.timezone.now)),
                (
                    "active_at",
                    models.DateTimeField(
                        default=django.utils.timezone.now, help_text="When the rater last got something to do"
                    ),
                ),
                ("expires_at", models.DateTimeField()),
                ("ended_at", models.DateTimeField(null=True)),
            ],
        ),
        migrations.CreateModel(
            name="RegisteredBot",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("name", models.CharField(max_length=64, unique=True)),
                ("description", models.CharField(default="", max_length=200)),
                ("settings", models.JSONField()),
            ],
            options={
                "ordering": ("name",),
            },
        ),
        migrations.CreateModel(
            name="ApiToken",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("label", models.CharField(max_length=100)),
                ("secret_hash", models.CharField(max_length=64, unique=True)),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("used_on", models.DateField(null=True)),
                (
                    "researcher",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Campaign",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("name", models.CharField(max_length=64, unique=True)),
                (
                    "token",
                    models.CharField(
                        default=annotation.models.campaigns.new_token, max_length=24, unique=True
                    ),
                ),
                (
                    "state",
                    models.CharField(
                        choices=[
                            ("draft", "Draft"),
                            ("preparing", "Preparing"),
                            ("open", "Open"),
                            ("paused", "Paused"),
                            ("closed", "Closed"),
                        ],
                        default="draft",
                        max_length=16,
                    ),
                ),
                ("rules_json", models.TextField()),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("members", models.ManyToManyField(related_name="+", to=settings.AUTH_USER_MODEL)),
                (
                    "owner",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Bot",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("name", models.CharField(max_length=200)),
                ("stored_settings", models.JSONField(null=True)),
                ("queue", models.CharField(default="default", max_length=64)),
                (
                    "campaign",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="bots",
                        to="annotation.campaign",
                    ),
                ),
            ],
            options={
                "ordering": ("pk",),
            },
        ),
        migrations.CreateModel(
            name="AuditEntry",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "actor",
                    models.CharField(
                        help_text="A researcher's name; empty for the system or a command", max_length=150
                    ),
                ),
                ("text", models.TextField()),
                ("at", models.DateTimeField(default=django.utils.timezone.now)),
                (
                    "campaign",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="audit_entries",
                        to="annotation.campaign",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Context",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("key", models.TextField()),
                (
                    "order",
                    models.PositiveIntegerField(help_text="Its place in the campaign's one random order"),
                ),
                ("turns", models.JSONField()),
                ("facts", models.JSONField(default=dict, help_text="What neither bots nor raters may see")),
                (
                    "campaign",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="contexts",
                        to="annotation.campaign",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Conversation",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "key",
                    models.CharField(
                        default=annotation.models.conversations.new_key,
                        help_text="Its id in exports",
                        max_length=16,
                    ),
                ),
                (
                    "ending",
                    models.CharField(
                        choices=[
                            ("finished", "Finished"),
                            ("turn_limit", "Turn Limit"),
                            ("bot_failed", "Bot Failed"),
                        ],
                        default="",
                        max_length=16,
                    ),
                ),
                ("ended_at", models.DateTimeField(null=True)),
                (
                    "wait_until",
                    models.DateTimeField(
                        default=django.utils.timezone.now,
                        help_text="The bot's deadline or, once it has replied, when that is shown",
                    ),
                ),
                (
                    "assignment",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="conversation",
                        to="annotation.assignment",
                    ),
                ),
                (
                    "bot",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="conversations",
                        to="annotation.bot",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="FlagReview",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("mark", models.CharField(default="", help_text="How far the work had got", max_length=100)),
                (
                    "due_at",
                    models.DateTimeField(
                        default=django.utils.timezone.now, help_text="No sooner than this is it done again"
                    ),
                ),
                (
                    "campaign",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="flag_review",
                        to="annotation.campaign",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Item",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "key",
                    models.CharField(help_text="Its id in exports; never sent to a rater", max_length=64),
                ),
                (
                    "kind",
                    models.CharField(
                        choices=[
                            ("work", "Work"),
                            ("instructions", "Instructions"),
                            ("tutorial", "Tutorial"),
                            ("qualification", "Qualification"),
                            ("gold", "Gold"),
                            ("attention", "Attention"),
                        ],
                        default="work",
                        max_length=16,
                    ),
                ),
                (
                    "other_bots",
                    models.JSONField(
                        default=list, help_text="Ids of bots that gave the same reply, or oppose it"
                    ),
                ),
                (
                    "order",
                    models.PositiveIntegerField(
                        default=0, help_text="Each bot's items are dealt lowest first"
                    ),
                ),
                ("content", models.JSONField(help_text="What the task type's template shows")),
                (
                    "facts",
                    models.JSONField(
                        default=dict, help_text="What raters must not see, such as a check's answers"
                    ),
                ),
                (
                    "target",
                    models.PositiveIntegerField(default=0, help_text="Labels that the full protocol wants"),
                ),
                (
                    "allowed",
                    models.PositiveIntegerField(
                        default=0, help_text="Places on offer so far; less if stopped early"
                    ),
                ),
                (
                    "taken",
                    models.PositiveIntegerField(default=0, help_text="Live leases, and labels that count"),
                ),
                (
                    "was_complete",
                    models.BooleanField(
                        default=False, help_text="It once had all that a stopping rule wants"
                    ),
                ),
                (
                    "bot",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="items",
                        to="annotation.bot",
                    ),
                ),
                (
                    "campaign",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="items",
                        to="annotation.campaign",
                    ),
                ),
                (
                    "repeats",
                    models.ForeignKey(
                        help_text="The item rated again, to measure drift",
                        null=True,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to="annotation.item",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Bar",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("person", models.CharField(max_length=64)),
                (
                    "item",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="bars",
                        to="annotation.item",
                    ),
                ),
            ],
        ),
        migrations.AddField(
            model_name="assignment",
            name="item",
            field=models.ForeignKey(
                db_index=False,
                on_delete=django.db.models.deletion.CASCADE,
                related_name="assignments",
                to="annotation.item",
            ),
        ),
        migrations.CreateModel(
            name="Job",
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
                        choices=[("live", "Live"), ("trial", "Trial"), ("bulk", "Bulk")], max_length=8
                    ),
                ),
                ("turns", models.JSONField()),
                (
                    "position",
                    models.PositiveSmallIntegerField(
                        help_text="Of the turn that a live job makes", null=True
                    ),
                ),
                (
                    "state",
                    models.CharField(
                        choices=[
                            ("waiting", "Waiting"),
                            ("running", "Running"),
                            ("done", "Done"),
                            ("failed", "Failed"),
                        ],
                        default="waiting",
                        max_length=8,
                    ),
                ),
                ("attempt", models.PositiveSmallIntegerField(default=0)),
                ("worker", models.CharField(default="", max_length=200)),
                ("error", models.TextField(default="")),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
                (
                    "due_at",
                    models.DateTimeField(
                        default=django.utils.timezone.now, help_text="When to start; once running, to give up"
                    ),
                ),
                ("ended_at", models.DateTimeField(null=True)),
                (
                    "bot",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="jobs", to="annotation.bot"
                    ),
                ),
                (
                    "context",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to="annotation.context",
                    ),
                ),
                (
                    "conversation",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="jobs",
                        to="annotation.conversation",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Judgement",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "turn",
                    models.PositiveSmallIntegerField(
                        default=0, help_text="The position judged; 0 for the whole item"
                    ),
                ),
                ("question", models.CharField(max_length=40)),
                ("answer", models.TextField()),
                ("seconds", models.FloatField(help_text="For all the answers about this turn together")),
                (
                    "assignment",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="judgements",
                        to="annotation.assignment",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Launch",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("actor", models.CharField(max_length=150)),
                ("trials", models.JSONField(help_text="The ids of their jobs")),
                ("error", models.TextField(default="")),
                (
                    "campaign",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="launches",
                        to="annotation.campaign",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Ranking",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "changes",
                    models.PositiveIntegerField(
                        default=0, help_text="Counts the events that may call for a look"
                    ),
                ),
                (
                    "seen",
                    models.PositiveIntegerField(
                        default=0, help_text="How many of them a worker has dealt with"
                    ),
                ),
                (
                    "revision",
                    models.PositiveIntegerField(
                        default=0, help_text="Counts those that altered earlier labels"
                    ),
                ),
                ("mark", models.TextField(default="", help_text="How far the work had got at the last look")),
                (
                    "horizons",
                    models.JSONField(
                        default=dict, help_text="By bot id, the contexts that are open to raters"
                    ),
                ),
                (
                    "is_open_ended",
                    models.BooleanField(default=True, help_text="Whether a later look may open more"),
                ),
                (
                    "standing",
                    models.JSONField(default=dict, help_text="The fields of `stats.sequential.Standing`"),
                ),
                (
                    "campaign",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to="annotation.campaign",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Rater",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("platform", models.CharField(max_length=32)),
                ("external_id", models.CharField(max_length=200)),
                ("submission_id", models.CharField(default="", max_length=200)),
                (
                    "person",
                    models.CharField(help_text="The same in every campaign that they join", max_length=64),
                ),
                (
                    "pseudonym",
                    models.CharField(default=annotation.models.raters.new_pseudonym, max_length=16),
                ),
                (
                    "secret_hash",
                    models.CharField(help_text="Of the secret in their cookie", max_length=64, unique=True),
                ),
                ("code", models.CharField(default=annotation.models.raters.new_code, max_length=16)),
                (
                    "stage",
                    models.CharField(
                        choices=[
                            ("consent", "Consent"),
                            ("instructions", "Instructions"),
                            ("screening", "Screening"),
                            ("working", "Working"),
                            ("finished", "Finished"),
                        ],
                        default="consent",
                        max_length=16,
                    ),
                ),
                (
                    "last_stage",
                    models.CharField(
                        choices=[
                            ("consent", "Consent"),
                            ("instructions", "Instructions"),
                            ("screening", "Screening"),
                            ("working", "Working"),
                            ("finished", "Finished"),
                        ],
                        default="",
                        help_text="Before they finished",
                        max_length=16,
                    ),
                ),
                (
                    "outcome",
                    models.CharField(
                        choices=[
                            ("completed", "Completed"),
                            ("left_early", "Left Early"),
                            ("no_consent", "No Consent"),
                            ("screened_out", "Screened Out"),
                            ("no_place", "No Place"),
                            ("bot_failed", "Bot Failed"),
                            ("returned", "Returned"),
                            ("vanished", "Vanished"),
                            ("withdrew", "Withdrew"),
                        ],
                        default="",
                        max_length=16,
                    ),
                ),
                ("consent_version", models.CharField(default="", max_length=16)),
                (
                    "exclusion_reason",
                    models.TextField(default="", help_text="Empty unless their labels are left out"),
                ),
                ("screening_step", models.PositiveSmallIntegerField(default=0)),
                (
                    "leased",
                    models.PositiveIntegerField(default=0, help_text="The number of their latest assignment"),
                ),
                ("submitted", models.PositiveIntegerField(default=0)),
                (
                    "dealt",
                    models.JSONField(
                        default=dict, help_text="How many items of each bot they were given, by its id"
                    ),
                ),
                (
                    "flags",
                    models.JSONField(
                        default=dict, help_text="Reasons to look at their work, by kind; a worker keeps it"
                    ),
                ),
                ("stored_terms", models.JSONField(help_text="The pay that they agreed to", null=True)),
                (
                    "quota",
                    models.PositiveIntegerField(
                        default=0, help_text="The items that the budget holds money for"
                    ),
                ),
                (
                    "earned",
                    models.PositiveBigIntegerField(default=0, help_text="In minor units, as last settled"),
                ),
                (
                    "top_up",
                    models.PositiveBigIntegerField(default=0, help_text="Added because the work took longer"),
                ),
                (
                    "committed",
                    models.PositiveBigIntegerField(
                        default=0, help_text="What they have cost or may yet cost"
                    ),
                ),
                (
                    "resume_hash",
                    models.CharField(
                        default="", help_text="Of the secret in their resume link", max_length=64
                    ),
                ),
                ("resume_until", models.DateTimeField(null=True)),
                (
                    "seen_at",
                    models.DateTimeField(
                        default=django.utils.timezone.now, help_text="Kept up only while they hold no item"
                    ),
                ),
                ("arrived_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("consented_at", models.DateTimeField(null=True)),
                ("finished_at", models.DateTimeField(null=True)),
                ("erased_at", models.DateTimeField(null=True)),
                (
                    "campaign",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="raters",
                        to="annotation.campaign",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Payment",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("platform", models.CharField(max_length=32)),
                ("worker", models.CharField(max_length=200)),
                ("submission", models.CharField(max_length=200)),
                (
                    "kind",
                    models.CharField(choices=[("reward", "Reward"), ("direct", "Direct")], max_length=8),
                ),
                (
                    "number",
                    models.PositiveSmallIntegerField(
                        default=1, help_text="Counts a submission's sums of one kind"
                    ),
                ),
                (
                    "amount",
                    models.PositiveBigIntegerField(help_text="In minor units, without the platform's fee"),
                ),
                ("currency", models.CharField(max_length=3)),
                (
                    "state",
                    models.CharField(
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
                        default="owed",
                        max_length=8,
                    ),
                ),
                (
                    "batch",
                    models.CharField(
                        default="", help_text="The same for sums confirmed together", max_length=24
                    ),
                ),
                (
                    "bonuses_before",
                    models.PositiveBigIntegerField(
                        default=0,
                        help_text="What the platform showed for the submission before this was sent",
                    ),
                ),
                ("note", models.TextField(default="")),
                ("changed_at", models.DateTimeField(default=django.utils.timezone.now)),
                (
                    "campaign",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="payments",
                        to="annotation.campaign",
                    ),
                ),
                (
                    "rater",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="payments",
                        to="annotation.rater",
                    ),
                ),
            ],
            options={
                "ordering": ("pk",),
            },
        ),
        migrations.AddField(
            model_name="assignment",
            name="rater",
            field=models.ForeignKey(
                db_index=False,
                on_delete=django.db.models.deletion.CASCADE,
                related_name="assignments",
                to="annotation.rater",
            ),
        ),
        migrations.CreateModel(
            name="Reply",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("text", models.TextField()),
                ("settings", models.JSONField()),
                (
                    "author",
                    models.CharField(
                        default="", help_text="The `Rater.person` who wrote it, if any", max_length=64
                    ),
                ),
                (
                    "bot",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="replies",
                        to="annotation.bot",
                    ),
                ),
                (
                    "context",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="replies",
                        to="annotation.context",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Revision",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("turn", models.PositiveSmallIntegerField(default=0)),
                ("answers", models.JSONField()),
                ("replaced_at", models.DateTimeField(default=django.utils.timezone.now)),
                (
                    "assignment",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="revisions",
                        to="annotation.assignment",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="ScreeningAnswer",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "step",
                    models.PositiveSmallIntegerField(
                        help_text="Counts through the tutorial and both tests, from 0"
                    ),
                ),
                ("answers", models.JSONField()),
                ("correct", models.BooleanField()),
                (
                    "rater",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="screening_answers",
                        to="annotation.rater",
                    ),
                ),
            ],
            options={
                "ordering": ("step",),
            },
        ),
        migrations.CreateModel(
            name="Snapshot",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "joined",
                    models.CharField(
                        help_text="Ids of the campaigns joined to it, as in ,3,7,", max_length=200
                    ),
                ),
                (
                    "is_wanted",
                    models.BooleanField(default=False, help_text="Whether a worker is to compute it afresh"),
                ),
                (
                    "worker",
                    models.CharField(default="", help_text="The one that is computing it", max_length=200),
                ),
                (
                    "fingerprint",
                    models.CharField(
                        default="", help_text="Of the data that it was made from", max_length=64
                    ),
                ),
                ("computed_at", models.DateTimeField(help_text="When that data was read", null=True)),
                ("seconds", models.FloatField(default=0, help_text="How long it took")),
                ("error", models.TextField(default="")),
                (
                    "campaign",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="snapshots",
                        to="annotation.campaign",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="SnapshotFile",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("name", models.CharField(max_length=200)),
                ("compressed", models.BinaryField()),
                (
                    "snapshot",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="files",
                        to="annotation.snapshot",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="StoredPlan",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("key", models.CharField(help_text="A digest of all that it depends on", max_length=64)),
                ("gap", models.FloatField(null=True)),
                ("asked_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("document", models.JSONField(null=True)),
                ("error", models.TextField(default="")),
                (
                    "campaign",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="plans",
                        to="annotation.campaign",
                    ),
                ),
                (
                    "pilot",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to="annotation.campaign",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Study",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "uses_token",
                    models.BooleanField(default=False, help_text="Set by the operator or a superuser"),
                ),
                ("external_id", models.CharField(default="", max_length=64)),
                ("codes", models.JSONField(help_text="Completion codes, by `Rater.ending`")),
                (
                    "reward",
                    models.PositiveBigIntegerField(
                        default=0, help_text="In minor units; 0 until it is fixed"
                    ),
                ),
                ("places", models.PositiveIntegerField(default=0)),
                ("status", models.CharField(default="", help_text="As Prolific last gave it", max_length=32)),
                (
                    "paused_because",
                    models.TextField(default="", help_text="Empty unless the site paused it by itself"),
                ),
                ("error", models.TextField(default="", help_text="Why the last poll failed")),
                ("polled_at", models.DateTimeField(null=True)),
                ("poll_due_at", models.DateTimeField(default=django.utils.timezone.now)),
                (
                    "campaign",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="study",
                        to="annotation.campaign",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Transcript",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("name", models.TextField(help_text="Its id in its source")),
                (
                    "key",
                    models.CharField(
                        help_text="The same in every campaign that has this conversation", max_length=16
                    ),
                ),
                (
                    "turns",
                    models.JSONField(
                        help_text="Each has `speaker`, `text`, and the `bot` that it counts for or null"
                    ),
                ),
                (
                    "author",
                    models.CharField(
                        default="", help_text="The `Rater.person` who chatted, if any", max_length=64
                    ),
                ),
                ("self_named", models.BooleanField(default=False)),
                (
                    "campaign",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="transcripts",
                        to="annotation.campaign",
                    ),
                ),
            ],
            options={
                "ordering": ("pk",),
            },
        ),
        migrations.CreateModel(
            name="Turn",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("position", models.PositiveSmallIntegerField()),
                ("text", models.TextField()),
                ("settings", models.JSONField(help_text="What made a bot's reply", null=True)),
                (
                    "self_named",
                    models.BooleanField(default=False, help_text="The bot gave its name or its maker's"),
                ),
                ("at", models.DateTimeField(default=django.utils.timezone.now)),
                (
                    "conversation",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="turns",
                        to="annotation.conversation",
                    ),
                ),
            ],
            options={
                "ordering": ("position",),
            },
        ),
        migrations.CreateModel(
            name="Worker",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("name", models.CharField(max_length=200, unique=True)),
                ("queue", models.CharField(max_length=64)),
                ("seen_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("warm_bots", models.ManyToManyField(related_name="warm_on", to="annotation.bot")),
            ],
        ),
        migrations.AddConstraint(
            model_name="bot",
            constraint=models.UniqueConstraint(fields=("campaign", "name"), name="bot_name_once"),
        ),
        migrations.AddConstraint(
            model_name="context",
            constraint=models.UniqueConstraint(fields=("campaign", "key"), name="context_key_once"),
        ),
        migrations.AddIndex(
            model_name="item",
            index=models.Index(
                condition=models.Q(("taken__lt", models.F("allowed"))),
                fields=["bot", "order"],
                name="open_items",
            ),
        ),
        migrations.AddIndex(
            model_name="item",
            index=models.Index(
                condition=models.Q(("bot__isnull", True)), fields=["campaign"], name="example_items"
            ),
        ),
        migrations.AddConstraint(
            model_name="item",
            constraint=models.UniqueConstraint(fields=("campaign", "key"), name="item_key_once"),
        ),
        migrations.AddConstraint(
            model_name="item",
            constraint=models.CheckConstraint(
                condition=models.Q(("taken__lte", models.F("target"))), name="item_within_target"
            ),
        ),
        migrations.AddConstraint(
            model_name="bar",
            constraint=models.UniqueConstraint(fields=("item", "person"), name="barred_once"),
        ),
        migrations.AddIndex(
            model_name="job",
            index=models.Index(
                condition=models.Q(("ended_at__isnull", True)), fields=["bot", "kind"], name="open_jobs"
            ),
        ),
        migrations.AddConstraint(
            model_name="job",
            constraint=models.UniqueConstraint(fields=("bot", "context"), name="one_job_per_context"),
        ),
        migrations.AddConstraint(
            model_name="job",
            constraint=models.UniqueConstraint(fields=("conversation", "position"), name="one_job_per_turn"),
        ),
        migrations.AddConstraint(
            model_name="judgement",
            constraint=models.UniqueConstraint(
                fields=("assignment", "turn", "question"), name="one_current_answer"
            ),
        ),
        migrations.AddConstraint(
            model_name="rater",
            constraint=models.UniqueConstraint(
                fields=("campaign", "platform", "external_id"), name="rater_joins_once"
            ),
        ),
        migrations.AddConstraint(
            model_name="payment",
            constraint=models.UniqueConstraint(
                fields=("campaign", "platform", "worker", "submission", "kind", "number"), name="paid_once"
            ),
        ),
        migrations.AddIndex(
            model_name="assignment",
            index=models.Index(
                condition=models.Q(("ended_at__isnull", True)), fields=["expires_at"], name="leases"
            ),
        ),
        migrations.AddIndex(
            model_name="assignment",
            index=models.Index(condition=models.Q(("state", "skipped")), fields=["rater"], name="skips"),
        ),
        migrations.AddConstraint(
            model_name="assignment",
            constraint=models.UniqueConstraint(fields=("item", "rater"), name="item_once_per_rater"),
        ),
        migrations.AddConstraint(
            model_name="assignment",
            constraint=models.UniqueConstraint(fields=("rater", "number"), name="assignment_number_once"),
        ),
        migrations.AddConstraint(
            model_name="reply",
            constraint=models.UniqueConstraint(fields=("bot", "context"), name="one_reply_per_context"),
        ),
        migrations.AddConstraint(
            model_name="screeninganswer",
            constraint=models.UniqueConstraint(fields=("rater", "step"), name="screening_step_once"),
        ),
        migrations.AddConstraint(
            model_name="snapshot",
            constraint=models.UniqueConstraint(fields=("campaign", "joined"), name="snapshot_once"),
        ),
        migrations.AddConstraint(
            model_name="snapshotfile",
            constraint=models.UniqueConstraint(fields=("snapshot", "name"), name="snapshot_file_once"),
        ),
        migrations.AddConstraint(
            model_name="storedplan",
            constraint=models.UniqueConstraint(fields=("campaign", "key"), name="plan_once"),
        ),
        migrations.AddConstraint(
            model_name="transcript",
            constraint=models.UniqueConstraint(fields=("campaign", "key"), name="transcript_once"),
        ),
        migrations.AddConstraint(
            model_name="turn",
            constraint=models.UniqueConstraint(fields=("conversation", "position"), name="position_once"),
        ),
    ]
