"""What a model implements to be decoded."""

from collections.abc import Collection, Hashable, Sequence
from typing import Protocol, TypeVar

import torch
from torch import Tensor

Tokens = tuple[int, ...]

# One example's input, in whatever form the model likes. Equal sources are decoded once.
Source_contra = TypeVar("Source_contra", bound=Hashable, contravariant=True)


class DecodingState(Protocol):
    """Responses under way. It starts with one row for each source."""

    def step(self, tokens: Tensor | None) -> Tensor:
        """Take each row's last token [rows], or None at the start; give [rows, vocabulary] log p.

        A copy model's extended vocabulary differs by row: pad it on the right with -inf.
        """

    def select(self, rows: Tensor) -> None:
        """Keep these rows, in this order. A row may be named twice or not at all."""


class Model(Protocol[Source_contra]):
    @property
    def device(self) -> torch.device: ...

    @property
    def stop_tokens(self) -> Collection[int]: ...

    def size(self, source: Source_contra) -> int:
        """The source's length in tokens. Sources of like size share a batch."""

    def start(self, sources: Sequence[Source_contra]) -> DecodingState: ...

    def text(self, source: Source_contra, tokens: Tokens) -> str:
        """The response. `tokens` ends with a stop token if the model ended it."""

    def spellings(self, source: Source_contra, value: str) -> Sequence[Tokens]:
        """The ways in which the model could write a slot value in the middle of a response."""
