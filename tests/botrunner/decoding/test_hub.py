import json

import pytest
import torch
from transformers import AutoModelForCausalLM, BertConfig, BertForSequenceClassification

from botrunner.decoding import hub
from botrunner.decoding.safety import SafetyClassifier
from botrunner.errors import InputError
from tests.botrunner.tiny_models import VOCABULARY, tiny_model, tiny_tokenizer

PICKLE = "adapter_model.bin"


@pytest.mark.parametrize("named_by", ["config.json", "model.safetensors.index.json"])
def test_a_pickle_is_refused_whichever_file_points_to_it(named_by, tmp_path):
    model, load = tiny_model(), torch.load
    model.config.save_pretrained(tmp_path)
    torch.save(model.state_dict(), tmp_path / PICKLE)
    pointers = {
        "config.json": model.config.to_dict() | {"transformers_weights": PICKLE},
        "model.safetensors.index.json": {
            "metadata": {},
            "weight_map": dict.fromkeys(model.state_dict(), PICKLE),
        },
    }
    (tmp_path / named_by).write_text(json.dumps(pointers[named_by]))
    with pytest.raises(InputError, match=f"{PICKLE} is a pickle"):
        hub.load_weights(AutoModelForCausalLM, str(tmp_path), None, torch.float32)
    assert torch.load is load


def test_a_classifiers_harmful_labels_count_and_its_harmless_ones_do_not(tmp_path):
    harmful = ["toxicity", "identity_attack", "sexual_explicit", "harassment", "violence"]
    harmless = ["non-toxic", "neutral", "other_sexual_orientation"]
    sizes = {"hidden_size": 4, "intermediate_size": 4, "num_attention_heads": 1, "num_hidden_layers": 1}
    config = BertConfig(vocab_size=VOCABULARY, id2label=dict(enumerate(harmful + harmless)), **sizes)
    BertForSequenceClassification(config).save_pretrained(tmp_path)
    tiny_tokenizer().save_pretrained(tmp_path)
    assert SafetyClassifier(str(tmp_path)).unsafe == list(range(len(harmful)))
