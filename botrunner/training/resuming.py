"""Where a run has got to, kept in one safetensors file because torch's own way of saving it is a pickle."""

import json
from dataclasses import asdict, dataclass, field
from pathlib import Path

import torch
from safetensors import SafetensorError, safe_open
from safetensors.torch import save_file

from botrunner.errors import InputError
from botrunner.training.checkpoint import damaged, staged
from botrunner.training.engine import Engine

STATE = Path("resume/state.safetensors")


@dataclass
class Progress:
    epoch: int = 0  # epochs finished
    position: int = 0  # steps taken in this epoch
    step: int = 0
    best_step: int = 0
    best_epoch: int = 0  # the epoch, counted from 1, in which the best validation fell
    examples: int | None = None  # how many there are to train on
    history: list[dict[str, float]] = field(default_factory=list)  # one row per validation

    def insist_on(self, examples: int) -> None:
        """Options such as filters change the data, and scores on other data cannot be compared."""
        if self.examples not in (None, examples):
            raise InputError(
                f"This run had {self.examples:,} examples and would now have {examples:,}. "
                "Resume it with the options that it began with; checkpoint.json has the command."
            )
        self.examples = examples

    @property
    def best(self) -> dict[str, float]:
        return next(row for row in self.history if row["step"] == self.best_step)


def save_state(folder: Path, progress: Progress, *engines: Engine) -> None:
    tensors = {}
    for number, engine in enumerate(engines):
        # Copies, because safetensors refuses tied weights.
        for name, weight in engine.model.state_dict().items():
            tensors[f"{number}/model/{name}"] = weight.to("cpu", copy=True).contiguous()
        for index, moments in engine.optimiser.state_dict()["state"].items():
            for name, moment in moments.items():
                tensors[f"{number}/optimiser/{index}/{name}"] = torch.as_tensor(moment).cpu().contiguous()
    with staged(folder / STATE.parent) as scratch:
        save_file(tensors, scratch / STATE.name, metadata={"progress": json.dumps(asdict(progress))})


def load_state(folder: Path, *engines: Engine) -> Progress:
    path = folder / STATE
    if not path.is_file():
        raise InputError(f"{path} is missing, so the run cannot resume. Use --from {folder} and a new --out.")
    try:
        with safe_open(path, "pt") as file:
            tensors = {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118
            progress = Progress(**json.loads(file.metadata()["progress"]))
        for number, engine in enumerate(engines):
            restore(engine, under(tensors, f"{number}/model/"), under(tensors, f"{number}/optimiser/"))
    except (SafetensorError, RuntimeError) as error:
        raise damaged(path, error) from error
    return progress


def under(tensors: dict[str, torch.Tensor], prefix: str) -> dict[str, torch.Tensor]:
    return {name.removeprefix(prefix): tensor for name, tensor in tensors.items() if name.startswith(prefix)}


def restore(engine: Engine, weights: dict[str, torch.Tensor], moments: dict[str, torch.Tensor]) -> None:
    engine.model.load_state_dict(weights)
    state: dict[int, dict[str, torch.Tensor]] = {}
    for key, moment in moments.items():
        index, name = key.split("/")
        state.setdefault(int(index), {})[name] = moment
    engine.optimiser.load_state_dict(engine.optimiser.state_dict() | {"state": state})
