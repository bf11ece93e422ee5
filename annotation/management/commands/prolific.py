from argparse import BooleanOptionalAction
from typing import Any

from django.core.management.base import CommandParser

from annotation.campaigns.lifecycle import find_campaign
from annotation.extensions.platforms import entry_url
from annotation.management.base import SiteCommand
from annotation.recruiting.prolific import api
from annotation.recruiting.prolific.offers import offer_of
from annotation.recruiting.prolific.records import study_of
from annotation.recruiting.prolific.studies import allow_token
from annotation.spec.money import format_money


class Command(SiteCommand):
    help = "Show the link, codes and reward to enter on Prolific, or let a campaign use the API token."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("name")
        parser.add_argument(
            "--token",
            action=BooleanOptionalAction,
            help=f"whether the campaign may spend money through {api.TOKEN_VARIABLE}",
        )

    def handle(self, *, name: str, token: bool | None, **options: Any) -> None:
        campaign = find_campaign(name)
        if token is not None:
            allow_token(campaign, token)
        study = study_of(campaign)
        facts = {"Study link": entry_url(campaign)}
        facts |= {f"Code for {ending.replace('_', ' ')}": code for ending, code in study.codes.items()}
        if offer := offer_of(campaign):
            facts["Reward"] = format_money(offer.terms.reward, offer.terms.currency)
            facts |= {"Minutes": str(offer.place.minutes), "Places": str(offer.places)}
        facts["May use the token"] = "yes" if study.uses_token else "no"
        for label, value in facts.items():
            self.stdout.write(f"{label}: {value}")
