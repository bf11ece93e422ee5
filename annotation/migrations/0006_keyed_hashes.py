"""Put a keyed hash in place of each plain hash of a rater's id, and make a person of each."""

import hmac
from typing import Any

from django.db import migrations, models

ROWS_AT_ONCE = 500


def key_hashes(apps: Any, schema_editor: Any) -> None:
    raters, items, payments, ineligible, replies, transcripts = (
        apps.get_model("annotation", name).objects
        for name in ("Rater", "Item", "Payment", "Ineligibility", "Reply", "Transcript")
    )
    # A site that holds nothing stays empty, so that a backup can be restored into it.
    if not apps.get_model("annotation", "Campaign").objects.exists():
        return
    key = apps.get_model("annotation", "PersonKey").objects.create(pk=1).secret.encode()

    def keyed(plain: str) -> str:
        return hmac.new(key, plain.encode(), "sha256").hexdigest()

    _rewrite(payments.filter(worker=models.F("rater__person")), "worker", keyed)
    _rewrite(raters.filter(external_id=models.F("person")), "external_id", keyed)
    _rewrite(raters.all(), "person", keyed)
    people = apps.get_model("annotation", "Person")
    people.objects.bulk_create(
        (people(key=each) for each in set(raters.values_list("person", flat=True))), ROWS_AT_ONCE
    )
    _rewrite(ineligible.all(), "person", keyed)
    _rewrite(replies.exclude(author=""), "author", keyed)
    _rewrite(transcripts.exclude(author=""), "author", keyed)
    authored = items.filter(facts__has_key="authors")
    _rewrite(authored, "facts", lambda facts: facts | {"authors": list(map(keyed, facts["authors"]))})


def _rewrite(rows: Any, field: str, change: Any) -> None:
    stored = list(rows.values_list("pk", field))
    changed = [rows.model(pk=pk, **{field: new}) for pk, old in stored if (new := change(old)) != old]
    rows.model.objects.bulk_update(changed, [field], batch_size=ROWS_AT_ONCE)


class Migration(migrations.Migration):
    dependencies = (("annotation", "0005_complete_stored_campaigns"),)

    operations = (migrations.RunPython(key_hashes),)
