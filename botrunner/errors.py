"""The failure that a user can put right."""

# Where one of these is missing, the remedy is the `models` extra.
MODEL_LIBRARIES = {"accelerate", "safetensors", "sentencepiece", "tokenizers", "torch", "transformers"}


class InputError(Exception):
    """Bad input. The message names the cause and the remedy, and is shown without a traceback."""
