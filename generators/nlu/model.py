"""A trained NLU model: its folder, and the acts that it finds."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Annotated, Literal
from unicodedata import normalize

import msgspec
import numpy as np
import torch
from msgspec import Meta, Struct
from numpy.typing import NDArray
from safetensors import SafetensorError
from safetensors.torch import load_file, save_file

from evalsite.corpus.model import Act, Example
from evalsite.errors import InputError
from evalsite.inference.devices import best_device
from generators.nlu import DESCRIPTION, WEIGHTS
from generators.nlu.inputs import BEGIN, INSIDE, OUTSIDE, Input, Inventory, Reader, words_of
from generators.nlu.network import Batch, Network
from generators.nlu.scores import Part, folded

BATCH_SIZE = 128
FOREIGN_COST = np.log(100)


class Description(Struct, frozen=True):
    inventory: Inventory
    width: Annotated[int, Meta(ge=8, le=2048)]
    version: Literal[1] = 1


class NluModel:
    def __init__(self, description: Description, dropout: float = 0.0) -> None:
        self.description = description
        self.reader = Reader(description.inventory)
        self.network = Network(description.inventory, description.width, dropout)

    @classmethod
    def load(cls, folder: Path) -> "NluModel":
        if not (folder / DESCRIPTION).is_file():
            raise InputError(
                f"{folder} is no NLU model: it has no {DESCRIPTION}. "
                "Make one with `evalsite train DATASET --model nlu`."
            )
        try:
            model = cls(msgspec.json.decode((folder / DESCRIPTION).read_bytes(), type=Description))
            model.network.load_state_dict(load_file(folder / WEIGHTS))
        except (msgspec.DecodeError, SafetensorError, RuntimeError, OSError) as error:
            raise InputError(f"The NLU model is damaged: {str(error)[:200]}") from error
        model.network.to(best_device())
        return model

    def save(self, folder: Path) -> None:
        (folder / DESCRIPTION).write_bytes(msgspec.json.encode(self.description))
        weights = self.network.state_dict().items()
        save_file({name: one.detach().cpu().clone() for name, one in weights}, folder / WEIGHTS)

    def batch(self, inputs: Sequence[Input]) -> Batch:
        return Batch.of(inputs, self.network.embedding.weight.device)

    @torch.no_grad()
    def acts_of(self, turns: Sequence[Example]) -> list[tuple[Act, ...]]:
        """For each user's turn, from its text and that of the turns before."""
        self.network.eval()
        found = []
        for first in range(0, len(turns), BATCH_SIZE):
            part = turns[first : first + BATCH_SIZE]
            inputs = [self.reader.input(turn) for turn in part]
            logits = self.network(self.batch(inputs))
            labels = logits.labels.cpu().numpy()
            boundaries, tags = (one.log_softmax(-1).cpu().numpy() for one in logits[1:])
            for n, (turn, one) in enumerate(zip(part, inputs, strict=True)):
                own = slice(one.start + 1, len(one.features))
                slots = self.description.inventory.slots_in(turn.dialogue.domain)
                values = self._values(turn.turn.text, boundaries[n, own], tags[n, own], slots)
                parts = [*self._labels(labels[n]), *values]
                parts = [part for part in parts if slots is None or part[1] in slots]
                found.append(_as_acts(parts) if turn.turn.text.strip() else ())
        return found

    def _labels(self, logits: NDArray[np.float32]) -> list[Part]:
        """Of the values of one slot, only the likeliest."""
        labels = self.description.inventory.labels
        chosen = (labels[n] for n in np.argsort(logits[: len(labels)]) if logits[n] > 0)
        return sorted({(*label[:2], bool(label[2])): label for label in chosen}.values())

    def _values(
        self,
        text: str,
        boundaries: NDArray[np.float32],
        tags: NDArray[np.float32],
        slots: set[str] | None,
    ) -> Iterator[Part]:
        known, words = self.description.inventory.tags, words_of(text)
        # A tag that is foreign to the domain gives way to any of the domain's that is likely.
        foreign = np.array([slots is not None and slot not in slots for _, slot in known])
        for start, stop in _stretches(boundaries) if known else ():
            value = normalize("NFC", text)[words[start].start : words[stop - 1].end]
            intent, slot = known[(tags[start:stop].mean(0) - FOREIGN_COST * foreign).argmax()]
            yield intent, slot, value


def _stretches(boundaries: NDArray[np.float32]) -> list[list[int]]:
    """The start and stop of each value, from each word's log-probabilities."""
    found: list[list[int]] = []
    for at, word in enumerate(boundaries):
        if word[OUTSIDE] >= np.log(0.5):
            continue
        if found and found[-1][1] == at and word[INSIDE] > word[BEGIN]:
            found[-1][1] += 1
        else:
            found.append([at, at + 1])
    return found


def _as_acts(parts: Sequence[Part]) -> tuple[Act, ...]:
    values: dict[tuple[str, str], list[str]] = {}
    for intent, slot, value in {folded(part): part for part in parts}.values():
        values.setdefault((intent, slot), []).extend([value] if value else [])
    return tuple(Act(*name, tuple(own)) for name, own in values.items())
