"""Date each stored bot by its campaign, unless its rows show that it came after raters had begun."""

from typing import Any

from django.db import migrations
from django.db.models import Min


def date_stored_bots(apps: Any, schema_editor: Any) -> None:
    for campaign in apps.get_model("annotation", "Campaign").objects.all():
        began = campaign.raters.aggregate(at=Min("assignments__leased_at"))["at"]
        added_at = campaign.created_at
        # A bot is no older than the one before it.
        for bot in campaign.bots.order_by("pk"):
            entry = campaign.audit_entries.filter(text=f"Added the bot {bot.name}").order_by("at").last()
            seen = entry.at if entry else bot.jobs.filter(kind="trial").aggregate(at=Min("created_at"))["at"]
            if began and seen and seen > began:
                added_at = max(added_at, seen)
            bot.added_at = added_at
            bot.save(update_fields=("added_at",))


class Migration(migrations.Migration):
    dependencies = (("annotation", "0003_price_stored_sums"),)

    operations = (migrations.RunPython(date_stored_bots),)
