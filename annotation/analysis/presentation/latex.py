"""The leaderboard as a LaTeX table, for the booktabs package."""

import re
from collections.abc import Iterable

from annotation.analysis import wording
from annotation.analysis.presentation.tables import leaderboard, summarise_counts
from annotation.stats.results import Results

MINUS = re.compile(r"(?<!\S)-(?=\d)")
ESCAPES = str.maketrans(
    {character: f"\\{character}" for character in "&%$#_{}"}
    | {character: f"{{{character}}}" for character in "[]*"}  # after \\, these would be read as its options
    | {
        "\\": r"\textbackslash{}",
        "~": r"\textasciitilde{}",
        "^": r"\textasciicircum{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
        "–": "--",
    }
)


def leaderboard_latex(results: Results) -> str:
    """Return the table, or nothing if there are no scores."""
    table = leaderboard(results)
    if table is None:
        return ""
    sentences = [wording.SIMULATED * results.simulated, f"From {summarise_counts(results)}.", table.caption]
    alignment = "".join("r" if numeric else "l" for numeric in table.numeric)
    lines = [
        r"\begin{table*}",  # spans a page of two columns
        r"  \centering\small\setlength{\tabcolsep}{3pt}",
        rf"  \begin{{tabular}}{{@{{}}{alignment}@{{}}}}",
        r"    \toprule",
        _row(table.header),
        r"    \midrule",
        *map(_row, table.rows),
        r"    \bottomrule",
        r"  \end{tabular}",
        rf"  \caption{{{' '.join(filter(None, sentences)).translate(ESCAPES)}}}",
        r"\end{table*}",
    ]
    return "\n".join(lines) + "\n"


def _row(cells: Iterable[str]) -> str:
    return "    " + " & ".join(MINUS.sub("$-$", cell.translate(ESCAPES)) for cell in cells) + r" \\"
