"""The long fault run. It starts its own servers, and its ratings are simulated."""

import argparse
import os
import sys
import tempfile
import time
from pathlib import Path

import django


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--faults", type=int, default=120)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--sqlite", action="store_true", help="the default set-up, not PostgreSQL and Redis")
    parser.add_argument("--keep", type=Path, metavar="DIR", help="a new folder in which to keep the logs")
    options = parser.parse_args()

    os.environ["DJANGO_SETTINGS_MODULE"] = "tests.settings"
    django.setup()
    from tests.faults.run import run_faults

    began = time.monotonic()

    def report(kind: str) -> None:
        print(f"{time.monotonic() - began:5.0f} s  {kind}", file=sys.stderr)

    with tempfile.TemporaryDirectory(prefix="evalsite-faults-") as scratch:
        folder = (options.keep or Path(scratch) / "site").resolve()
        folder.mkdir(parents=True)
        struck, figures, breaches = run_faults(
            folder, options.faults, options.seed, not options.sqlite, report=report
        )
    print(f"{struck.total()} faults in {time.monotonic() - began:.0f} s; the ratings are simulated")
    for name, figure in (dict(sorted(struck.items())) | figures | breaches).items():
        print(f"{name:<32}{figure}")
    sys.exit(any(breaches.values()))


if __name__ == "__main__":
    main()
