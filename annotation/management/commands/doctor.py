import sys
from typing import Any

from django.core.management.base import CommandParser

from annotation.management.base import FileCommand
from annotation.operations.doctor.examination import examine
from annotation.operations.doctor.findings import Verdict


class Command(FileCommand):  # not a SiteCommand, which would stop at a database that is down
    help = "Check the database, broker, workers, bots, GPU and public address. It exits with 1 if any fails."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument(
            "--no-bots", action="store_true", help="ask no bot for a reply, which may cost money"
        )
        parser.add_argument("--json", action="store_true", help="print one JSON document")

    def handle(self, *, no_bots: bool, json: bool, **options: Any) -> None:
        findings = []
        for finding in examine(try_bots=not no_bots):
            findings.append(finding)
            if not json:
                self.stdout.write(f"{finding.verdict:<9}{finding.check:<10}{finding.detail}")
                self.stdout.flush()
        is_well = all(finding.verdict != Verdict.FAILED for finding in findings)
        if json:
            self.write_json({"ok": is_well, "checks": [finding._asdict() for finding in findings]})
        if not is_well:
            sys.exit(1)
