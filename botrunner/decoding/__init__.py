"""Turning a model's next-token scores into replies, written once for every model."""
