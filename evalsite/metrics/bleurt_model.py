"""BLEURT's weights in transformers' BERT or RemBERT classifier, run without any padding."""

import pickle
from collections.abc import Callable, Sequence
from functools import partial
from itertools import chain, groupby
from pathlib import Path
from typing import Any

import torch
import transformers
from safetensors.torch import load_file
from torch import Tensor
from torch.nn.functional import scaled_dot_product_attention

from evalsite.inference.batching import Batcher
from evalsite.inference.devices import prepare
from evalsite.inference.outline import without_weights
from evalsite.metrics.bleurt_tokenizer import Pair

# A CPU is quickest while a batch stays in its cache; a GPU needs more to be kept busy.
BATCH_TOKENS = {"cpu": 1024, "cuda": 16384}

SHAPE = (
    "vocab_size",
    "hidden_size",
    "num_hidden_layers",
    "num_attention_heads",
    "intermediate_size",
    "hidden_act",
    "max_position_embeddings",
    "type_vocab_size",
    "layer_norm_eps",
)


def load_model(config: dict[str, Any], path: Path) -> Any:
    shape: dict[str, Any] = {key: config[key] for key in SHAPE} | {"num_labels": 1}
    with without_weights():  # no random weights are made, so none can be left in by mistake
        model: Any
        if size := config.get("embedding_size"):
            rembert = transformers.RemBertConfig(input_embedding_size=size, **shape)
            model = transformers.RemBertForSequenceClassification(rembert)
        else:
            model = transformers.BertForSequenceClassification(transformers.BertConfig(**shape))

    weights = {
        key.replace("bleurt.", f"{model.base_model_prefix}.", 1).replace(
            "embedding_projection", "embedding_hidden_mapping_in"
        ): tensor.float()
        for key, tensor in _read_weights(path).items()
        if not key.endswith("position_ids")
    }
    model.load_state_dict(weights, strict=True, assign=True)
    # The only buffers hold default positions and segments. `predict` always gives its own.
    for name, _ in list(model.base_model.embeddings.named_buffers()):
        setattr(model.base_model.embeddings, name, None)
    return prepare(model)


def _read_weights(path: Path) -> dict[str, Tensor]:
    if path.suffix == ".safetensors":
        return load_file(path)
    try:
        return torch.load(path, map_location="cpu", weights_only=True)
    except pickle.UnpicklingError as error:
        raise ValueError(f"{path.name} is damaged, or holds more than tensors") from error


def predict(model: Any, pairs: list[Pair], progress: Callable[[float], None]) -> list[float]:
    """Each pair's score. `progress` is told the share that is done."""
    batcher = Batcher(model.device, BATCH_TOKENS[model.device.type], "packed")
    return batcher.map(
        partial(_scores, model), pairs, lambda pair: len(pair.ids), progress=progress
    )


def _scores(model: Any, pairs: Sequence[Pair]) -> list[float]:
    """The pairs lie end to end in one sequence of T tokens. Only attention must tell them apart."""

    def tensor(values: list[int]) -> Tensor:
        return torch.tensor(values, device=model.device)

    lengths = [len(pair.ids) for pair in pairs]
    ids = tensor(list(chain.from_iterable(pair.ids for pair in pairs)))  # (T)
    positions = tensor(list(chain.from_iterable(map(range, lengths))))
    response_starts = tensor([pair.response_start for pair in pairs])
    segments = (positions >= response_starts.repeat_interleave(tensor(lengths))).long()
    groups = [(len(list(same)), length) for length, same in groupby(lengths)]

    body = model.base_model
    hidden = body.embeddings(
        input_ids=ids[None], token_type_ids=segments[None], position_ids=positions[None]
    )[0]
    if hasattr(body.encoder, "embedding_hidden_mapping_in"):
        hidden = body.encoder.embedding_hidden_mapping_in(hidden)  # (T, hidden)
    for layer in body.encoder.layer:
        # The score reads only each pair's [CLS], so the last layer computes no other token.
        last = layer is body.encoder.layer[-1]
        asking = hidden[positions == 0] if last else hidden
        context = _attend(layer.attention.self, asking, hidden, groups, last)
        attended = layer.attention.output(context, asking)
        hidden = layer.output(layer.intermediate(attended), attended)
    return model.classifier(body.pooler(hidden[:, None])).flatten().tolist()


def _attend(
    attention: Any, asking: Tensor, hidden: Tensor, groups: list[tuple[int, int]], last: bool
) -> Tensor:
    """Each group is (pairs, length): pairs of one length, which need no mask."""
    sizes = [pairs * length for pairs, length in groups]
    queries = attention.query(asking).split([pairs for pairs, _ in groups] if last else sizes)
    keys, values = attention.key(hidden).split(sizes), attention.value(hidden).split(sizes)
    contexts = []
    for (pairs, _), *parts in zip(groups, queries, keys, values, strict=True):
        shape = (pairs, -1, attention.num_attention_heads, attention.attention_head_size)
        q, k, v = (part.view(shape).transpose(1, 2) for part in parts)  # (pairs, heads, length, d)
        context = scaled_dot_product_attention(q, k, v).transpose(1, 2)
        contexts.append(context.reshape(-1, hidden.shape[1]))
    return torch.cat(contexts)
