"""How a copying model came by each token of its response."""

from collections.abc import Sequence
from itertools import islice

import numpy as np
import torch

from evalsite.corpus.model import TracedToken
from generators.decoding.model import Tokens
from generators.neural.batch import pad
from generators.neural.decoder import IMPOSSIBLE
from generators.neural.model import Network
from generators.neural.reader import NOTHING, ModelInput, Reader
from generators.neural.vocabulary import RESERVED_TARGET


def trace(
    model: Network,
    reader: Reader,
    device: torch.device,
    written: Sequence[tuple[ModelInput, Tokens]],
) -> list[tuple[TracedToken, ...]]:
    """Feeds the model what it wrote, so that every kind of search is traced alike.

    A token counts as copied where copying gave it more probability than the vocabulary did.
    """
    sources = [source for source, _ in written]
    targets = pad([np.array(tokens) for _, tokens in written], NOTHING, device)
    prediction, units = model.predict(model.collate(sources, device), targets)
    assert prediction.gate is not None and prediction.pointer is not None
    ids = targets[targets != NOTHING]
    generated, copied = prediction.ways(ids, units)
    best = prediction.pointer.masked_fill(units != ids[:, None], IMPOSSIBLE).argmax(-1)
    gates = (-prediction.gate if prediction.sentient is None else prediction.sentient).sigmoid()
    steps = zip(
        ids.tolist(), gates.tolist(), (copied > generated).tolist(), best.tolist(), strict=True
    )
    longest = max(sum(map(len, source.tokens)) for source in sources)
    traces = []
    for source, tokens in written:
        length, traced = sum(map(len, source.tokens)), []
        for token, gate, is_copy, position in islice(steps, len(tokens)):
            # A graph's slots follow the padding of the text.
            position -= (longest - length) * (position >= longest)
            origin = reader.origin(source, position) if is_copy else ("", ())
            if token >= RESERVED_TARGET:
                traced.append(TracedToken(reader.text(source, [token]), round(gate, 3), *origin))
        traces.append(tuple(traced))
    return traces
