"""Starting a word embedding from GloVe."""

import sys
from argparse import ArgumentParser
from pathlib import Path

import torch
from tokenizers import Tokenizer
from torch import Tensor

from botrunner.corpora.glove import read_glove

GLOVE_SPREAD = 0.6  # about the standard deviation of GloVe's numbers


def add_glove_argument(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--glove", type=Path, metavar="FILE", help="GloVe vectors; the embedding takes their width"
    )


def starting_vectors(
    glove: Path | None, tokenizer: Tokenizer, width: int, *, missing_at_zero: bool
) -> Tensor:
    """Return a vector per word: GloVe's where it has one, and without GloVe, `width` random numbers."""
    vocabulary = tokenizer.get_vocab()
    if glove is None:
        print("No --glove file was given, so the embedding is learnt from nothing.", file=sys.stderr)
        return GLOVE_SPREAD * torch.randn(len(vocabulary), width)
    found = read_glove(glove, vocabulary)
    shape = len(vocabulary), len(next(iter(found.values())))
    vectors = torch.zeros(shape) if missing_at_zero else GLOVE_SPREAD * torch.randn(shape)
    for word, vector in found.items():
        vectors[vocabulary[word]] = torch.from_numpy(vector)
    return vectors
