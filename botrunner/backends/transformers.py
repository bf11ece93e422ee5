"""Causal and encoder-decoder models from the Hugging Face hub or a folder."""

from pathlib import Path
from typing import Any
from weakref import WeakValueDictionary

import torch
from transformers import AutoModelForCausalLM, AutoModelForSeq2SeqLM

from botrunner.decoding import hub
from botrunner.decoding.bot import LocalBot
from botrunner.decoding.fast.layers import cpu_is_quick_at
from botrunner.decoding.pretrained import PretrainedModel, Weights
from botrunner.decoding.processor import COMPUTE
from botrunner.errors import InputError
from botrunner.protocol import BotError
from botrunner.registry import TransformersSettings

LOADED: WeakValueDictionary[tuple[Any, ...], Weights] = WeakValueDictionary()


class TransformersBot(LocalBot):
    def __init__(self, settings: TransformersSettings) -> None:
        revision = hub.find_commit(settings.model, settings.revision)
        config = hub.load_config(settings.model, revision)
        weights = share_weights(settings.model, revision, config, choose_dtype(settings.precision, config))
        with COMPUTE:  # another bot may be using the tokenizer
            model = PretrainedModel(weights, settings.system, settings.separator)
            decoding = settings.resolve(max_tokens=model.usual_max_tokens)
            try:
                model.encode_prompt(["Hi!"], decoding.max_tokens)
            except BotError as error:
                raise InputError(f"{settings.model}: {error}") from None
        found = {
            "revision": revision,
            "precision": str(weights.dtype).removeprefix("torch."),
            "device": weights.device.type,
            "layout": model.layout.name,
        }
        super().__init__(model, decoding, settings.for_record() | found)


def share_weights(name: str, revision: str | None, config: Any, dtype: torch.dtype) -> Weights:
    if any(architecture.endswith("ForMaskedLM") for architecture in config.architectures or ()):
        raise InputError(f"{name} fills in blanks and cannot reply. Name a causal or encoder-decoder model.")
    # A folder that has been saved to since holds another model.
    key = (name, revision, dtype, *(file.stat().st_mtime_ns for file in Path(name).glob("*.safetensors")))
    with hub.LOADING:
        if (weights := LOADED.get(key)) is None:
            kind = AutoModelForSeq2SeqLM if config.is_encoder_decoder else AutoModelForCausalLM
            model = hub.load_weights(kind, name, revision, dtype)
            weights = LOADED[key] = Weights(model, hub.load_tokenizer(name, revision), hub.best_device())
    return weights


def choose_dtype(precision: str, config: Any) -> torch.dtype:
    """Keep the published precision, or widen it where the processor is slow at it. Never narrow it."""
    if precision != "auto":
        return getattr(torch, precision)
    stored = config.dtype or torch.float32
    if hub.best_device().type == "cuda":
        quick = stored != torch.bfloat16 or torch.cuda.is_bf16_supported(including_emulation=False)
    else:
        quick = cpu_is_quick_at(stored)
    return stored if quick else torch.float32
