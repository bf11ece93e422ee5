"""Have items refer to the rows that hold their texts. A text that no row holds any more stays in its item."""

import json
from typing import Any

from django.db import migrations

ROWS_AT_ONCE = 2_000
WHOSE = ("", "other_")
COLUMNS = ("context_id", "reply_id", "other_reply_id", "transcript_id", "other_transcript_id")


def refer_to_stimuli(apps: Any, schema_editor: Any) -> None:
    settings = ", ".join(f"{column} = %s" for column in (*COLUMNS, "content", "facts"))
    for campaign in apps.get_model("annotation", "Campaign").objects.all():
        if json.loads(campaign.rules_json)["task"] not in ("static", "write", "pairwise", "review"):
            continue
        stimuli = Stimuli(campaign)
        ids = list(campaign.items.filter(kind="work").order_by("pk").values_list("pk", flat=True))
        for start in range(0, len(ids), ROWS_AT_ONCE):
            items = apps.get_model("annotation", "Item").objects.filter(
                pk__in=ids[start : start + ROWS_AT_ONCE]
            )
            values = [stimuli.refer(item) for item in items]
            # The ORM's bulk_update would take minutes over a large campaign's pairs.
            with schema_editor.connection.cursor() as cursor:
                cursor.executemany(f"UPDATE annotation_item SET {settings} WHERE id = %s", values)


class Stimuli:
    def __init__(self, campaign: Any) -> None:
        self.contexts = dict(campaign.contexts.values_list("key", "pk"))
        replies = campaign.bots.values_list("pk", "replies__context", "replies__text", "replies__pk")
        self.replies = {(bot, context, text): pk for bot, context, text, pk in replies}
        self.bots = dict(campaign.bots.values_list("pk", "name"))
        chats = list(campaign.transcripts.all())
        self.by_key = {chat.key: chat.pk for chat in chats}
        self.in_rounds = {
            (chat.round, _bot_of(chat), *(turn["text"] for turn in chat.turns)): chat.pk for chat in chats
        }

    def refer(self, item: Any) -> list[Any]:
        """Return the item's new columns, and its id."""
        content, bots = item.content, [item.bot_id, *item.other_bots]
        sides = content.pop("sides", {})
        if content.get("turns"):
            item.context_id = self.contexts[item.facts.pop("context")]
            content |= {
                f"{whose}reply": sides[str(bot)][0][0]
                for whose, bot in zip(WHOSE, bots, strict=False)
                if sides
            }
            for whose, bot in zip(WHOSE, bots, strict=False):
                reply = self.replies.get((bot, item.context_id, content.get(f"{whose}reply")))
                _move(item, f"{whose}reply", f"{whose}reply_id", reply)
        elif sides:
            for whose, bot in zip(WHOSE, bots, strict=True):
                bubbles = content[f"{whose}bubbles"] = sides[str(bot)]
                chat = self.in_rounds.get((item.order, self.bots[bot], *(text for text, _ in bubbles)))
                _move(item, f"{whose}bubbles", f"{whose}transcript_id", chat)
        else:
            _move(item, "bubbles", "transcript_id", self.by_key.get(item.key))
        content.pop("turns", None)
        facts = {name: value for name, value in item.facts.items() if value or not sides}
        return [
            *(getattr(item, column) for column in COLUMNS),
            json.dumps(content),
            json.dumps(facts),
            item.pk,
        ]


def _bot_of(chat: Any) -> str:
    return next(turn["bot"] for turn in chat.turns if turn["bot"])


def _move(item: Any, part: str, column: str, pk: int | None) -> None:
    if pk:
        setattr(item, column, pk)
        del item.content[part]


class Migration(migrations.Migration):
    dependencies = (("annotation", "0009_roles_and_participants"),)

    operations = (migrations.RunPython(refer_to_stimuli),)
