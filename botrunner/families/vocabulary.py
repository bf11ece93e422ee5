"""Tokenizers: whole words for the recurrent bots, subwords for the rest.

The markers are only vocabulary entries, which no text is ever split into, so a rater cannot type one.
"""

import re
from collections import Counter
from collections.abc import Iterable

from tokenizers import Regex, Tokenizer, decoders, models, normalizers, pre_tokenizers, trainers

# The same order as RoBERTa's, whose vocabulary the reflection decoder can use.
MARKERS = ("<s>", "<pad>", "</s>", "<unk>")
START, PAD, END, UNKNOWN = range(4)
BYTES = tuple(f"<0x{byte:02X}>" for byte in range(256))

CONTRACTIONS = tuple(
    (re.compile(pattern), expansion)
    for pattern, expansion in (
        (r"\bwon't\b", "will not"),
        (r"\bcan(?:'t|not)\b", "can not"),
        (r"\bshan't\b", "shall not"),
        (r"\bain't\b", "is not"),
        (r"\blet's\b", "let us"),
        (r"\b(he|she|it|that|there|here|what|where|who|how)'s\b", r"\1 is"),
        (r"\Bn't\b", " not"),
        (r"\b'm\b", " am"),
        (r"\b're\b", " are"),
        (r"\b'll\b", " will"),
        (r"\b've\b", " have"),
        (r"\b'd\b", " would"),
        (r"\Bin'(?!\w)", "ing"),
    )
)


def expand_contractions(text: str) -> str:
    """Return the text in lower case, with "won't" as "will not" and so on."""
    text = text.lower().replace("’", "'")
    for pattern, expansion in CONTRACTIONS if "'" in text or "cannot" in text else ():
        text = pattern.sub(expansion, text)
    return text


def count_words(texts: Iterable[str]) -> Counter[str]:
    return Counter(word for text in texts for word in text.split())


def word_tokenizer(words: Iterable[str]) -> Tokenizer:
    """Return a tokenizer for text whose words are already set apart by spaces."""
    vocabulary = {word: token for token, word in enumerate([*MARKERS, *words])}
    tokenizer = Tokenizer(models.WordLevel(vocabulary, unk_token=MARKERS[UNKNOWN]))
    tokenizer.pre_tokenizer = pre_tokenizers.WhitespaceSplit()
    return tokenizer


def subword_tokenizer(texts: Iterable[str], size: int) -> Tokenizer:
    """Learn SentencePiece-style byte-pair encoding. Characters that it never saw are spelt in bytes."""
    learner = Tokenizer(models.BPE(unk_token=MARKERS[UNKNOWN], byte_fallback=True))
    learner.normalizer = normalizers.Sequence([normalizers.NFKC(), normalizers.Replace(Regex(r"\s+"), " ")])
    words = pre_tokenizers.Split(Regex(r"▁?[\p{L}\p{M}']+|▁?\p{N}"), "isolated")
    learner.pre_tokenizer = pre_tokenizers.Sequence([pre_tokenizers.Metaspace(), words])
    trainer = trainers.BpeTrainer(
        vocab_size=size, special_tokens=[*MARKERS, *BYTES], limit_alphabet=size // 4, show_progress=False
    )
    learner.train_from_iterator(texts, trainer)
    # A fresh tokenizer, because the learner would now match the markers in text.
    tokenizer = Tokenizer(learner.model)
    tokenizer.normalizer, tokenizer.pre_tokenizer = learner.normalizer, learner.pre_tokenizer
    tokenizer.decoder = decoders.Sequence([decoders.ByteFallback(), decoders.Metaspace()])
    return tokenizer
