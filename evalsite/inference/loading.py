"""Loads a checkpoint without running anything that it brings or names.

transformers never sees the checkpoint's own folder. It gets a temporary one, with links to the
weights and the vocabulary, and with copies of the settings that name no code and no file.
"""

import copy
import json
import pickle
import re
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import torch
import transformers
from transformers import (
    AutoConfig,
    AutoModelForCausalLM,
    AutoModelForSeq2SeqLM,
    AutoTokenizer,
)

from evalsite.errors import InputError
from evalsite.inference import layout
from evalsite.inference.adapters import with_adapter
from evalsite.inference.outline import without_weights

_NAMES_CODE_OR_FILE = re.compile(
    r"auto_map|custom_pipelines|transformers_weights|init_inputs|tokenizer_object|mecab_kwargs"
    r"|(fusion|kernel|quantization|distributed)_config|(use|allow_all)_kernels|trust_remote_code"
    r"|.*_implementation.*|.*_(files?|path|dir|spm)"
)
# These hold either the thing itself or the path of a file.
_MAY_NAME_FILE = {"vocab", "merges"}
# What DataParallel and torch.compile put before every key.
_WRAPPERS = r"^(?:module\.|_orig_mod\.)+"
# Where training scripts put the weights, beside the optimiser's state and the epoch.
_STATE_DICT_KEYS = ("model_state_dict", "state_dict", "model_state", "model", "module")
# Each of these makes Python objects, even for a model whose tensors have no memory yet.
_MAX_COUNTS = {
    r"n_layer|.*(layers|blocks|_groups)": 512,
    r".*experts": 4096,
    r"num_labels": 100_000,
}
# Below this a misfit costs little memory, and is left to the check that names the tensors.
_FEW_PARAMETERS = 10**7
# Buffers, such as attention masks, are computed and not stored.
_FEW_BUFFER_VALUES = 2 * 10**8


def load(
    folder: Path, dtype: torch.dtype = torch.float32, auto_class: Any = None
) -> tuple[Any, Any]:
    """The model, on the CPU and ready to evaluate, and its tokenizer."""
    layout.check_files(folder)
    settings = layout.read_settings(folder / layout.CONFIG)
    _check_built_in(settings)
    _check_counts(settings)
    with TemporaryDirectory() as temporary, _plain_errors():
        _stage(folder, Path(temporary))
        safely: dict[str, Any] = {"trust_remote_code": False, "local_files_only": True}
        config = AutoConfig.from_pretrained(temporary, **safely)
        auto_class = auto_class or _generating_class(config)
        _check_fits_weights(auto_class, config, folder)
        model, report = auto_class.from_pretrained(
            temporary,
            config=config,
            dtype=dtype,
            weights_only=True,
            use_kernels=False,
            key_mapping={_WRAPPERS: ""},
            ignore_mismatched_sizes=True,  # reported below, by name
            output_loading_info=True,
            **safely,
        )
        tokenizer = AutoTokenizer.from_pretrained(temporary, config=config, **safely)
        # Models that also read images keep their template in their processor's file.
        of_processor = layout.read_settings(folder / "chat_template.json").get("chat_template")
        tokenizer.chat_template = tokenizer.chat_template or of_processor
        _check_tensors(model, report)
        if (folder / layout.ADAPTER_CONFIG).is_file():
            model = with_adapter(model, folder)
    return model.eval(), tokenizer


def is_encoder_family(config: Any) -> bool:
    """BERT and its kin, which transformers will load as causal models though they look ahead."""
    return type(config) in transformers.MODEL_FOR_MASKED_LM_MAPPING


def _check_built_in(config: dict[str, Any]) -> None:
    name = layout.architecture(config)
    # A model of its own under a known model_type would load, and compute something else.
    brings_own = "auto_map" in config and not hasattr(transformers, name)
    if brings_own or config["model_type"] not in transformers.CONFIG_MAPPING:
        raise InputError(
            f"transformers {transformers.__version__} has no architecture '{name}', "
            "and Evalsite never runs a checkpoint's own code."
        )


def _check_counts(settings: dict[str, Any]) -> None:
    for key, value in settings.items():
        if isinstance(value, dict):
            _check_counts(value)
        for pattern, most in _MAX_COUNTS.items():
            if isinstance(value, int) and value > most and re.fullmatch(pattern, key):
                raise InputError(f"config.json has {key} = {value:,}, over the limit of {most:,}.")


