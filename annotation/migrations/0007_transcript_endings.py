"""Keep how a chat ended with its transcript. Those stored so far are of completed chats, or from files."""

from typing import Any

from django.db import migrations


def copy_endings(apps: Any, schema_editor: Any) -> None:
    chats, transcripts = (
        apps.get_model("annotation", name).objects for name in ("Conversation", "Transcript")
    )
    for ending in "finished", "turn_limit":
        transcripts.filter(key__in=chats.filter(ending=ending).values("key")).update(ending=ending)


class Migration(migrations.Migration):
    dependencies = (("annotation", "0006_keyed_hashes"),)

    operations = (migrations.RunPython(copy_endings),)
