"""Public data sets that lie beside the checkout and are never committed."""

from pathlib import Path

import pytest

DATA = Path(__file__).resolve().parents[2] / "shared" / "data"


def shared_file(name):
    """Return the path of a public data file, or skip the test where it is absent."""
    if not (DATA / name).exists():
        pytest.skip(f"needs the public data set ../shared/data/{name}")
    return DATA / name
