from argparse import BooleanOptionalAction
from typing import Any

from django.core.management.base import CommandParser

from annotation.addresses import site_url
from annotation.management.base import SiteCommand
from annotation.researchers.accounts import give_password


class Command(SiteCommand):
    help = "Add a researcher, or give one a new password. The password is generated and shown once."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("name")
        parser.add_argument(
            "--superuser", action=BooleanOptionalAction, help="may see every campaign and register bots"
        )

    def handle(self, *, name: str, superuser: bool | None, **options: Any) -> None:
        password = give_password(name, superuser=superuser)
        self.stdout.write(f"Sign in at {site_url()}/ as {name} with the password {password}")
