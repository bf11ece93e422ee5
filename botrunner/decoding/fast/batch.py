"""A batch whose rows share their prompt's keys and values, and keep only their own tokens' apart.

Each prompt has a lane in one cache and each row a slot in another. Both stay dense: a survivor moves
into the place of one that has finished, and nothing else is copied.
"""

import math
from collections import Counter
from collections.abc import Sequence

import torch
from torch import Tensor

from botrunner.decoding.fast.prompts import PromptReader
from botrunner.decoding.model import Batch, Tokens

# oneDNN compiles a kernel for each shape that it meets, so lengths go up in steps.
STRIDE = 16


class Seating:
    """Lays slots out by lane, so that a prompt meets all of its rows in one matrix product."""

    def __init__(self, lane_of_slot: list[int], key_heads: int, device: torch.device) -> None:
        taken: Counter[int] = Counter()
        places = []
        for lane in lane_of_slot:
            places.append((lane, taken[lane]))
            taken[lane] += 1
        width = max(taken.values())
        seats = [
            (lane * key_heads + head) * width + seat for lane, seat in places for head in range(key_heads)
        ]
        self.products = len(taken) * key_heads
        self.needless = seats == list(range(self.products))
        self.seats = torch.tensor(seats, device=device)
        self.sitters = self.seats.new_zeros(self.products * width)
        self.sitters[self.seats] = torch.arange(len(seats), device=device)

    def by_lane(self, x: Tensor) -> Tensor:
        """(slots * key heads, queries, n) -> (lanes * key heads, seats * queries, n)"""
        return x if self.needless else x.index_select(0, self.sitters).view(self.products, -1, x.shape[-1])

    def by_slot(self, x: Tensor) -> Tensor:
        return x if self.needless else x.view(len(self.sitters), -1, x.shape[-1]).index_select(0, self.seats)


class SharedPromptBatch(Batch):
    def __init__(self, reader: PromptReader, prompts: Sequence[Tokens]) -> None:
        self.network = network = reader.network
        caches, states = reader.read(prompts)
        self.logits = network.head(states)
        self.prompt_lengths = torch.tensor([len(prompt) for prompt in prompts], device=network.device)
        self.prompt_cache = self.allocate(len(prompts), max(map(len, prompts)))
        for lane, cache in enumerate(caches):
            self.prompt_cache[:, :, lane, :, : cache.shape[-2]] = cache
        self.reply_cache = self.allocate(len(prompts), 0)
        self.written = 0
        self.slot_of_row = list(range(len(prompts)))
        self.seat_slots(list(range(len(prompts))))

    def extend(self, parents: Tensor, tokens: Tensor) -> None:
        sources = [self.slot_of_row[parent] for parent in parents.tolist()]
        self.make_room(len(sources))
        if sources != self.slot_of_row:
            self.regroup(sources)
        self.reply_mask = self.mask_from(tokens.new_tensor([self.written + 1]), self.reply_cache)
        slots = tokens.new_tensor(self.slot_of_row)
        positions = self.prompt_lengths[self.lane_of_slot] + self.written
        states = self.network.read(tokens[slots.argsort()], positions, self.attend)
        self.logits = self.network.head(states[slots])
        self.written += 1

    def attend(self, layer: int, queries: Tensor, keys: Tensor, values: Tensor) -> Tensor:
        slots, key_heads, size = keys.shape
        own = self.reply_cache[layer, :, :slots]
        own[:, :, :, self.written] = torch.stack([keys, values])
        own_keys, own_values = own.flatten(1, 2).unbind()
        prompt_keys, prompt_values = self.lanes[layer]
        by_lane, by_slot = self.seating.by_lane, self.seating.by_slot

        # Scores are float32, as inside the library's fused kernels. Some models' run to thousands,
        # where bfloat16 has only every eighth whole number.
        queries = queries.reshape(slots * key_heads, -1, size).float() * size**-0.5
        on_prompt = by_slot(torch.bmm(by_lane(queries), prompt_keys.float()).add_(self.prompt_mask))
        on_reply = torch.bmm(queries, own_keys.float().mT).add_(self.reply_mask)
        weights = torch.cat([on_prompt, on_reply], -1).softmax(-1).to(values.dtype)
        on_prompt, on_reply = weights.split_with_sizes([on_prompt.shape[-1], on_reply.shape[-1]], -1)
        answers = by_slot(torch.bmm(by_lane(on_prompt), prompt_values))
        return answers.add_(torch.bmm(on_reply, own_values)).view(slots, -1)

    def allocate(self, places: int, tokens: int) -> Tensor:
        """A cache: (layers, keys and values, lanes or slots, key heads, tokens, head size)."""
        network = self.network
        tokens = math.ceil(tokens / STRIDE) * STRIDE
        shape = (network.layers, 2, places, network.key_heads, tokens, network.head_size)
        return torch.zeros(shape, dtype=network.dtype, device=network.device)

    def make_room(self, rows: int) -> None:
        old, used = self.reply_cache, len(self.slot_of_row)
        if rows > old.shape[2] or self.written == old.shape[4]:
            self.reply_cache = self.allocate(max(rows, used), self.written + 1)
            self.reply_cache[:, :, :used, :, : self.written] = old[:, :, :used, :, : self.written]

    def regroup(self, sources: list[int]) -> None:
        """Give each new row a slot that holds its parent's tokens, and close up the lanes left empty."""
        old_lanes = [self.lane_of_slot[source] for source in sources]
        self.slot_of_row = close_up(self.reply_cache[..., : self.written, :], sources)
        kept = sorted(set(old_lanes))
        new_lane = dict(zip(kept, close_up(self.prompt_cache, kept), strict=True))
        self.prompt_lengths = self.prompt_lengths[sorted(kept, key=new_lane.__getitem__)]
        self.seat_slots([new_lane[lane] for _, lane in sorted(zip(self.slot_of_row, old_lanes, strict=True))])

    def seat_slots(self, lane_of_slot: list[int]) -> None:
        self.lane_of_slot = lane_of_slot
        self.seating = Seating(lane_of_slot, self.network.key_heads, self.network.device)
        lengths = self.prompt_lengths.repeat_interleave(self.network.key_heads)
        self.prompt_mask = self.mask_from(lengths, self.prompt_cache)
        keys, values = self.prompt_cache[:, :, : len(self.prompt_lengths)].flatten(2, 3).unbind(1)
        self.lanes = list(zip(keys.mT, values, strict=True))

    @staticmethod
    def mask_from(lengths: Tensor, cache: Tensor) -> Tensor:
        """What to add to attention scores to hide a cache's tokens from each of `lengths` onwards."""
        hidden = torch.arange(cache.shape[4], device=cache.device) >= lengths[:, None, None]
        return torch.where(hidden, -math.inf, 0.0)


def close_up(cache: Tensor, sources: list[int]) -> list[int]:
    """Put a copy of each source among the first `len(sources)` places of a cache, and say where."""
    count = len(sources)
    staying = {source: index for index, source in enumerate(sources) if source < count}
    free = (place for place in range(count) if place not in staying)
    places = [source if staying.get(source) == index else next(free) for index, source in enumerate(sources)]
    for source, place in zip(sources, places, strict=True):
        if place != source:  # a free place is no one's source, so the order of the copies does not matter
            cache[:, :, place] = cache[:, :, source]
    return places
