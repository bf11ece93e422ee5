"""Noticing when a model says who it is, which ends a blind test."""

import re
from collections.abc import Sequence

# What models call themselves or their makers, by a word of their technical name.
ALIASES = {
    "claude": ("anthropic",),
    "gemini": ("trained by google", "deepmind"),
    "gemma": ("trained by google", "deepmind"),
    "gpt": ("chatgpt", "openai"),
    "grok": ("xai",),
    "llama": ("meta ai",),
    "o": ("chatgpt", "openai"),
    "qwen": ("alibaba", "tongyi"),
    "smollm": ("hugging face", "huggingface"),
}
# Words of a technical name that are no model's own.
PLAIN_WORDS = frozenset(
    """
    awq base best big bot chat checkpoint command default dialog dialogue final fine flash gguf gptq
    instruct large latest lite local lora max medium meta mini model models nano new open our plus
    preview pro run sft small test the tiny tuned turbo
    """.split()  # noqa: SIM905
)


def names_of_model(model: str) -> tuple[str, ...]:
    """The family in a name such as `meta-llama/Llama-3.2-1B`, and what that family calls its maker."""
    words = re.findall(r"[a-z]+", model.rstrip("/").rpartition("/")[2].lower())
    known = [word for word in words if word in ALIASES]
    family = known or [word for word in words if word not in PLAIN_WORDS][:1]
    aliases = [alias for word in known for alias in ALIASES[word]]
    return tuple(dict.fromkeys(name for name in family + aliases if len(name) > 2))


def names_itself(text: str, names: Sequence[str]) -> bool:
    """Whether a reply holds one of the names as a whole word, with or without a version number."""
    return any(re.search(rf"\b{re.escape(name)}(?![^\W\d])", text, re.IGNORECASE) for name in names)
