"""A reflection generator, after alineberry/youper_challenge: frozen RoBERTa and an attentive LSTM.

It is a research model, which imitates how counsellors begin their answers. It gives no counselling.
Departure, in every preset: the encoder's outputs are standardised.
"""

from argparse import ArgumentParser, Namespace
from collections.abc import Sequence
from pathlib import Path
from typing import Any, Self

import torch
from pydantic import Field, PositiveInt
from tokenizers import Tokenizer
from torch import Tensor, nn

from botrunner.decoding.model import Tokens
from botrunner.families.dialogue import Course, DialogueFamily, Preset
from botrunner.families.model import TrainedModel
from botrunner.families.network import Config, Context, Network, Tensors, continue_lstm
from botrunner.families.perplexity import spread
from botrunner.families.roberta import FrozenEncoder
from botrunner.families.vocabulary import subword_tokenizer
from botrunner.training.engine import start_accelerator
from botrunner.training.recipe import Recipe, adam, warm_up_and_decay
from botrunner.training.run import Run

ROBERTA = "FacebookAI/roberta-base"
ENCODER_FOLDER = "encoder"
CALIBRATION_QUESTIONS = 500
FEATURE_SPREAD = 0.07  # any larger, and the 768 features drown out the LSTM's own output


class ReflectionConfig(Config):
    encoder: str  # where it came from; the checkpoint has its own copy
    encoder_width: PositiveInt
    width: PositiveInt
    hidden: PositiveInt
    dropout: float = Field(ge=0, lt=1)


class Standardise(nn.Module):
    """A fixed shift and scale for each of the encoder's features.

    Only affine maps follow, so the model can express just what it could without. It learns much sooner,
    because RoBERTa's outputs are nearly parallel and would saturate the LSTM's first state.
    """

    mean: Tensor
    scale: Tensor

    def __init__(self, width: int) -> None:
        super().__init__()
        self.register_buffer("mean", torch.zeros(width))
        self.register_buffer("scale", torch.ones(width))

    def measure(self, samples: Tensor) -> None:
        deviation, mean = torch.std_mean(samples.float(), 0, correction=0)
        self.mean.copy_(mean)
        self.scale.copy_(FEATURE_SPREAD / deviation.clamp(min=0.01))

    def forward(self, features: Tensor) -> Tensor:
        return (features - self.mean) * self.scale


class ReflectionDecoder(Network):
    def __init__(self, config: ReflectionConfig) -> None:
        super().__init__()
        outer, width = config.encoder_width, config.width
        self.drop = nn.Dropout(config.dropout)
        self.standard_token, self.standard_pool = Standardise(outer), Standardise(outer)
        self.first_hidden = nn.Linear(outer, width)
        self.first_cell = nn.Linear(outer, width)
        self.embedding = nn.Embedding(config.vocabulary, outer)
        self.lstm = nn.LSTM(outer, width, batch_first=True)
        # s·(We) is (Wᵀs)·e. Replies are shorter than questions, so projecting s is the cheaper way round.
        self.query = nn.Linear(width, outer, bias=False)
        self.output = nn.Sequential(
            self.drop,
            nn.Linear(width + outer, config.hidden),
            nn.ReLU(),
            self.drop,
            nn.Linear(config.hidden, config.vocabulary),
        )

    def calibrate(self, questions: Sequence[Tensor]) -> None:
        """Measure the features of some encoded questions, each (length, encoder width)."""
        self.standard_token.measure(torch.cat(list(questions)))
        self.standard_pool.measure(torch.stack([question.amax(0) for question in questions]))

    def read(self, context: Context) -> tuple[Tensors, Tensors]:
        encoded, mask = context  # (rows, length, encoder width)
        pooled = self.drop(self.standard_pool(encoded.masked_fill(~mask[:, :, None], -torch.inf).amax(1)))
        state = {"hidden": self.first_hidden(pooled), "cell": self.first_cell(pooled)}
        return {"encoded": self.standard_token(encoded).to(state["cell"].dtype), "mask": mask}, state

    def write(self, memory: Tensors, state: Tensors, tokens: Tensor) -> tuple[Tensor, Tensors]:
        outputs, state = continue_lstm(self.lstm, self.drop(self.embedding(tokens)), state)
        scores = self.query(outputs) @ memory["encoded"].transpose(1, 2)  # (rows, steps, length)
        weights = scores.masked_fill(~memory["mask"][:, None], -torch.inf).softmax(-1)
        return torch.cat([outputs, weights @ memory["encoded"]], -1), state

    def predict(self, features: Tensor) -> Tensor:
        return self.output(features)


