"""Keep the caps that a campaign's file last gave. For stored campaigns, the audit trail tells them."""

import json
import re
from decimal import Decimal
from typing import Any

from django.db import migrations

CAPS = ("raters_per_item", "items_per_rater", "chats_per_bot", "lease_minutes", "places", "pay")
CHANGE = re.compile(r"Changed (\w+) from (.+) to (.+)")


def recover_filed_caps(apps: Any, schema_editor: Any) -> None:
    for campaign in apps.get_model("annotation", "Campaign").objects.all():
        caps: dict[str, Any] = {}
        for entry in campaign.audit_entries.filter(text__startswith="Changed ").order_by("pk"):
            if (change := CHANGE.fullmatch(entry.text)) and change[1] in CAPS:
                key, before, after = change.groups()
                caps.setdefault(key, json.loads(before))
                if not entry.actor:  # a command
                    caps[key] = json.loads(after)
        rules = json.loads(campaign.rules_json)
        campaign.filed_caps = {key: rules.get(key) for key in CAPS} | caps
        pay = campaign.filed_caps["pay"] or {}
        for key in "hourly", "budget", "fee":
            if pay.get(key) is not None:
                pay[key] = f"{Decimal(str(pay[key])).normalize():f}"
        campaign.save(update_fields=("filed_caps",))


class Migration(migrations.Migration):
    dependencies = (("annotation", "0007_transcript_endings"),)

    operations = (migrations.RunPython(recover_filed_caps),)
