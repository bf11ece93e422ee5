"""What a researcher enters about a study on Prolific."""

from typing import Any

from django import forms
from django.http import QueryDict

from annotation.recruiting.prolific.platform import ID
from botrunner.errors import InputError

MOST_PLACES = 100_000


class OwnStudyForm(forms.Form):
    study_id = forms.RegexField(
        rf"\A{ID.pattern}\Z", strip=True, required=False, help_text="From the study's address on Prolific"
    )
    code = forms.CharField(
        label="Completion code", max_length=100, help_text="Ours, or one that Prolific made"
    )
    reward = forms.DecimalField(min_value=0, max_value=100_000, decimal_places=2, required=False)


class PlacesForm(forms.Form):
    places = forms.IntegerField(min_value=1, max_value=MOST_PLACES)


class NewStudyForm(PlacesForm):
    title = forms.CharField(max_length=255)
    description = forms.CharField(max_length=10_000, widget=forms.Textarea({"rows": 4}))
    field_order = ("title", "description")


class SpendForm(PlacesForm):
    """What the confirmation page showed."""

    shown_places = forms.IntegerField(min_value=0)  # those published before
    shown_reward = forms.IntegerField(min_value=0)
    shown_cost = forms.IntegerField(min_value=0)  # of one place, with its bonus and the fee


def cleaned(form_class: type[forms.Form], given: QueryDict) -> dict[str, Any]:
    form = form_class(given)
    if not form.is_valid():
        raise InputError("\n".join(f"{field.label}: {error}" for field in form for error in field.errors))
    return form.cleaned_data
