"""What a person sees of a run: a progress bar, a line per validation, and the loss plot."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from rich.console import Console
from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeElapsedColumn


def progress_bar(quiet: bool) -> Progress:
    columns = TextColumn("{task.description}"), BarColumn(), TaskProgressColumn(), TimeElapsedColumn()
    console = Console(stderr=True, quiet=quiet, soft_wrap=True, highlight=False, markup=False)
    return Progress(*columns, console=console, transient=True, disable=not console.is_terminal)


def summarise(figures: Mapping[str, object]) -> str:
    return ", ".join(
        f"{name.replace('_', ' ')} {round(value, 3) if isinstance(value, float) else value}"
        for name, value in figures.items()
    )


def plot_losses(history: Sequence[Mapping[str, float]], path: Path) -> None:
    """Draw each column whose name ends in `loss` against the steps taken."""
    from matplotlib.figure import Figure

    figure = Figure(figsize=(7, 4), layout="constrained")
    axes = figure.subplots()
    for name in dict.fromkeys(name for row in history for name in row if name.endswith("loss")):
        rows = [row for row in history if name in row]
        label = name.removesuffix("_loss").replace("_", " ")
        axes.plot([row["step"] for row in rows], [row[name] for row in rows], marker=".", label=label)
    axes.set(xlabel="Step", ylabel="Loss")
    axes.spines[["top", "right"]].set_visible(False)
    if axes.lines:
        axes.legend(frameon=False)
    figure.savefig(path, dpi=120)
