"""A trained model on disk: JSON and safetensors only, so that loading one runs nobody's code."""

import json
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import msgspec
import torch
from safetensors import SafetensorError, safe_open
from safetensors.torch import load_file, save_file
from tokenizers import Tokenizer

from evalsite.errors import InputError
from evalsite.inference.outline import without_weights
from generators.neural.architectures import GROUNDED, TRAINABLE
from generators.neural.grounded.building import grounded_network
from generators.neural.grounded.reader import GroundedReader
from generators.neural.manifest import (
    ENCODER_CONFIG,
    ENCODER_TOKENIZER,
    MANIFEST,
    WEIGHTS,
    Manifest,
    read_json,
    read_manifest,
)
from generators.neural.model import Model, Network
from generators.neural.reader import Reader

if TYPE_CHECKING:
    from transformers import PreTrainedModel

MAX_LAYERS = 128
MAX_POSITIONS = 2**17


class LoadedModel(NamedTuple):
    model: Network
    reader: Reader


def save(folder: Path, model: Network, reader: Reader) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    # Copies, because CUDA keeps an LSTM's weights in one buffer and safetensors refuses views.
    weights = {name: w.to("cpu", copy=True).contiguous() for name, w in model.state_dict().items()}
    save_file(weights, folder / WEIGHTS)
    if tokenizer := reader.source_ids.tokenizer:
        config = json.loads(model.encoder.bert.config.to_json_string(use_diff=False))
        config.pop("_name_or_path", None)  # a path on the machine that trained it
        (folder / ENCODER_CONFIG).parent.mkdir(exist_ok=True)
        (folder / ENCODER_CONFIG).write_text(json.dumps(config, indent=1), "utf-8")
        tokenizer.save(str(folder / ENCODER_TOKENIZER), pretty=False)
    (folder / MANIFEST).write_bytes(msgspec.json.encode(reader.manifest))


def load(folder: Path) -> LoadedModel:
    """On the CPU, ready to generate."""
    manifest = read_manifest(folder)
    has_bert = TRAINABLE[manifest.architecture].encoder == "bert"
    tokenizer = _read_tokenizer(folder) if has_bert else None
    grounded = manifest.architecture in GROUNDED

    def build() -> Network:
        if grounded:
            return grounded_network(manifest)
        return Model(manifest, _empty_bert(folder) if has_bert else None)

    # First with no memory behind it, so that a small file cannot ask for a huge model.
    with without_weights():
        outline = build()
    _check_weights(folder, {name: list(w.shape) for name, w in outline.state_dict().items()})
    if tokenizer:
        _check_fit(manifest, tokenizer, outline.encoder.bert)
    model = build()
    model.load_state_dict(load_file(folder / WEIGHTS))
    if not all(weights.isfinite().all() for weights in model.parameters()):
        raise InputError(f"The checkpoint's {WEIGHTS} holds weights that are not finite numbers.")
    reader = GroundedReader(manifest) if grounded else Reader(manifest, tokenizer)
    return LoadedModel(model.eval(), reader)


def plain_tokenizer(description: str) -> Tokenizer:
    """One that takes `[SEP]` in a user's text for text."""
    tokenizer = Tokenizer.from_str(description)
    tokenizer.no_padding()
    tokenizer.no_truncation()
    tokenizer.encode_special_tokens = True
    if len(tokenizer.encode("").ids) != 2:
        raise InputError("The encoder is not like BERT: it puts no [CLS] and [SEP] around a text.")
    return tokenizer


def _read_tokenizer(folder: Path) -> Tokenizer:
    description = read_json(folder, ENCODER_TOKENIZER)
    try:
        return plain_tokenizer(description.decode())
    except Exception as error:  # the library raises nothing narrower
        raise InputError(f"The checkpoint's {ENCODER_TOKENIZER} is damaged: {error}") from error


def _empty_bert(folder: Path) -> "PreTrainedModel":
    from transformers import AutoConfig, AutoModel

    from evalsite.inference.loading import is_encoder_family

    description = read_json(folder, ENCODER_CONFIG)
    try:
        fields: dict[str, Any] = msgspec.json.decode(description, type=dict)
        # These could name code to fetch, or ask for millions of labels.
        unwanted = ("implementation", "auto_map", "quantization", "label", "dtype")
        fields = {k: v for k, v in fields.items() if not any(part in k for part in unwanted)}
        for key, value in fields.items():
            most = MAX_POSITIONS if "position" in key else MAX_LAYERS
            counted = ("layers", "groups", "group_num", "position_embeddings")
            if key.endswith(counted) and isinstance(value, int) and value > most:
                raise ValueError(f"{key} is over {most}")
        config = AutoConfig.for_model(fields.pop("model_type"), **fields)
        if config.is_encoder_decoder or config.sub_configs or not is_encoder_family(config):
            raise ValueError(f"{config.model_type} is not an encoder like BERT")
        return AutoModel.from_config(config, trust_remote_code=False, dtype=torch.float32)
    except Exception as error:  # each model checks its settings in a way of its own
        reason = str(error)[:200]
        raise InputError(f"The checkpoint's {ENCODER_CONFIG} cannot be used: {reason}") from error


def _check_fit(manifest: Manifest, tokenizer: Tokenizer, bert: "PreTrainedModel") -> None:
    highest = max(*tokenizer.get_vocab().values(), *tokenizer.encode("").ids)
    positions = getattr(bert.config, "max_position_embeddings", manifest.positions)
    if highest >= bert.config.vocab_size or manifest.positions > positions:
        raise InputError("The checkpoint's tokenizer or manifest belongs to another encoder.")


def _check_weights(folder: Path, expected: dict[str, list[int]]) -> None:
    try:
        with safe_open(folder / WEIGHTS, "pt") as file:
            found = {name: file.get_slice(name).get_shape() for name in file.keys()}  # noqa: SIM118
    except FileNotFoundError as error:
        raise InputError(f"The checkpoint has no {WEIGHTS}.") from error
    except SafetensorError as error:
        raise InputError(f"The checkpoint's {WEIGHTS} is damaged: {error}") from error
    for name in sorted(expected.keys() | found.keys()):
        if expected.get(name) != found.get(name):
            raise InputError(
                f"The checkpoint's {WEIGHTS} does not fit its {MANIFEST}: {name} is "
                f"{found.get(name, 'absent')} and should be {expected.get(name, 'absent')}."
            )
