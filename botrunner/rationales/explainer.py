"""A trained rationale model at work."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from pydantic import ValidationError
from transformers import AutoModelForSeq2SeqLM

from botrunner.corpora.circa import Dialogue
from botrunner.rationales.files import Rationale
from botrunner.rationales.networks import as_inputs, for_inference, map_by_length, open_pretrained
from botrunner.rationales.study import Study
from botrunner.training import checkpoint

STUDY = "study.json"
LONGEST_INPUT = 512
LONGEST_OUTPUT = 64


def read_study(folder: Path) -> Study:
    checkpoint.read_manifest(folder, "rationale")
    try:
        return Study.model_validate(checkpoint.read_json(folder / STUDY))
    except ValidationError as error:
        raise checkpoint.damaged(folder / STUDY, "it should give the setting and seed") from error


class Explainer:
    def __init__(self, folder: Path) -> None:
        self.study = read_study(folder)
        network, self.tokenizer = open_pretrained(AutoModelForSeq2SeqLM, folder)
        self.model = for_inference(network)

    def explain(self, dialogues: Sequence[Dialogue], max_tokens: int = LONGEST_OUTPUT) -> list[Rationale]:
        """Return a rationale for every dialogue, by greedy decoding, whether or not it can be parsed."""

        def write(prompts: list[Any]) -> list[str]:
            out = self.model.generate(**as_inputs(prompts, self.tokenizer), max_new_tokens=max_tokens)
            return self.tokenizer.batch_decode(out, skip_special_tokens=True)

        texts = [self.study.test_prompt(dialogue) for dialogue in dialogues]
        prompts = self.tokenizer(texts, truncation=True, max_length=LONGEST_INPUT).input_ids
        return list(map(Rationale.from_output, dialogues, map_by_length(write, prompts, "Explaining")))
