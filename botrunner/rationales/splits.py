"""Writing a model's rationales for whole splits, with their accuracy beside them."""

from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from botrunner.corpora.circa import Dialogue, read_own_dialogues, subset
from botrunner.errors import InputError
from botrunner.rationales.accuracy import score_explanations, score_predictions
from botrunner.rationales.explainer import Explainer
from botrunner.rationales.files import write_rationales
from botrunner.rationales.study import read_study
from botrunner.training.checkpoint import write_json


def plan_folders(models: Sequence[Path], out: Path) -> dict[Path, Path]:
    """Return where each model's files go: with several models, in a subfolder each."""
    if len(models) == 1:
        return {models[0]: out}
    folders = {model: out / model.resolve().name for model in models}
    if len(set(folders.values())) < len(folders):
        raise InputError("Two models' folders have the same name, so their files would clash. Rename one.")
    return folders


def choose_dialogues(
    model: Path, data: Sequence[Path], splits: Sequence[str], own: Path | None, limit: int | None
) -> dict[str, list[Dialogue]]:
    """Return the user's own dialogues, or Circa's as they were split for this model."""
    study = read_study(model)
    if own:
        return {"rationales": subset(read_own_dialogues(own), limit, study.seed)}
    return {
        name: subset(rows, limit, study.seed) for name, rows in study.split(data).items() if name in splits
    }


def explain_splits(
    model: Path, splits: Mapping[str, Sequence[Dialogue]], out: Path
) -> Iterator[dict[str, Any]]:
    """Write `SPLIT.csv` and `SPLIT.json` for each split, and yield the figures of the latter."""
    files = {split: out / f"{split}.csv" for split in splits}
    if taken := next((path for path in files.values() if path.exists()), None):
        raise InputError(f"{taken} is already there. Remove it, or give another --out.")
    explainer = Explainer(model)
    out.mkdir(parents=True, exist_ok=True)
    for split, path in files.items():
        rationales = explainer.explain(splits[split])
        write_rationales(path, rationales)
        figures = {"model": str(model), "split": split, "file": str(path)}
        summary = figures | score_predictions(rationales) | score_explanations(rationales)
        write_json(path.with_suffix(".json"), summary)
        yield summary
