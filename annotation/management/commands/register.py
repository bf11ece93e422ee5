from pathlib import Path
from typing import Any

from django.core.management.base import CommandParser
from django.db import transaction

from annotation.campaigns.registered_bots import register_bot
from annotation.management.base import SiteCommand, repeatable
from annotation.models import RegisteredBot
from annotation.spec.yaml_files import parse_yaml
from botrunner.errors import InputError
from botrunner.files.tables import read_text


class Command(SiteCommand):
    help = "Offer bots to the users of the console and the API, and list those on offer."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument(
            "file",
            nargs="?",
            type=Path,
            metavar="BOTS.yaml",
            help="a file with `bots`, such as a campaign file",
        )
        repeatable(parser, "--remove", "NAME", "stop offering a bot")

    @transaction.atomic
    def handle(self, *, file: Path | None, remove: list[str], **options: Any) -> None:
        for name in remove:
            if not RegisteredBot.objects.filter(name=name).delete()[0]:
                raise InputError(f"No bot is registered as {name}. `evalsite register` lists them.")
        if file:
            match parse_yaml(read_text(file), str(file)):
                case {"bots": dict(bots)}:
                    for name, settings in bots.items():
                        register_bot(str(name), settings, base=file.parent)
                case _:
                    raise InputError(f"{file} has no `bots`. List them as in a campaign file.")
        for bot in RegisteredBot.objects.all():
            self.stdout.write(f"{bot.name} ({bot.settings['backend']})")
