"""Ratings, automatic metrics and known answers from any tool's files, as `annotation.stats` takes them."""

from annotation.ratings.extras import read_gold, read_metrics
from annotation.ratings.judgements import Ratings, read_ratings
from annotation.ratings.layouts import Options

__all__ = ["Options", "Ratings", "read_gold", "read_metrics", "read_ratings"]
