"""A campaign's life: drafted from its file, launched, opened, changed and closed."""

import json
from typing import Any

from django.contrib.auth.models import User
from django.db import IntegrityError, transaction

from annotation.actions.budget import check_new_pay
from annotation.actions.generation import request_replies
from annotation.actions.locking import locked
from annotation.actions.material import FROZEN, has_examples, store_items
from annotation.actions.places import recount_places
from annotation.campaign_file import CampaignFile
from annotation.models import Campaign, Item, Job
from annotation.recruiting import load_platform
from annotation.rules import Rules
from annotation.tasktypes import load_task_type
from annotation.yaml_files import validate
from botrunner.errors import InputError

State = Campaign.State

CAPS = ("raters_per_item", "items_per_rater", "chats_per_bot", "lease_minutes", "places", "pay")
"""The rules that can change after launch."""
STATES_BEFORE = {
    State.OPEN: (State.PAUSED, State.CLOSED),
    State.PAUSED: (State.OPEN,),
    State.CLOSED: (State.OPEN, State.PAUSED),
}


class StateError(InputError):
    """What was asked is sound, but the campaign's state does not allow it."""


def rules_of(file: CampaignFile) -> Rules:
    """Check the file against its task type and platform, and fill in the task type's defaults."""
    task = load_task_type(file.task)
    task.check(file)
    given = file.model_dump(mode="json", include=file.model_fields_set & set(Rules.model_fields))
    given["options"] = validate(task.Options, file.options, "options").model_dump(mode="json")
    rules = validate(Rules, task.settle_rules(file, given), file.name)
    if (rules.checks.gold or rules.checks.attention) and not task.takes_checks:
        raise InputError(f"checks: `task: {rules.task}` cannot hide checks among its items. Remove them.")
    load_platform(rules.recruit.platform).check(rules)
    return rules


def create_draft(file: CampaignFile, owner: User | None = None) -> Campaign:
    """Store the campaign with everything that its file points to, or nothing at all."""
    rules = rules_of(file)
    with transaction.atomic():
        campaign = store_campaign(rules, owner)
        campaign.task.load(campaign, file)
        store_items(campaign, campaign.task.examples(file, rules))
        campaign.audit_entries.create(actor=owner.username if owner else "", text="Created")
    return campaign


def store_campaign(rules: Rules, owner: User | None) -> Campaign:
    try:
        return Campaign.objects.create(name=rules.name, rules_json=rules.model_dump_json(), owner=owner)
    except IntegrityError:
        raise InputError(f"name: there is a campaign called {rules.name}. Choose another name.") from None


def amend(campaign: Campaign, file: CampaignFile, actor: str = "") -> None:
    """Take further bots, further replies and changed caps from the file of a launched campaign."""
    rules = rules_of(file)
    with locked(pk=campaign.pk) as campaign:
        changed = {key: value for key, value in rules if value != getattr(campaign.rules, key)}
        if fixed := [key for key in changed if key not in CAPS]:
            raise InputError(f"{fixed[0]} differs from what the campaign {campaign.name} has. {FROZEN}")
        campaign.task.load(campaign, file)
        if file.examples and not has_examples(campaign, campaign.task.examples(file, rules)):
            raise InputError(f"The examples differ from those that {campaign.name} has. {FROZEN}")
        change_caps(campaign, actor, **changed)


def launch(campaign: Campaign, actor: str = "") -> None:
    """Have every missing reply generated; the campaign opens when the last is in."""
    with locked(pk=campaign.pk) as campaign:
        if campaign.task.answers_contexts and request_replies(campaign):
            _enter(campaign, State.PREPARING, actor)
        elif _add_items(campaign) or campaign.state in (State.DRAFT, State.PREPARING):
            _enter(campaign, State.OPEN, actor)


def open_if_ready(campaign_id: int) -> None:
    with locked(pk=campaign_id) as campaign:
        unfinished = Job.objects.filter(bot__campaign=campaign, kind=Job.Kind.BULK, ended_at=None)
        if campaign.state == State.PREPARING and not unfinished.exists():
            _add_items(campaign)
            _enter(campaign, State.OPEN)


def change_state(campaign: Campaign, state: Campaign.State, actor: str = "") -> None:
    """Pause, resume or close. Raters can still hand in the item that they hold."""
    with locked(pk=campaign.pk) as campaign:
        if campaign.state not in (state, *STATES_BEFORE[state]):
            raise StateError(f"{campaign.name} is {campaign.state}, so it cannot become {state}.")
        _enter(campaign, state, actor)


def change_caps(campaign: Campaign, actor: str = "", **caps: Any) -> None:
    with locked(pk=campaign.pk) as campaign:
        before = campaign.rules.model_dump(mode="json")
        rules = validate(Rules, before | {key: caps[key] for key in CAPS if key in caps}, campaign.name)
        changed = {key: value for key, value in rules.model_dump(mode="json").items() if value != before[key]}
        if unused := changed.keys() & set(campaign.task.unused):
            raise InputError(f"{min(unused)}: `task: {rules.task}` has no use for it. Remove it.")
        check_new_pay(campaign, rules)
        campaign.rules_json = rules.model_dump_json()
        campaign.save(update_fields=("rules_json",))
        for key, value in changed.items():
            text = f"Changed {key} from {json.dumps(before[key])} to {json.dumps(value)}"
            campaign.audit_entries.create(actor=actor, text=text)
        if "chats_per_bot" in changed and campaign.items.filter(kind=Item.Kind.WORK).exists():
            _add_items(campaign)
        if changed.keys() & {"raters_per_item", "chats_per_bot"}:
            recount_places(campaign, campaign.items.all())


def _add_items(campaign: Campaign) -> int:
    return store_items(campaign, campaign.task.items(campaign))


def _enter(campaign: Campaign, state: Campaign.State, actor: str = "") -> None:
    if campaign.state != state:
        campaign.audit_entries.create(actor=actor, text=f"Went from {campaign.state} to {state}")
        campaign.state = state
        campaign.save(update_fields=("state",))


def find_campaign(name: str) -> Campaign:
    if campaign := Campaign.objects.filter(name=name).first():
        return campaign
    known = ", ".join(Campaign.objects.values_list("name", flat=True)[:20]) or "none"
    raise InputError(f"No campaign is called {name}. This site has: {known}. Is EVALSITE_HOME right?")
