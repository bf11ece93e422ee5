"""Give stored sums and promises the fee that their campaign has, and note which submissions are open."""

import json
from decimal import ROUND_UP, Decimal
from typing import Any

from django.db import migrations

from annotation.spec.money import to_major, with_fee


def price_stored_sums(apps: Any, schema_editor: Any) -> None:
    for campaign in apps.get_model("annotation", "Campaign").objects.all():
        rules = json.loads(campaign.rules_json)
        if not (pay := rules.get("pay")):
            continue
        least = to_major(1, pay["currency"])
        if tiny := [key for key in ("hourly", "budget") if pay.get(key) and Decimal(pay[key]) < least]:
            pay |= dict.fromkeys(tiny, str(least))
            campaign.rules_json = json.dumps(rules)
            campaign.save()
        usual = "42.8" if rules["recruit"]["platform"] == "prolific" else 0
        fee = Decimal(pay.get("fee") or usual).quantize(Decimal("0.0001"), ROUND_UP)
        campaign.payments.update(fee=fee)
        for rater in campaign.raters.prefetch_related("payments"):
            _price_rater(rater, fee)
    studies = apps.get_model("annotation", "Study").objects
    studies.filter(status__in=("AWAITING REVIEW", "COMPLETED")).update(kept_stopped=True)


def _price_rater(rater: Any, fee: Decimal) -> None:
    sums = [row for row in rater.payments.all() if row.state != "waived"]
    if rater.platform == "prolific":
        rater.submission_state = _submission_state(rater, sums)
    reward = 0
    if rater.stored_terms:
        rater.stored_terms["fee"], reward = str(fee), rater.stored_terms["reward"]
    if rater.stage != "finished" or rater.submission_state == "open":
        rater.committed = with_fee(reward, fee) + with_fee(max(0, rater.committed - reward), fee)
    else:
        rater.committed = sum(with_fee(row.amount, fee) for row in sums)
    rater.save()


def _submission_state(rater: Any, sums: list[Any]) -> str:
    """A bonus in place of the reward was to be paid only after a return."""
    if rewards := [row for row in sums if row.kind == "reward"]:
        return "approved" if rewards[0].state == "paid" else "open"
    return "given_up" if rater.outcome == "returned" or any(row.state == "paid" for row in sums) else "open"


class Migration(migrations.Migration):
    dependencies = (("annotation", "0002_new_tables_and_columns"),)

    operations = (migrations.RunPython(price_stored_sums),)
