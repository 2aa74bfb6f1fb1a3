"""A checkpoint as the decoding loop sees it. A source is a prompt's tokens."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import psutil

from evalsite.corpus import reasoning
from evalsite.inference.adapters import virtual_tokens
from evalsite.inference.attention import allow_custom_attention
from evalsite.inference.batching import CPU_TOKENS, Batcher
from generators.decoding.model import DecodingState, Tokens
from generators.huggingface.constraints import ConstrainedRows
from generators.huggingface.packed_encoder import PackedEncoderRows, can_pack_encoder
from generators.huggingface.prefix_tree import (
    TreeRows,
    agrees_with_plain_attention,
    can_share_prefixes,
)
from generators.huggingface.prompting import Prompter
from generators.huggingface.rows import CausalRows, EncoderDecoderRows, UncachedRows
from generators.huggingface.tensors import Pair, can_pad_on_the_left, rotary_switch
from generators.settings import Decoding

# Each step reads all the weights once, so a packed batch is as large as its cache may be.
CACHE_SHARE_OF_MEMORY = 1 / 8
MOST_PACKED_TOKENS = 2**16


class Decodable:
    def __init__(self, model: Any, prompter: Prompter, decoding: Decoding) -> None:
        self.model = model
        self.device = model.device
        self.prompter = prompter
        self.decoding = decoding
        self.tokenizer = tokenizer = prompter.tokenizer
        self.stop_tokens = set(prompter.end_tokens)
        # Other special tokens stay in the text: <unk> is a fault, and [hotel_name] is a word.
        markers = (tokenizer.bos_token_id, tokenizer.pad_token_id, tokenizer.cls_token_id)
        self.hidden = {*self.stop_tokens, *markers}
        # Past the end of its line, a plain causal model goes on to write the user's next turn.
        self.one_line = prompter.causal and not prompter.chat
        if self.one_line:
            known = range(min(len(tokenizer), prompter.embedded))
            pieces = tokenizer.batch_decode([[token] for token in known])
            self.stop_tokens |= {token for token, piece in enumerate(pieces) if "\n" in piece}

        self.packed_rows: type[TreeRows | PackedEncoderRows] | None = None
        self.is_uncached = virtual_tokens(model) > 0
        if not self.is_uncached and (can_share_prefixes(model) or can_pack_encoder(model)):
            self.packed_rows = TreeRows if prompter.causal else PackedEncoderRows
            allow_custom_attention(model)
            if prompter.causal and not agrees_with_plain_attention(model):
                self.packed_rows = None
        self._targets: dict[Tokens, list[Tokens]] = {}
        self._losses: dict[Pair, float] = {}

    def batcher(self) -> Batcher:
        if self.packed_rows:
            room = int(CACHE_SHARE_OF_MEMORY * psutil.virtual_memory().total)
            fitting = room // self._cache_bytes_per_token()
            tokens = min(max(fitting, CPU_TOKENS // 2), MOST_PACKED_TOKENS)
            return Batcher(self.device, tokens, "packed")
        pads = not self.prompter.causal or can_pad_on_the_left(self.model)
        pads = pads and not self.is_uncached
        switch = rotary_switch(self.model.config)
        return Batcher(self.device, None, "padded" if pads else "none", alone_above=switch)

    @contextmanager
    def also_scoring(self, pairs: Sequence[Pair]) -> Iterator[dict[Pair, float]]:
        """Gives the losses of those pairs that decoding could score as it read their prompts."""
        self._losses = {}
        for prompt, target in dict.fromkeys(pairs):
            self._targets.setdefault(prompt, []).append(target)
        try:
            yield self._losses
        finally:
            self._targets = {}

    def size(self, source: Tokens) -> int:
        return len(source)

    def start(self, sources: Sequence[Tokens]) -> DecodingState:
        rows: DecodingState
        if self.packed_rows:
            targets = {s: self._targets.pop(s) for s in set(sources) if s in self._targets}
            rows = self.packed_rows(self.model, sources, targets, self._losses)
        elif self.is_uncached:
            rows = UncachedRows(self.model, sources)
        else:
            rows = (CausalRows if self.prompter.causal else EncoderDecoderRows)(self.model, sources)
        start = (self.model.generation_config.decoder_start_token_id or 0,)
        before = sources if self.prompter.causal else [start] * len(sources)
        return ConstrainedRows(rows, before, self.decoding, self.stop_tokens, self.has_stopped)

    def text(self, source: Tokens, tokens: Tokens) -> str:
        return self.decoding.before_stop(self._answer(tokens)).strip()

    def has_stopped(self, tokens: Tokens) -> bool:
        """Whether its answer holds a stop string. One within the reasoning does not count."""
        if not self.decoding.stop:
            return False
        answer = self._answer(tokens)
        return self.decoding.before_stop(answer) != answer

    def is_reasoning(self, tokens: Tokens) -> bool:
        """Whether it is still reasoning after these tokens."""
        text = self._decoded(tokens)
        return reasoning.has_reasoning(text) and not reasoning.answer_in(text)

    def spellings(self, source: Tokens, value: str) -> Sequence[Tokens]:
        return [self.prompter.continuation("at", f" {value}")]

    def _answer(self, tokens: Tokens) -> str:
        """It keeps its trailing white space, in which a stop string may lie."""
        text = self._decoded(tokens)
        text = text.partition("\n")[0] if self.one_line else text
        answer = reasoning.answer_in(text)
        return answer and answer + text[len(text.rstrip()) :]

    def _decoded(self, tokens: Tokens) -> str:
        """With the opening tag of its reasoning, if that was the end of the prompt."""
        text = self.tokenizer.decode([token for token in tokens if token not in self.hidden])
        return reasoning.OPENING + text if self.prompter.opens_reasoning else text

    def _cache_bytes_per_token(self) -> int:
        config = self.model.config.get_text_config()
        if not self.prompter.causal:  # Only the encoder's states are kept, and the decoder's few.
            return 8 * config.hidden_size * self.model.dtype.itemsize
        heads = config.num_attention_heads
        key_heads = getattr(config, "num_key_value_heads", None) or heads
        width = config.hidden_size * key_heads // heads
        return 2 * config.num_hidden_layers * width * self.model.dtype.itemsize
