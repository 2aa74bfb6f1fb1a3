"""Responses under way in a causal or an encoder-decoder model, with its attention cache.

Each class here is a `decoding.model.DecodingState`, except that its `step` gives logits.
"""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor
from transformers.modeling_outputs import BaseModelOutput

from generators.decoding.model import Tokens
from generators.huggingface.cache import in_place
from generators.huggingface.tensors import (
    can_pad_on_the_left,
    last_logits_only,
    padded,
    rotary_switch,
)

# RecurrentGemma keeps these on its layers, where the cache can't reorder them.
_LAYER_STATES = ("recurrent_states", "conv1d_state")


class CausalRows:
    def __init__(self, model: Any, prompts: Sequence[Tokens]) -> None:
        self.model = model
        self.tokens, self.mask = padded(prompts, model, "left")
        self.cache: Any = None
        self.is_padded = can_pad_on_the_left(model)
        self.arguments = last_logits_only(model, 1)
        self.switch = rotary_switch(model.config)

    def step(self, tokens: Tensor | None) -> Tensor:
        if tokens is not None:
            self.tokens = torch.cat([self.tokens, tokens[:, None]], 1)
            self.mask = torch.cat([self.mask, torch.ones_like(self.mask[:, :1])], 1)
        if self.tokens.shape[1] - 1 == self.switch:
            self.cache = None  # Its keys have the encoding of positions that ends here.
        # A model with no cache reads everything again at each step.
        unread = self.tokens if self.cache is None else self.tokens[:, -1:]
        arguments: dict[str, Any] = dict(self.arguments)
        if self.is_padded:
            arguments["attention_mask"] = self.mask
            arguments["position_ids"] = (self.mask.cumsum(1) - 1).clamp(min=0)[
                :, -unread.shape[1] :
            ]
        if self.cache is not None:
            arguments["cache"] = self.cache
        output = self.model(input_ids=unread, use_cache=True, **arguments)
        self.cache = in_place(output.get("cache"))
        return output.logits[:, -1].float()

    def select(self, rows: Tensor) -> None:
        self.tokens, self.mask = self.tokens[rows], self.mask[rows]
        if self.cache is None:
            return
        self.cache.reorder_cache(rows)
        if self.model.config.model_type == "recurrent_gemma":
            for module in self.model.modules():
                for name in _LAYER_STATES:
                    if (state := getattr(module, name, None)) is not None:
                        setattr(module, name, state[rows.to(state.device)])


class UncachedRows:
    """Reads everything again at each step, since peft adds its virtual tokens to every call.

    All prompts have one length.
    """

    def __init__(self, model: Any, prompts: Sequence[Tokens]) -> None:
        self.model = model
        self.prompts, _ = padded(prompts, model)
        self.written = self.prompts[:, :0]

    def step(self, tokens: Tensor | None) -> Tensor:
        is_first = tokens is None
        if self.model.config.is_encoder_decoder and tokens is None:
            tokens = _start_tokens(self.model, len(self.prompts))
        if tokens is not None:
            self.written = torch.cat([self.written, tokens[:, None]], 1)
        if self.model.config.is_encoder_decoder:
            inputs = {"input_ids": self.prompts, "decoder_input_ids": self.written}
        else:
            inputs = {"input_ids": torch.cat([self.prompts, self.written], 1)}
        output = self.model(**inputs, attention_mask=torch.ones_like(inputs["input_ids"]))
        logits = output.logits[:, -1].float()
        return _with_forced_start(self.model, logits) if is_first else logits

    def select(self, rows: Tensor) -> None:
        self.prompts, self.written = self.prompts[rows], self.written[rows]


class EncoderDecoderRows:
    def __init__(self, model: Any, prompts: Sequence[Tokens]) -> None:
        self.model = model
        self.count = len(prompts)
        self.cache: Any = None
        self.encode(prompts)

    def encode(self, prompts: Sequence[Tokens]) -> None:
        tokens, self.mask = padded(prompts, self.model)
        self.encoded = self.model.get_encoder()(input_ids=tokens, attention_mask=self.mask)[0]

    def decode(self, tokens: Tensor) -> Any:
        return self.model(
            encoder_outputs=BaseModelOutput(last_hidden_state=self.encoded),
            attention_mask=self.mask,
            decoder_input_ids=tokens[:, None],
            cache=self.cache,
            use_cache=True,
        )

    def step(self, tokens: Tensor | None) -> Tensor:
        output = self.decode(_start_tokens(self.model, self.count) if tokens is None else tokens)
        self.cache = in_place(output.cache)
        logits = output.logits[:, -1].float()
        return _with_forced_start(self.model, logits) if tokens is None else logits

    def select(self, rows: Tensor) -> None:
        self.encoded, self.mask = self.encoded[rows], self.mask[rows]
        self.cache.reorder_cache(rows)


def _start_tokens(model: Any, rows: int) -> Tensor:
    special = model.generation_config
    start = special.decoder_start_token_id
    return torch.full(
        (rows,), special.bos_token_id if start is None else start, device=model.device
    )


def _with_forced_start(model: Any, logits: Tensor) -> Tensor:
    """BART must begin with <s>, and mBART with the language to write in."""
    forced = model.generation_config.forced_bos_token_id
    if forced is not None and model.config.is_encoder_decoder:
        logits = torch.full_like(logits, -torch.inf)
        logits[:, forced] = 0
    return logits
