"""Sources as padded tensors. B: examples, S: tokens of a source, U: its segments."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from generators.neural.reader import NOTHING, ModelInput, Segment

# Another pass of the encoder costs about as much as this many padded pieces.
PASS_COST = 160


class SegmentGroup(NamedTuple):
    """Segments of like length, which the encoder reads in one pass."""

    pieces: Tensor  # [segments, pieces]
    roles: Tensor  # [segments, pieces]
    lengths: Tensor  # [segments]


class Batch(NamedTuple):
    groups: list[SegmentGroup]  # each distinct segment once
    segments: Tensor  # [B, U] rows of the groups, laid end to end; NOTHING pads
    tokens: Tensor  # [B, S] pieces of the groups, flattened and laid end to end; NOTHING pads
    units: Tensor  # [B, S]
    mentions: Tensor  # [B, S]
    roles: Tensor  # [B, S]


def collate(sources: Sequence[ModelInput], device: torch.device) -> Batch:
    distinct = {id(segment): segment for source in sources for segment in source.segments}
    groups: list[SegmentGroup] = []
    rows: dict[int, int] = {}
    heads: dict[int, np.ndarray] = {}
    offset = 0
    for members in _by_length(list(distinct.values())):
        for segment in members:
            rows[id(segment)] = len(rows)
            heads[id(segment)] = segment.heads + offset
            offset += len(members[0].pieces)
        groups.append(
            SegmentGroup(
                pad([segment.pieces for segment in members], 0, device),
                pad([segment.roles for segment in members], 0, device),
                torch.tensor([len(segment.pieces) for segment in members], device=device),
            )
        )
    tokens = [np.concatenate([heads[id(s)] for s in source.segments]) for source in sources]
    batch_tokens = pad(tokens, NOTHING, device)
    return Batch(
        groups,
        pad([np.array([rows[id(s)] for s in x.segments]) for x in sources], NOTHING, device),
        batch_tokens,
        pad([source.units for source in sources], NOTHING, device),
        pad([source.mentions for source in sources], NOTHING, device),
        torch.cat([group.roles.flatten() for group in groups])[batch_tokens.clamp(min=0)],
    )


def pad(rows: Sequence[np.ndarray], filler: int, device: torch.device) -> Tensor:
    padded = np.full((len(rows), max(map(len, rows))), filler, np.int64)
    for i, row in enumerate(rows):
        padded[i, : len(row)] = row
    return torch.from_numpy(padded).to(device)


def _by_length(segments: list[Segment]) -> list[list[Segment]]:
    """Longest first; a new group starts where it saves more padding than a pass costs."""
    segments.sort(key=lambda segment: -len(segment.pieces))
    groups = [[segments[0]]]
    for i, segment in enumerate(segments[1:], 1):
        longest, length = len(groups[-1][0].pieces), len(segment.pieces)
        if length < 0.8 * longest and (longest - length) * (len(segments) - i) > PASS_COST:
            groups.append([])
        groups[-1].append(segment)
    return groups
