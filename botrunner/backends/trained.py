"""A checkpoint written by `evalsite train`."""

from pathlib import Path

import torch

from botrunner.errors import InputError
from botrunner.families import find_family
from botrunner.families.bot import FamilyBot
from botrunner.families.dialogue import DialogueFamily
from botrunner.families.model import TrainedModel
from botrunner.protocol import Bot
from botrunner.registry import TrainedSettings
from botrunner.training.checkpoint import WEIGHTS, fingerprint, read_manifest


def open_bot(settings: TrainedSettings) -> Bot:
    if read_manifest(settings.path, settings.family)["family"] == "rationale":
        from botrunner.rationales.bot import RationaleBot  # only this needs transformers' models

        return RationaleBot(settings)
    if settings.simulator:
        raise InputError(f"{settings.path} is not a rationale model, so it takes no simulator. Remove that.")
    model = load_model(settings.path, settings.family)
    # Resuming rewrites a checkpoint in place, so its path alone does not say which model answered.
    identity = {"family": model.family, "weights_sha256": fingerprint(settings.path / WEIGHTS)}
    return FamilyBot(model, settings, settings.for_record() | identity)


def load_model(folder: Path, family_name: str | None = None) -> TrainedModel:
    """Open a dialogue model on the fastest device there is."""
    name = read_manifest(folder, family_name)["family"]
    family = find_family(name)
    if not isinstance(family, DialogueFamily):
        raise InputError(f"{folder} holds a {name} model, which does not chat. Give a dialogue model.")
    device = torch.accelerator.current_accelerator(check_available=True) or torch.device("cpu")
    return family.model_class.load(folder).to(device)
