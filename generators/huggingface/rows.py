"""Responses under way in a causal or an encoder-decoder model, with its attention cache."""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence
from transformers.modeling_outputs import BaseModelOutput

from generators.decoding.model import Tokens
from generators.huggingface.cache import in_place
from generators.huggingface.prefixes import can_share_prefixes, read_prompts
from generators.huggingface.tensors import can_pad_on_the_left, last_logits_only, padded


class CausalRows:
    def __init__(self, model: Any, prompts: Sequence[Tokens]) -> None:
        self.model = model
        self.prompts = prompts
        self.unread, self.mask = padded(prompts, model, "left")
        self.cache: Any = None
        self.is_padded = can_pad_on_the_left(model)
        self.arguments = last_logits_only(model, 1)

    def step(self, tokens: Tensor | None) -> Tensor:
        if tokens is not None:
            self.unread = torch.cat([self.unread, tokens[:, None]], 1)
            self.mask = torch.cat([self.mask, torch.ones_like(self.mask[:, :1])], 1)
        if tokens is None and can_share_prefixes(self.model):
            logits, cache = read_prompts(self.model, self.prompts)
        else:
            logits, cache = self._read_batch()
        # A model with no cache reads everything again at each step.
        if cache is not None:
            self.cache, self.unread = in_place(cache), self.unread[:, :0]
        return logits.log_softmax(-1)

    def _read_batch(self) -> tuple[Tensor, Any]:
        arguments: dict[str, Any] = dict(self.arguments)
        if self.is_padded:
            arguments["attention_mask"] = self.mask
            positions = (self.mask.cumsum(1) - 1).clamp(min=0)
            arguments["position_ids"] = positions[:, -self.unread.shape[1] :]
        if self.cache is not None:
            arguments["cache"] = self.cache
        output = self.model(input_ids=self.unread, use_cache=True, **arguments)
        return output.logits[:, -1].float(), output.get("cache")

    def select(self, rows: Tensor) -> None:
        self.unread, self.mask = self.unread[rows], self.mask[rows]
        if self.cache is not None:
            self.cache.reorder_cache(rows)


class EncoderDecoderRows:
    def __init__(self, model: Any, prompts: Sequence[Tokens]) -> None:
        self.model = model
        tokens, self.mask = padded(prompts, model)
        encoder = model.get_encoder()
        if model.device.type == "cpu":
            # One prompt needs no padding or mask, and its attention fits the processor's cache.
            states = [encoder(input_ids=torch.tensor([prompt]))[0][0] for prompt in prompts]
            self.encoded = pad_sequence(states, batch_first=True)
        else:
            self.encoded = encoder(input_ids=tokens, attention_mask=self.mask)[0]
        self.cache: Any = None

    def step(self, tokens: Tensor | None) -> Tensor:
        special, forced = self.model.generation_config, None
        if tokens is None:
            start, forced = special.decoder_start_token_id, special.forced_bos_token_id
            tokens = torch.full_like(
                self.mask[:, 0], special.bos_token_id if start is None else start
            )
        output = self.model(
            encoder_outputs=BaseModelOutput(last_hidden_state=self.encoded),
            attention_mask=self.mask,
            decoder_input_ids=tokens[:, None],
            cache=self.cache,
            use_cache=True,
        )
        self.cache = in_place(output.cache)
        logits = output.logits[:, -1].float()
        if forced is not None:  # BART's <s>, or the language to write in
            logits = torch.full_like(logits, -torch.inf)
            logits[:, forced] = 0
        return logits.log_softmax(-1)

    def select(self, rows: Tensor) -> None:
        self.encoded, self.mask = self.encoded[rows], self.mask[rows]
        self.cache.reorder_cache(rows)
