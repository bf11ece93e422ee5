"""A heat map of the words that the GRU bot attends to as it writes its reply."""

from dataclasses import dataclass
from pathlib import Path

import torch
from matplotlib.figure import Figure
from torch import Tensor

from botrunner.decoding.search import search
from botrunner.decoding.settings import Decoding
from botrunner.families.model import TrainedModel
from botrunner.families.vocabulary import END, START


@dataclass(frozen=True)
class AttentionMap:
    read: list[str]
    written: list[str]
    weights: Tensor  # (written, read); each row sums to one
    reply: str


@torch.inference_mode()
def trace_attention(model: TrainedModel, message: str) -> AttentionMap:
    context, network = model.encode_context([message]), model.network
    ((reply, *_),) = search(model, [context], Decoding(max_tokens=model.config.reply_tokens))
    written = [*reply.tokens, END] if reply.ended else [*reply.tokens]
    memory, state = network.read(model.present([context]))
    rows = []
    for previous in [START, *written[:-1]]:
        rows.append(network.attend(memory, state["upper"]))
        _, state = network.write(memory, state, torch.tensor([[previous]], device=model.device))
    read_words, written_words = (model.decode_reply(side).split() for side in (context, written))
    return AttentionMap(read_words, written_words, torch.cat(rows).cpu(), model.decode_reply(reply.tokens))


def plot_attention(attention: AttentionMap, path: Path) -> None:
    rows, columns = attention.weights.shape
    figure = Figure(figsize=(2.5 + 0.4 * columns, 1.5 + 0.4 * rows), layout="constrained")
    axes = figure.subplots()
    image = axes.imshow(attention.weights.numpy(), cmap="Blues", vmin=0, vmax=1, aspect="auto")
    axes.set_xticks(range(columns), attention.read, rotation=45, ha="right", rotation_mode="anchor")
    axes.set_yticks(range(rows), attention.written)
    axes.set(xlabel="Message", ylabel="Reply")
    figure.colorbar(image, label="Attention")
    figure.savefig(path, dpi=120)
