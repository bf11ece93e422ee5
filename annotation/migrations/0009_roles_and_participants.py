"""Say who spoke, which the first release knew only from speakers taking turns. Jobs drop their copies."""

from typing import Any

from django.db import migrations
from django.db.models import OuterRef, Subquery
from django.db.models.functions import Mod

ROWS_AT_ONCE = 500


def give_roles(apps: Any, schema_editor: Any) -> None:
    """A context's last turn is the user's."""
    contexts = apps.get_model("annotation", "Context").objects
    for context in contexts.iterator(ROWS_AT_ONCE):
        messages = [
            {"role": "user" if (len(context.turns) - place) % 2 else "assistant", "content": text}
            for place, text in enumerate(context.turns)
        ]
        contexts.filter(pk=context.pk).update(messages=messages)


def seat_participants(apps: Any, schema_editor: Any) -> None:
    """The bot opened, so its turns are the even ones."""
    chats, participant, turns, jobs, bots = (
        apps.get_model("annotation", name) for name in ("Conversation", "Participant", "Turn", "Job", "Bot")
    )
    chats.objects.update(campaign=Subquery(bots.objects.filter(pk=OuterRef("bot")).values("campaign")))
    for parity, column in (1, "assignment_id"), (0, "bot_id"):
        seats = (
            participant(conversation_id=pk, **{column: who})
            for pk, who in chats.objects.values_list("pk", column)
        )
        participant.objects.bulk_create(seats, ROWS_AT_ONCE)
        seated = participant.objects.filter(conversation=OuterRef("conversation")).exclude(**{column: None})
        spoken = turns.objects.alias(parity=Mod("position", 2)).filter(parity=parity)
        spoken.update(author=Subquery(seated.values("pk")))
    before = turns.objects.filter(conversation=OuterRef("conversation"), position=OuterRef("position") - 1)
    turns.objects.update(answers=Subquery(before.values("pk")))
    jobs.objects.exclude(kind="trial").update(message=Subquery(before.values("pk")), prompt=None)


class Migration(migrations.Migration):
    dependencies = (("annotation", "0008_filed_caps"),)

    operations = (migrations.RunPython(give_roles), migrations.RunPython(seat_participants))
