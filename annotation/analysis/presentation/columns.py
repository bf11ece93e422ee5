"""The kinds of column that a displayed table can have."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

from annotation.analysis import wording

Row = Mapping[str, Any]


@dataclass(frozen=True)
class Column:
    heading: str
    write: Callable[[Row], str]
    numeric: bool = True


def text(heading: str, name: str) -> Column:
    return Column(heading, lambda row: wording.plain(row[name]), numeric=False)


def metric(heading: str = "Metric", name: str = "metric") -> Column:
    return Column(heading, lambda row: wording.metric_label(row[name]), numeric=False)


def worded(heading: str, name: str, words: Mapping[str, str]) -> Column:
    return Column(heading, lambda row: words.get(row[name], row[name]), numeric=False)


def count(heading: str, name: str) -> Column:
    return Column(heading, lambda row: wording.plain(row[name]))


def figure(heading: str, name: str, digits: int | None = None) -> Column:
    """Without `digits`, a figure has as many as the row's metric."""
    return Column(heading, lambda row: wording.number(row[name], digits or row["digits"]))


def estimate(heading: str, name: str, digits: int | None = None) -> tuple[Column, Column]:
    """A figure, and its interval to as many digits."""
    return figure(heading, name, digits), interval(digits=digits)


def interval(prefix: str = "", digits: int | None = None) -> Column:
    def write(row: Row) -> str:
        return wording.interval(row[f"{prefix}low"], row[f"{prefix}high"], digits or row["digits"])

    return Column("95% interval", write)


def ranks(heading: str, between: str) -> Column:
    """The best and the worst rank that a bot could have, or one rank if they are the same."""

    def write(row: Row) -> str:
        best, worst = wording.plain(row["best_rank"]), wording.plain(row["worst_rank"])
        return best if best == worst else f"{best}{between}{worst}"

    return Column(heading, write)


def coefficient(heading: str, name: str) -> Column:
    """A figure with its interval after it."""

    def write(row: Row) -> str:
        bounds = wording.interval(row[f"{name}_low"], row[f"{name}_high"], 2)
        return wording.number(row[name], 2) + ("" if bounds == wording.UNDEFINED else f" ({bounds})")

    return Column(heading, write)


def p_value(heading: str = "p", name: str = "p") -> Column:
    return Column(heading, lambda row: wording.p_value(row[name]))
