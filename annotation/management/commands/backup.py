from pathlib import Path
from typing import Any

from django.core.management.base import CommandParser

from annotation.management.base import FileCommand
from annotation.operations.backups.saving import save_backup
from annotation.schema import check_connection, database_errors_explained
from botrunner.errors import InputError


class Command(FileCommand):  # not a SiteCommand, so that a backup can come before an upgrade's migrations
    help = "Save the whole site to one file that only you can read. Raters can go on working meanwhile."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("file", type=Path, metavar="FILE.gz")
        parser.add_argument("--replace", action="store_true", help="replace the file if it exists")
        parser.add_argument("--json", action="store_true", help="print one JSON document")

    def handle(self, *, file: Path, replace: bool, json: bool, **options: Any) -> None:
        if file.exists() and not file.is_file():
            raise InputError(f"{file} is not a file. Give the backup a name, such as site.gz.")
        if file.exists() and not replace:
            raise InputError(f"{file} exists. Choose another name, or add --replace.")
        with database_errors_explained():
            check_connection()
            counts = save_backup(file)
        if json:
            self.write_json({"file": str(file), "rows": counts})
        else:
            self.stdout.write(
                f"Saved to {file}. Campaigns: {counts['annotation.campaign']:,}; "
                f"judgements: {counts['annotation.judgement']:,}."
            )
