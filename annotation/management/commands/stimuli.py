from typing import Any

from django.core.management.base import CommandParser
from django.db import connection

from annotation.campaigns.lifecycle import find_campaign
from annotation.management.base import FileCommand
from annotation.models import Campaign
from annotation.planning.rehearsal.sources import dump_stimuli
from annotation.schema import database_errors_explained
from botrunner.errors import InputError


class Command(FileCommand):
    help = "Print a campaign's contexts, replies and chats, as `plan` and `rehearse` borrow them."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("name")

    def handle(self, *, name: str, **options: Any) -> None:
        # Unlike other commands, this does not migrate: it must change nothing.
        with database_errors_explained():
            if Campaign._meta.db_table not in connection.introspection.table_names():
                raise InputError("This site has no campaigns. Is EVALSITE_HOME right?")
            self.stdout.write(dump_stimuli(find_campaign(name)))