def _check_fits_weights(auto_class: Any, config: Any, folder: Path) -> None:
    """transformers would allocate all that the config asks for, and only then report a misfit."""
    with without_weights():
        outline = auto_class.from_config(copy.deepcopy(config), trust_remote_code=False)
    weights = layout.weights_among(layout.file_names(folder))
    size = sum((folder / name).stat().st_size for name in weights)
    for tensors, noun, allowance in [
        (outline.parameters(), "parameters", _FEW_PARAMETERS),
        (outline.buffers(), "values in buffers", _FEW_BUFFER_VALUES),
    ]:
        # A stored parameter takes at least one byte.
        if (count := sum(tensor.numel() for tensor in tensors)) > size + allowance:
            raise InputError(
                f"config.json describes a model with {count:,} {noun}, but the weights have only "
                f"{size:,} bytes. Use the config.json that was saved with them."
            )


def _generating_class(config: Any) -> Any:
    if config.is_encoder_decoder:
        return AutoModelForSeq2SeqLM
    if is_encoder_family(config) and not getattr(config, "is_decoder", False):
        raise InputError(
            f"This {config.model_type} model is an encoder, which does not generate text. "
            "Use a causal or encoder-decoder model."
        )
    # Mistral 3 and Qwen-VL also read images, and have no class for text alone.
    if type(config) not in transformers.MODEL_FOR_CAUSAL_LM_MAPPING:
        return transformers.AutoModelForImageTextToText
    return AutoModelForCausalLM


def _wrapped_state_dict(path: Path) -> dict[str, Any] | None:
    """The weights in a file such as `torch.save({"model_state_dict": ..., "epoch": 3})` writes."""
    if path.suffix != ".bin":
        return None
    saved = torch.load(path, "cpu", weights_only=True, mmap=zipfile.is_zipfile(path))
    return next((saved[key] for key in _STATE_DICT_KEYS if isinstance(saved.get(key), dict)), None)


def _stage(folder: Path, staged: Path) -> None:
    for name in layout.needed_among(layout.file_names(folder)):
        if name.startswith("adapter_"):
            continue  # transformers would follow it to a base model of the adapter's choosing.
        if name in layout.SETTINGS:
            (staged / name).write_text(
                json.dumps(_without_code_or_paths(layout.read_settings(folder / name)))
            )
        elif state_dict := _wrapped_state_dict(folder / name):
            torch.save(state_dict, staged / name)
        else:
            (staged / name).symlink_to((folder / name).resolve())
    # The variant decides how to decode. Only the special tokens are the checkpoint's to say.
    generation = staged / "generation_config.json"
    tokens = {
        key: value
        for path in (staged / layout.CONFIG, generation)
        for key, value in layout.read_settings(path).items()
        if re.fullmatch(r"(bos|eos|pad|decoder_start|forced_bos)_token_id", key)
        and value is not None
    }
    generation.write_text(json.dumps(tokens))


def _without_code_or_paths(settings: Any) -> Any:
    if isinstance(settings, list):
        return [_without_code_or_paths(item) for item in settings]
    if not isinstance(settings, dict):
        return settings
    return {
        key: _without_code_or_paths(value)
        for key, value in settings.items()
        if not _NAMES_CODE_OR_FILE.fullmatch(key)
        and not (key in _MAY_NAME_FILE and isinstance(value, str))
    }


def _check_tensors(model: Any, report: dict[str, Any]) -> None:
    # An extra head is harmless, but an extra layer means that the config is another model's.
    parts = {name for module in (model, model.base_model) for name, _ in module.named_children()}
    extra_layers = [
        key
        for key in report["unexpected_keys"]
        if key.split(".")[0] in parts and re.search(r"\.\d+\..*weight$", key)
    ]
    # RoBERTa's checkpoints lack the pooler, which a bare encoder has but nothing here reads.
    missing = [key for key in report["missing_keys"] if not key.startswith("pooler.")]
    for keys, fault in [
        (missing, "missing from the weights"),
        ([key for key, *_ in report["mismatched_keys"]], "of another shape than config.json says"),
        (extra_layers, "in the weights but not in the model that config.json describes"),
    ]:
        if keys:
            count = "1 tensor is" if len(keys) == 1 else f"{len(keys)} tensors are"
            names = ", ".join(sorted(keys)[:3]) + (", ..." if len(keys) > 3 else "")
            raise InputError(f"The checkpoint cannot be used: {count} {fault} ({names}).")


@contextmanager
def _plain_errors() -> Iterator[None]:
    logging = transformers.logging
    logging.disable_progress_bar()
    logging.set_verbosity_error()
    try:
        yield
    except (InputError, MemoryError):
        raise
    except pickle.UnpicklingError as error:
        raise InputError(
            "The weights hold more than tensors, and reading the rest could run code. "
            "Save the model with save_pretrained(), which writes safetensors."
        ) from error
    except Exception as error:  # a damaged file comes out of transformers as any kind of error
        reason = str(error).strip().partition("\n")[0] or type(error).__name__
        raise InputError(f"The checkpoint could not be loaded: {reason}") from error
