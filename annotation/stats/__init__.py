"""Statistics over tables of judgements: no Django, no torch. See docs/statistics.md.

`analyse` and `Results` load on first use, so that the web process can import `majority` without pandas.
"""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from annotation.stats.analysis import analyse
    from annotation.stats.results import Results

__all__ = ["Results", "analyse"]

_MODULES = {"analyse": "analysis", "Results": "results"}


def __getattr__(name: str) -> object:
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_MODULES[name]}"), name)
