"""One table for all that is computed in the background, and the field's words for the rest."""

from typing import Any

from django.db import migrations, models


def ask_for_due_analyses(apps: Any, schema_editor: Any) -> None:
    for ranking in apps.get_model("annotation", "Ranking").objects.filter(changes__gt=models.F("seen")):
        ranking.campaign.preparations.create(step="interim")


class Migration(migrations.Migration):
    dependencies = (("annotation", "0011_filed_caps"),)

    operations = (migrations.RunPython(ask_for_due_analyses),)
