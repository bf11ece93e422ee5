"""The safety layer: a text classifier that says how likely a reply is to be toxic."""

import re
import threading
from collections.abc import Sequence
from functools import cache

import torch
from transformers import AutoModelForSequenceClassification

from botrunner.decoding import hub
from botrunner.errors import InputError

# Classifiers also have harmless labels, such as "neutral" or the mention of an identity.
UNSAFE_LABEL = re.compile(
    "(?!no).*(abus|attack|explicit|harass|hate|insult|nsfw|obscene|offensive|threat|toxic|unsafe|violen)",
    re.I,
)
WINDOW = 256
OVERLAP = 32
TEXTS_AT_ONCE = 32


class SafetyClassifier:
    def __init__(self, name: str) -> None:
        self.tokenizer = hub.load_tokenizer(name)
        self.model = hub.load_weights(AutoModelForSequenceClassification, name, None, torch.float32)
        self.model.to(hub.best_device())
        self.tokenizing = threading.Lock()
        labels = self.model.config.id2label
        self.unsafe = [index for index, label in labels.items() if UNSAFE_LABEL.match(label)]
        if not self.unsafe:
            raise InputError(
                f"{name} has no label that means unsafe (it has {', '.join(labels.values())}). "
                "Set safety_model to a toxicity classifier such as unitary/toxic-bert."
            )

    def risk(self, text: str) -> float:
        return self.risks([text])[0]

    @torch.inference_mode()
    def risks(self, texts: Sequence[str]) -> list[float]:
        """The highest probability of an unsafe label, in any part of each text."""
        risks = [0.0] * len(texts)
        for first in range(0, len(texts), TEXTS_AT_ONCE):
            with self.tokenizing:
                windows = self.tokenizer(
                    list(texts[first : first + TEXTS_AT_ONCE]),
                    padding=True,
                    truncation=True,
                    max_length=WINDOW,
                    stride=OVERLAP,
                    return_overflowing_tokens=True,
                    return_tensors="pt",
                )
            owners = (windows.pop("overflow_to_sample_mapping") + first).tolist()
            logits = self.model(**windows.to(self.model.device)).logits
            independent = (
                self.model.config.problem_type == "multi_label_classification" or logits.shape[1] == 1
            )
            probabilities = logits.sigmoid() if independent else logits.softmax(-1)
            for owner, risk in zip(owners, probabilities[:, self.unsafe].amax(-1).tolist(), strict=True):
                risks[owner] = max(risks[owner], risk)
        return risks


@cache
def load_classifier(name: str) -> SafetyClassifier:
    return SafetyClassifier(name)
