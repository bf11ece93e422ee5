"""Two parallel LSTMs on one embedding, and their adversarial training (Ludwig, 2017)."""

from botrunner.families.parallel_lstm.family import FAMILY

__all__ = ["FAMILY"]
