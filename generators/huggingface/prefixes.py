"""Reads what prompts share only once. A turn's prompt mostly repeats the one before it."""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor
from torch.nn.functional import cross_entropy
from transformers.cache_utils import DynamicCache, DynamicLayer

from generators.decoding.model import Tokens
from generators.huggingface.tensors import can_pad_on_the_left, last_logits_only


def can_share_prefixes(model: Any) -> bool:
    """A GPU does better on whole batches, and only a plain cache can be wound back."""
    if model.device.type != "cpu" or model.config.is_encoder_decoder:
        return False
    return can_pad_on_the_left(model) and all(
        type(layer) is DynamicLayer for layer in DynamicCache(config=model.config).layers
    )


class PrefixReader:
    """Reads one sequence at a time, from where it parts with the last. Sort them first."""

    def __init__(self, model: Any) -> None:
        self.model = model
        self.cache: Any = DynamicCache(config=model.config)
        self.tokens: Tokens = ()

    def read(self, tokens: Tokens, last: int) -> Tensor:
        """The logits after each of its last tokens. [last, vocabulary]"""
        most = min(len(self.tokens), len(tokens) - last)
        shared = next((i for i in range(most) if tokens[i] != self.tokens[i]), most)
        self.cache.crop(shared - len(self.tokens))
        self.tokens = tokens
        output = self.model(
            input_ids=torch.tensor([tokens[shared:]]),
            position_ids=torch.arange(shared, len(tokens))[None],
            cache=self.cache,
            use_cache=True,
            **last_logits_only(self.model, last),
        )
        return output.logits[0, -last:].float()


def read_prompts(model: Any, prompts: Sequence[Tokens]) -> tuple[Tensor, DynamicCache]:
    """The next token's logits and the cache, as from one batch that is padded on the left."""
    reader, width = PrefixReader(model), max(map(len, prompts))
    logits: dict[int, Tensor] = {}
    stores: list[Tensor] = []  # each layer's keys, then its values
    for row in sorted(range(len(prompts)), key=prompts.__getitem__):
        logits[row] = reader.read(prompts[row], 1)
        states = [part[0] for layer in reader.cache.layers for part in (layer.keys, layer.values)]
        stores = stores or [s.new_zeros(len(prompts), len(s), width, s.shape[2]) for s in states]
        for store, state in zip(stores, states, strict=True):
            store[row, :, -len(prompts[row]) :] = state
    for layer, keys, values in zip(reader.cache.layers, stores[::2], stores[1::2], strict=True):
        layer.keys, layer.values = keys, values
    return torch.cat([logits[row] for row in range(len(prompts))]), reader.cache


@torch.inference_mode()
def shared_losses(model: Any, pairs: Sequence[tuple[Tokens, Tokens]]) -> list[float]:
    """What `likelihood.losses` gives."""
    reader, found = PrefixReader(model), {}
    for source, target in sorted(set(pairs)):
        logits = reader.read(source + target[:-1], len(target))
        found[source, target] = cross_entropy(logits, torch.tensor(target), reduction="sum").item()
    return [found[pair] for pair in pairs]
