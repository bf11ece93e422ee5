"""Meena (Adiwardana et al., 2020): an Evolved Transformer trained on filtered reply trees."""

from argparse import ArgumentParser, BooleanOptionalAction, Namespace
from collections.abc import Sequence
from typing import Any

from botrunner.corpora.filters import MeenaFilter
from botrunner.corpora.threads import Pair, Thread, split_pairs
from botrunner.decoding.settings import Decoding
from botrunner.families.dialogue import DialogueFamily, Preset
from botrunner.families.evolved_transformer import EvolvedTransformer, MeenaConfig
from botrunner.families.model import TrainedModel
from botrunner.families.vocabulary import subword_tokenizer
from botrunner.training.recipe import Recipe, adafactor, adam, inverse_square_root, warm_up_and_decay

PAPER = MeenaConfig(
    vocabulary=8192,
    context_turns=7,
    context_tokens=128,
    reply_tokens=128,
    width=2560,
    heads=32,
    encoder_blocks=1,
    decoder_blocks=13,
    dropout=0.1,
)
SMALL = PAPER.resized(vocabulary=4096, context_tokens=64, width=128, heads=4, decoder_blocks=2, dropout=0.0)
TINY = SMALL.resized(vocabulary=512, reply_tokens=32, width=32, heads=2, decoder_blocks=1)


class MeenaModel(TrainedModel):
    family = "meena"
    config_class = MeenaConfig
    network_class = EvolvedTransformer
    decoding = "meena-base"


class Meena(DialogueFamily):
    model_class = MeenaModel
    presets = {
        "paper": Preset(PAPER, Recipe(164, 32, 0.01, adafactor, inverse_square_root(10_000), clip=None)),
        "small": Preset(SMALL, Recipe(8, 64, 3e-3, adam(0.1, (0.9, 0.98)), warm_up_and_decay(0.03, 0.3))),
        "tiny": Preset(TINY, Recipe(4, 16, 5e-3)),
    }

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("--no-filters", action="store_true", help="keep what Meena's filters would drop")
        parser.add_argument(
            "--safety-filter",
            action=BooleanOptionalAction,
            help="also drop what a classifier finds unsafe; slow on a CPU (default: with --preset paper)",
        )
        parser.add_argument(
            "--safety-model", default=Decoding.safety_model, metavar="NAME", help="default: %(default)s"
        )

    def build(self, texts: Sequence[str], preset: str, options: Namespace) -> MeenaModel:
        config = self.presets[preset].config
        tokenizer = subword_tokenizer(texts, config.vocabulary)
        return MeenaModel(config.resized(vocabulary=tokenizer.get_vocab_size()), tokenizer)

    def select(
        self, model: MeenaModel, threads: Sequence[Thread], options: Namespace
    ) -> tuple[list[Pair], list[Pair], dict[str, Any]]:
        if options.no_filters:
            return super().select(model, threads, options)
        classify = options.preset == "paper" if options.safety_filter is None else options.safety_filter
        unsafe = find_unsafe(threads, options.safety_model) if classify else set()
        sieve = MeenaFilter(lambda text: len(model.tokenise(text)), unsafe)
        training, held_out = split_pairs(sieve.apply(threads), model.config.context_turns)
        return training, held_out, {"dropped_messages": dict(sieve.dropped.most_common())}


def find_unsafe(threads: Sequence[Thread], classifier_name: str) -> set[str]:
    from botrunner.decoding.safety import load_classifier  # only this needs transformers

    texts = sorted({message.text for thread in threads for message in thread.messages}, key=len)
    risks = load_classifier(classifier_name).risks(texts)
    return {text for text, risk in zip(texts, risks, strict=True) if risk >= Decoding.safety_threshold}


FAMILY = Meena()
