"""A trained rationale model at work."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from transformers import AutoModelForSeq2SeqLM

from botrunner.corpora.circa import Dialogue
from botrunner.decoding.pretrained import wrap_model
from botrunner.decoding.search import search
from botrunner.decoding.settings import Decoding
from botrunner.rationales.files import Rationale
from botrunner.rationales.networks import map_by_length, open_for_inference, tokenise
from botrunner.rationales.study import read_study

LONGEST_OUTPUT = 64


class Explainer:
    def __init__(self, folder: Path) -> None:
        self.study = read_study(folder)
        network, self.tokenizer = open_for_inference(AutoModelForSeq2SeqLM, folder)
        self.model = wrap_model(network, self.tokenizer)

    def explain(self, dialogues: Sequence[Dialogue], max_tokens: int = LONGEST_OUTPUT) -> list[Rationale]:
        """Return a rationale for every dialogue, by greedy decoding, whether or not it can be parsed."""

        def write(prompts: list[Any]) -> list[str]:
            found = search(self.model, prompts, Decoding(max_tokens=max_tokens))
            return [self.model.decode_reply(best.tokens).strip() for (best,) in found]

        outputs = map_by_length(write, self.encode(dialogues), "Explaining")
        return list(map(Rationale.from_output, dialogues, outputs))

    def encode(self, dialogues: Sequence[Dialogue]) -> list[list[int]]:
        return tokenise(self.tokenizer, [self.study.test_prompt(dialogue) for dialogue in dialogues])