class ReflectionModel(TrainedModel):
    family = "reflection"
    config_class = ReflectionConfig
    network_class = ReflectionDecoder

    def __init__(self, config: Any, tokenizer: Tokenizer, network: Any, encoder: FrozenEncoder) -> None:
        super().__init__(config, tokenizer, network)
        self.encoder, self.encoder_saved = encoder, False

    def to(self, device: torch.device) -> Self:
        self.encoder.network.to(device)
        return super().to(device)

    def encode_context(self, turns: Sequence[str]) -> Tokens:
        return self.encoder.encode(turns[-1], self.config.context_tokens)

    def present(self, contexts: Sequence[Tokens]) -> Context:
        return self.encoder(contexts)

    def save(self, folder: Path) -> None:
        super().save(folder)
        # The encoder is large and never changes, so it is written only the first time.
        if not self.encoder_saved:
            self.encoder.save(folder / ENCODER_FOLDER)
            self.encoder_saved = True

    @classmethod
    def load(cls, folder: Path) -> Self:
        # An absolute path cannot be mistaken for a hub name.
        return cls(*cls.read_parts(folder), FrozenEncoder.pretrained(str(folder.resolve() / ENCODER_FOLDER)))


PAPER = ReflectionConfig(
    vocabulary=50265,
    context_turns=1,
    context_tokens=512,
    reply_tokens=500,
    encoder=ROBERTA,
    encoder_width=768,
    width=512,
    hidden=1000,
    dropout=0.0,
)
SMALL = PAPER.resized(vocabulary=2048, reply_tokens=80, width=256, hidden=256, dropout=0.4)
TINY = SMALL.resized(
    vocabulary=512, context_tokens=64, encoder="untrained", encoder_width=24, width=32, hidden=32, dropout=0.0
)


class Reflection(DialogueFamily):
    model_class = ReflectionModel
    building_options = ("encoder",)
    presets = {
        "paper": Preset(PAPER, Recipe(100, 8, 3e-4, accumulation=4, clip=None)),
        "small": Preset(SMALL, Recipe(14, 16, 3e-3, adam(0.1), warm_up_and_decay(0.02, 0.2))),
        "tiny": Preset(TINY, Recipe(6, 16, 1e-2)),
    }

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument(
            "--encoder",
            metavar="NAME",
            help=f"a RoBERTa's hub name or folder (default: {ROBERTA}; with --preset tiny, a random one)",
        )

    def build(self, texts: Sequence[str], preset: str, options: Namespace) -> ReflectionModel:
        config = self.presets[preset].config
        name = options.encoder or config.encoder
        if name == TINY.encoder:
            encoder = FrozenEncoder.untrained(texts, config.encoder_width, config.context_tokens)
        else:
            encoder = FrozenEncoder.pretrained(name)
        # Scoring RoBERTa's 50,265 entries would take nearly all of a small model's time.
        tokenizer = encoder.tokenizer if preset == "paper" else subword_tokenizer(texts, config.vocabulary)
        vectors = encoder.embed_vocabulary(tokenizer)
        config = config.resized(encoder=name, vocabulary=len(vectors), encoder_width=vectors.shape[1])
        decoder = ReflectionDecoder(config)
        decoder.embedding.load_state_dict({"weight": vectors})
        return ReflectionModel(config, tokenizer, decoder, encoder)

    def prepare(self, run: Run, options: Namespace) -> Course:
        course = super().prepare(run, options)
        with start_accelerator(run.mixed_precision).autocast():
            course.model.encoder.remember(example.context for example in course.training)
        if not run.source:
            questions = spread(list(course.model.encoder.remembered.values()), CALIBRATION_QUESTIONS)
            course.model.network.calibrate(questions)
        # Held-out questions are encoded as they will be when the model is served.
        course.model.encoder.remember(example.context for example in course.held_out)
        return course


FAMILY = Reflection()
