"""The checkpoint folder. It holds JSON and safetensors only, so opening one runs no code.

checkpoint.json     the format's version, the family, and where the model came from
config.json         the model's sizes
model.safetensors   the weights that did best in validation
tokenizer.json
metrics.json, history.json, loss.png
resume/             the latest weights, the optimiser and the place in the data
"""

import hashlib
import json
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime
from importlib.metadata import version
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from botrunner.errors import InputError
from botrunner.training.run import Run

FORMAT = 1
MANIFEST = "checkpoint.json"
CONFIG = "config.json"
WEIGHTS = "model.safetensors"
TOKENIZER = "tokenizer.json"
METRICS = "metrics.json"


def read_json(path: Path) -> dict[str, Any]:
    try:
        document = json.loads(path.read_bytes())
    except (FileNotFoundError, ValueError, RecursionError) as error:
        raise damaged(path, error) from error
    if not isinstance(document, dict):
        raise damaged(path, "it should hold a JSON object")
    return document


def write_json(path: Path, document: dict[str, Any]) -> None:
    path.write_text(json.dumps(document, indent=2, ensure_ascii=False) + "\n", encoding="utf-8")


def damaged(path: Path, cause: object) -> InputError:
    return InputError(f"{path} is missing or damaged ({cause}). Copy the whole checkpoint again, or retrain.")


def read_manifest(folder: Path, family: str | None = None) -> dict[str, Any]:
    """Return a checkpoint's `format`, `family` and `provenance`, insisting on `family` if one is given."""
    if not (folder / MANIFEST).is_file():
        raise InputError(
            f"{folder} is not a checkpoint: it has no {MANIFEST}. Give the --out folder of `evalsite train`."
        )
    manifest = read_json(folder / MANIFEST)
    if not isinstance(manifest.get("family"), str) or not isinstance(manifest.get("provenance"), dict):
        raise damaged(folder / MANIFEST, "it should give the family and provenance")
    if manifest.get("format") != FORMAT:
        raise InputError(
            f"{folder} has checkpoint format {manifest.get('format')}, and this evalsite reads format "
            f"{FORMAT}. Upgrade evalsite."
        )
    if family not in (None, manifest["family"]):
        raise InputError(f"{folder} holds a {manifest['family']} model. Give a {family} checkpoint.")
    return manifest


def describe(run: Run) -> dict[str, Any]:
    """Return the manifest of the checkpoint that a run writes."""
    if run.resume:
        manifest = read_manifest(run.out, run.family)
        manifest["provenance"].setdefault("resumed", []).append(list(run.command))
        return manifest
    provenance = {
        "command": list(run.command),
        "preset": run.preset,
        "seed": run.seed,
        "data": fingerprint_data(run),
        "started": datetime.now(UTC).isoformat(timespec="seconds"),
        "versions": {name: version(name) for name in ("evalsite", "torch", "transformers", "accelerate")},
        "fine_tuned_from": read_manifest(run.start_from)["provenance"] if run.start_from else None,
    }
    return {"format": FORMAT, "family": run.family, "provenance": provenance}


def fingerprint(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def fingerprint_data(run: Run) -> list[dict[str, str]]:
    return [
        {"file": file.relative_to(path.parent).as_posix(), "sha256": fingerprint(file)}
        for path in run.data
        for file in (sorted(path.rglob("*")) if path.is_dir() else [path])
        if file.is_file() and not file.resolve().is_relative_to(run.out.resolve())
    ]


def check_run(run: Run) -> None:
    """Refuse, before any work, a run that would overwrite a model or carry one on under other terms."""
    for path in run.data:
        if not path.exists():
            raise InputError(f"{path} does not exist. Give --data a corpus file or folder.")
    if run.resume:
        check_resumable(run)
        return
    if run.start_from:
        read_manifest(run.start_from, run.family)
    if (run.out / MANIFEST).exists():
        raise InputError(f"{run.out} already holds a model. Add --resume to carry on, or give another --out.")
    if run.out.exists() and (run.out.is_file() or any(run.out.iterdir())):
        raise InputError(f"{run.out} is not an empty folder. Give --out a new one.")


def check_resumable(run: Run) -> None:
    provenance = read_manifest(run.out, run.family)["provenance"]
    for option, given in (("preset", run.preset), ("seed", run.seed)):
        if provenance.get(option) != given:
            raise InputError(
                f"{run.out} was trained with --{option} {provenance.get(option)}. Give the same."
            )
    if [file["sha256"] for file in provenance["data"]] != [file["sha256"] for file in fingerprint_data(run)]:
        raise InputError(
            f"{run.out} was trained on other data. Give the same --data, or fine-tune it with "
            f"--from {run.out} and a new --out."
        )


@contextmanager
def staged(folder: Path) -> Iterator[Path]:
    """Give a scratch folder whose files then replace those in `folder`, so that none is seen half written."""
    folder.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(dir=folder, prefix=".saving-") as name:
        scratch = Path(name)
        yield scratch
        files = [path for path in scratch.rglob("*") if path.is_file()]
        # The manifest goes last: a folder that has one is complete.
        for file in sorted(files, key=lambda path: path.name == MANIFEST):
            target = folder / file.relative_to(scratch)
            target.parent.mkdir(parents=True, exist_ok=True)
            file.replace(target)
