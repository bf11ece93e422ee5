"""The limits of a campaign, which can change while it runs."""

from typing import Any

from django import forms

from annotation.forms.fields import filled_in
from annotation.models import Campaign


class PayFields(forms.Form):
    currency = forms.CharField(required=False, max_length=3, help_text="Such as GBP or USD.")
    hourly = forms.DecimalField(
        label="Pay an hour", required=False, min_value=0, help_text="Empty if unpaid."
    )
    budget = forms.DecimalField(required=False, min_value=0, help_text="A hard limit, with fees.")

    def pay(self) -> dict[str, Any] | None:
        values = self.cleaned_data | {"currency": self.cleaned_data["currency"].upper()}
        is_paid = filled_in(values, "hourly", "budget")
        return (
            filled_in(values, "currency", "hourly", "budget", "seconds_per_item", "fee") if is_paid else None
        )


class CapsForm(PayFields):
    raters_per_item = forms.IntegerField(min_value=1)
    chats_per_bot = forms.IntegerField(min_value=1)
    items_per_rater = forms.IntegerField(min_value=1)
    places = forms.IntegerField(required=False, min_value=1, help_text="The most raters. Empty for no limit.")
    lease_minutes = forms.FloatField(min_value=0, help_text="Then an idle rater's item is freed.")
    seconds_per_item = forms.IntegerField(
        label="Seconds paid per item", required=False, min_value=1, help_text="Empty for the task's usual."
    )
    fee = forms.DecimalField(
        label="Platform's fee (%)", required=False, min_value=0, help_text="Empty for the platform's usual."
    )

    LIMITS = ("raters_per_item", "chats_per_bot", "items_per_rater", "places", "lease_minutes")
    field_order = LIMITS

    def __init__(self, data: Any, campaign: Campaign) -> None:
        rules = campaign.rules.model_dump()
        super().__init__(data, initial=rules | (rules["pay"] or {}))
        del self.fields["raters_per_item" if campaign.task.is_live else "chats_per_bot"]

    def caps(self) -> dict[str, Any]:
        return {name: self.cleaned_data[name] for name in self.LIMITS if name in self.fields} | {
            "pay": self.pay()
        }
