"""The tables of `Results` as CSV files."""

from pathlib import Path

from annotation.stats.results import Results, frames
from botrunner.files.tables import write_csv

ALWAYS_WRITTEN = ("scores", "agreement", "raters", "comparisons")
FILE_NAMES = {"items": "item_scores"}  # an export's items.csv holds the texts


def table_paths(results: Results, folder: Path) -> dict[str, Path]:
    """Return the file of each table that has rows or is always written."""
    names = [name for name, table in frames(results).items() if len(table) or name in ALWAYS_WRITTEN]
    return {name: folder / f"{FILE_NAMES.get(name, name)}.csv" for name in names}


def write_result_tables(results: Results, folder: Path) -> list[Path]:
    """Write the tables. Simulated results say so in every row."""
    folder.mkdir(parents=True, exist_ok=True)
    paths = table_paths(results, folder)
    for name, path in paths.items():
        table = getattr(results, name)
        labelled = table.assign(simulated=True) if results.simulated else table
        cells = (map(_cell, labelled[column].tolist()) for column in labelled)
        write_csv(path, list(labelled.columns), zip(*cells, strict=True))
    return list(paths.values())


def _cell(value: object) -> object:
    if isinstance(value, float):
        return f"{value:z.10g}" if value == value else None
    return "; ".join(value) if isinstance(value, list | tuple) else value
