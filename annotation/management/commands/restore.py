from pathlib import Path
from typing import Any

from django.core.management.base import CommandParser

from annotation.management.base import FileCommand
from annotation.operations.backups.restoring import restore_backup
from annotation.schema import database_errors_explained


class Command(FileCommand):  # not a SiteCommand, as the backup decides which migrations come first
    help = "Load a backup into an empty site, on SQLite or PostgreSQL."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("file", type=Path, metavar="FILE.gz")
        parser.add_argument("--json", action="store_true", help="print one JSON document")

    def handle(self, *, file: Path, json: bool, **options: Any) -> None:
        with database_errors_explained():
            header, counts = restore_backup(file)
        if counts["annotation.payment"]:
            self.stderr.write(
                "Pay sent after the backup shows as still owed. Check the platform before you pay."
            )
        if json:
            self.write_json({"made_at": header.made_at, "rows": counts})
        else:
            self.stdout.write(
                f"Restored the site as it was at {header.made_at}. Campaigns: "
                f"{counts['annotation.campaign']:,}; judgements: {counts['annotation.judgement']:,}."
            )
