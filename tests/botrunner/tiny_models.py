"""Real transformers architectures with a few thousand random weights, and a tokenizer for them."""

import torch
import transformers
from tokenizers import Tokenizer, decoders, models, pre_tokenizers

TEMPLATE = (
    "{% for message in messages %}<start>{{ message.role }}:{{ message.content }}<end>{% endfor %}"
    "{% if add_generation_prompt %}<start>assistant:{% endif %}"
)
SPECIAL = ["<pad>", "<eos>", "<start>", "<end>"]
VOCABULARY = len(SPECIAL) + 256 + 1

COMMON = {"vocab_size": VOCABULARY, "pad_token_id": 0, "bos_token_id": 1, "eos_token_id": 1}
LLAMA = {
    "hidden_size": 32,
    "intermediate_size": 48,
    "num_hidden_layers": 2,
    "num_attention_heads": 4,
    "num_key_value_heads": 2,
    "max_position_embeddings": 160,
}
GPT2 = {"n_embd": 32, "n_layer": 2, "n_head": 4, "n_positions": 160}
BART = {"d_model": 32, "encoder_layers": 1, "decoder_layers": 2, "encoder_ffn_dim": 32, "decoder_ffn_dim": 32}
STRETCHED = {"rope_type": "yarn", "rope_theta": 100.0, "factor": 2.0, "original_max_position_embeddings": 80}
ARCHITECTURES = {
    "llama": ("LlamaForCausalLM", LLAMA),
    "llama with biases": ("LlamaForCausalLM", LLAMA | {"attention_bias": True, "mlp_bias": True}),
    "llama with yarn": ("LlamaForCausalLM", LLAMA | {"rope_parameters": STRETCHED}),
    "mistral": ("MistralForCausalLM", LLAMA | {"sliding_window": None}),
    "qwen2": ("Qwen2ForCausalLM", LLAMA),
    "qwen3": ("Qwen3ForCausalLM", LLAMA | {"head_dim": 16}),
    "gpt2": ("GPT2LMHeadModel", GPT2),
    "mistral with a window": ("MistralForCausalLM", LLAMA | {"sliding_window": 6}),
    "gpt2 scaled by layer": ("GPT2LMHeadModel", GPT2 | {"scale_attn_by_inverse_layer_idx": True}),
    "gemma2": ("Gemma2ForCausalLM", LLAMA | {"head_dim": 8, "sliding_window": 6}),
    "bloom": ("BloomForCausalLM", {"hidden_size": 32, "n_layer": 2, "n_head": 4}),
    "mamba": ("MambaForCausalLM", {"hidden_size": 16, "num_hidden_layers": 1}),
    "t5": (
        "T5ForConditionalGeneration",
        {"d_model": 32, "d_kv": 8, "d_ff": 48, "num_layers": 2, "num_heads": 4, "decoder_start_token_id": 0},
    ),
    "bart": ("BartForConditionalGeneration", BART | {"max_position_embeddings": 160}),
}
FAST = list(ARCHITECTURES)[:7]


def tiny_tokenizer(template=TEMPLATE):
    """One token a byte, and one for a full stop with a line break."""
    pieces = [*SPECIAL, *sorted(pre_tokenizers.ByteLevel.alphabet()), ".Ċ"]
    core = Tokenizer(models.BPE({piece: index for index, piece in enumerate(pieces)}, [(".", "Ċ")]))
    core.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False, use_regex=False)
    core.decoder = decoders.ByteLevel()
    core.add_special_tokens(SPECIAL)
    return transformers.PreTrainedTokenizerFast(
        tokenizer_object=core, pad_token="<pad>", eos_token="<eos>", chat_template=template
    )


def tiny_model(architecture="llama"):
    name, sizes = ARCHITECTURES[architecture]
    kind = getattr(transformers, name)
    torch.manual_seed(0)
    model = kind(kind.config_class(**COMMON, **sizes)).eval().requires_grad_(False)
    for weights in model.parameters():  # fresh norms and biases are all alike, and would hide a mix-up
        weights += torch.randn_like(weights) * 0.2
    return model


def save_tiny_model(folder, architecture="llama", template=TEMPLATE):
    tiny_model(architecture).save_pretrained(folder)
    tiny_tokenizer(template).save_pretrained(folder)
    return str(folder)
