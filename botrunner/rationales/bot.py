"""A trained rationale model as a bot, so that a campaign's workers can make its rationales."""

from collections.abc import Sequence
from dataclasses import replace

import torch

from botrunner.decoding.bot import LocalBot
from botrunner.decoding.model import Tokens
from botrunner.decoding.pretrained import PretrainedModel
from botrunner.decoding.processor import COMPUTE
from botrunner.errors import InputError
from botrunner.protocol import BotError, Prompt, Reply
from botrunner.rationales.explainer import LONGEST_OUTPUT, Explainer
from botrunner.rationales.files import Rationale
from botrunner.rationales.prompts import read_request
from botrunner.rationales.simulator import Simulator
from botrunner.registry import TrainedSettings


class RequestReader(PretrainedModel):
    """Recasts a campaign's request in the format that the model was trained on."""

    def __init__(self, explainer: Explainer) -> None:
        super().__init__(explainer.model.weights)
        self.explainer = explainer

    def encode_prompt(self, turns: Sequence[str], max_tokens: int) -> Tokens:
        if not (dialogue := read_request(turns[-1])):
            raise BotError("A rationale model does not chat. Use `task: rationale` or `evalsite rationales`.")
        return self.explainer.encode([dialogue])[0]


class RationaleBot(LocalBot):
    """With a simulator, each reply's settings also hold its `guesses`, from which leaks are known."""

    def __init__(self, settings: TrainedSettings) -> None:
        explainer = Explainer(settings.path)
        if not explainer.study.explains:
            raise InputError(
                f"{settings.path} is the {explainer.study.baseline} baseline, which gives no explanations. "
                "Give a model trained on the whole mixture."
            )
        record = settings.for_record() | {"family": "rationale", "study": explainer.study.model_dump()}
        super().__init__(RequestReader(explainer), settings.resolve("greedy", LONGEST_OUTPUT), record)
        self.simulator = Simulator(settings.simulator) if settings.simulator else None

    def reply_to_all(self, prompts: Sequence[Prompt], timeout: float | None = None) -> list[Reply | BotError]:
        outcomes = super().reply_to_all(prompts, timeout)
        if not self.simulator:
            return outcomes
        made = {
            place: (Rationale.from_output(dialogue, outcome.text), outcome)
            for place, (prompt, outcome) in enumerate(zip(prompts, outcomes, strict=True))
            if isinstance(outcome, Reply) and (dialogue := read_request(prompt.turns[-1]))
        }
        with COMPUTE, torch.inference_mode():
            simulated = self.simulator.simulate([rationale for rationale, _ in made.values()])
        for (place, (_, reply)), rationale in zip(made.items(), simulated, strict=True):
            outcomes[place] = replace(reply, settings=reply.settings | {"guesses": rationale.guesses})
        return outcomes
