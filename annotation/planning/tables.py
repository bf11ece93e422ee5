"""A plan's figures as rows of text, for the terminal and the console."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from babel.numbers import format_currency

Figures = Mapping[str, Any]
NONE = "–"


class PlanTable(NamedTuple):
    title: str
    header: tuple[str, ...]
    rows: list[tuple[str, ...]]
    """Each starts with its stopping rule."""


def plan_tables(plan: Figures) -> list[PlanTable]:
    def work(figures: Figures | None) -> tuple[str, ...]:
        if not figures:
            return (NONE,) * 4
        cost = plan["currency"] and format_currency(figures["cost"], plan["currency"], locale="en_GB")
        return f"{figures['labels']:,}", f"{figures['raters']:,}", f"{figures['hours']:,.1f}", cost or NONE

    header, options = ("Labels", "Raters", "Hours", "Cost"), plan["rules"]
    rows = [(rule["stop"], *work(rule), _shown(rule["detectable_gap"], "{:.3g}")) for rule in options]
    title = (
        f"As it stands: {plan['bots']:,} bot{'s' * (plan['bots'] > 1)}, {plan['size']:,} {plan['size_unit']}"
    )
    tables = [PlanTable(title, ("Stop", *header, "Detectable gap"), rows)]
    if plan["gap"] is not None:
        rows = [
            (
                rule["stop"],
                _shown(rule["power"], "{:.0f}%"),
                _shown(rule["needed"], "{0[size]:,}"),
                *work(rule["needed"]),
            )
            for rule in options
        ]
        wider = ("Stop", "Power now", plan["size_unit"].split()[0].capitalize(), *header)
        tables.append(PlanTable(f"What it takes to detect a gap of {plan['gap']:g}", wider, rows))
    return tables


def _shown(figure: Any, pattern: str) -> str:
    return NONE if figure is None else pattern.format(figure)
