"""Forms that change a campaign or the site."""

from typing import Any

import yaml
from django import forms

from annotation.actions.revisions import FIXED_RULES
from annotation.forms.changes import ChangeForm
from annotation.forms.fields import YamlField
from annotation.forms.new_campaign import bot_choices, chosen_bot
from annotation.models import Campaign
from annotation.questions import BUILT_IN, Question
from annotation.rules import DEFAULT_CONSENT
from annotation.yaml_files import parse_yaml
from botrunner.errors import InputError


class AddBotForm(forms.Form):
    name = forms.CharField(max_length=64)
    replies = forms.FileField(label="Its replies", required=False, help_text="A table of id and reply.")
    bot = forms.ChoiceField(
        label="…or a bot on this site", required=False, choices=lambda: [("", "None"), *bot_choices()]
    )
    settings = YamlField(2, "temperature: 0.7", label="Its decoding settings", required=False)

    def bot_settings(self) -> dict[str, Any]:
        values = self.cleaned_data
        if bool(values["replies"]) == bool(values["bot"]):
            raise InputError("Give either a file of replies or a bot on this site.")
        chosen = (
            chosen_bot(values["bot"])[1]
            if values["bot"]
            else {"backend": "replies", "file": values["replies"].name}
        )
        return values["settings"] | chosen


class RulesForm(ChangeForm):
    rules = YamlField(
        18, label="Settings", help_text="The keys of the campaign file. One that is removed gets its default."
    )
    examples = forms.FileField(
        required=False,
        help_text="Your own tutorial, test and gold items. Upload them again if you change the questions.",
    )

    def __init__(self, data: Any, files: Any, campaign: Campaign) -> None:
        text = rules_as_yaml(campaign, without=FIXED_RULES)
        super().__init__(data, files, parse_yaml(text, campaign.name), initial={"rules": text})

    def document(self, campaign: Campaign) -> dict[str, Any]:
        """The draft's rules as they now stand, with this form's changes."""
        stored = parse_yaml(rules_as_yaml(campaign, without=FIXED_RULES), campaign.name)
        return self.merged(self.cleaned_data["rules"], stored)


def rules_as_yaml(campaign: Campaign, without: tuple[str, ...] = ()) -> str:
    """The rules as a researcher would write them."""
    rules = campaign.rules
    document = rules.model_dump(mode="json", exclude={*campaign.task.unused, *without}, exclude_none=True)
    for key in document.keys() & {"questions", "chat_questions"}:
        document[key] = list(map(_as_written, getattr(rules, key)))
    written = {key: value for key, value in document.items() if value not in ("", [], {}, DEFAULT_CONSENT)}
    return yaml.safe_dump(written, sort_keys=False, allow_unicode=True)


def _as_written(question: Question) -> Any:
    if question == BUILT_IN.get(question.name):
        return question.name
    # Under a built-in name, what is left out would be filled in from the built-in question.
    return question.model_dump(mode="json", exclude_defaults=question.name not in BUILT_IN)


class RegisterBotForm(forms.Form):
    name = forms.CharField(max_length=64, help_text="A bot of the same name is replaced.")
    description = forms.CharField(required=False, max_length=200)
    settings = YamlField(
        5,
        "backend: openai\nurl: http://127.0.0.1:8080/v1\nmodel: my-model\nkey_env: MY_KEY",
        label="Settings",
        help_text="As for a bot in a campaign file. Name a key's environment variable, never the key.",
    )


class ResearcherForm(forms.Form):
    username = forms.CharField(label="Name", max_length=150)
    superuser = forms.BooleanField(label="Superuser: sees every campaign, and this page", required=False)
