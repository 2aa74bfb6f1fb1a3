"""Faster layers for a CPU, which give the same numbers apart from rounding.

torch multiplies matrices with MKL, which uses only half of the vector width of an AMD processor.
torch also ships oneDNN, which uses all of it, and which can keep weights in the order that its
kernels read them. The operators used here are those that torch's own compiler emits.
"""

from functools import partial
from typing import Any, TypeVar

import psutil
import torch
from torch import Tensor, nn

Model = TypeVar("Model", bound=nn.Module)

# For a smaller matrix, building a kernel for each new number of rows costs more than it saves.
SMALLEST_MATRIX = 2**14
# Packing is tuned for a number of rows. This one does well from 1 to thousands.
_TYPICAL_ROWS = 256

# transformers' feed-forward blocks: the linear layer, and the activation that follows it.
_FEED_FORWARD = {
    "T5DenseGatedActDense": ("wi_0", "act"),
    "MT5DenseGatedActDense": ("wi_0", "act"),
    "GPT2MLP": ("c_fc", "act"),
    "LlamaMLP": ("gate_proj", "act_fn"),
    "Qwen2MLP": ("gate_proj", "act_fn"),
    "BertIntermediate": ("dense", "intermediate_act_fn"),
    "RemBertIntermediate": ("dense", "intermediate_act_fn"),
    "RobertaIntermediate": ("dense", "intermediate_act_fn"),
}
# Activations that oneDNN applies while a product is still in its registers.
_ACTIVATIONS = {
    "NewGELUActivation": ("gelu", "tanh"),
    "GELUActivation": ("gelu", "none"),
    "SiLUActivation": ("swish", ""),
}


def weight_bytes(model: nn.Module) -> int:
    return sum(weights.nbytes for weights in model.parameters())


def has_onednn(dtype: torch.dtype) -> bool:
    if not torch.backends.mkldnn.is_available():
        return False
    return dtype == torch.float32 or (
        dtype == torch.bfloat16 and torch.ops.mkldnn._is_mkldnn_bf16_supported()
    )


def linear(
    inputs: Tensor,
    weight: Tensor,
    bias: Tensor | None = None,
    activation: tuple[str, str] = ("none", ""),
) -> Tensor:
    """`torch.nn.functional.linear` through oneDNN, without gradients."""
    return torch.ops.mkldnn._linear_pointwise(
        inputs, weight, bias, activation[0], [], activation[1]
    )


def speed_up(model: Model, *, frozen: bool) -> Model:
    """Sends a CPU model's linear layers through oneDNN. Its parameters stay as they are.

    A `frozen` model is never trained, so it can use a packed copy of its weights.
    """
    packs = frozen and 2 * weight_bytes(model) < psutil.virtual_memory().available
    for parent in list(model.modules()):
        for name, layer in list(parent.named_children()):
            if not _is_large_linear(layer):
                continue
            if not frozen:
                layer.forward = partial(_trainable_layer, layer)
                continue
            weight = _weight(layer).detach()
            if packs:
                weight = torch.ops.mkldnn._reorder_linear_weight(weight.contiguous(), _TYPICAL_ROWS)
            bias = None if layer.bias is None else layer.bias.detach()  # type: ignore[operator]
            activation = _take_activation(parent, name)
            layer.forward = partial(linear, weight=weight, bias=bias, activation=activation)
    return model


def _is_large_linear(layer: Any) -> bool:
    if type(layer) is not nn.Linear and type(layer).__name__ != "Conv1D":
        return False
    return layer.weight.numel() >= SMALLEST_MATRIX and has_onednn(layer.weight.dtype)


def _weight(layer: Any) -> Tensor:
    """[outputs, inputs]. GPT-2's `Conv1D` is a linear layer that stores it transposed."""
    return layer.weight if type(layer) is nn.Linear else layer.weight.T


def _take_activation(block: nn.Module, layer_name: str) -> tuple[str, str]:
    """Removes the activation that follows this layer, if oneDNN can apply it instead."""
    first, second = _FEED_FORWARD.get(type(block).__name__, ("", ""))
    activation = _ACTIVATIONS.get(type(getattr(block, second, None)).__name__)
    if layer_name != first or activation is None:
        return "none", ""
    setattr(block, second, nn.Identity())
    return activation


def _trainable_layer(layer: Any, inputs: Tensor) -> Tensor:
    return trainable_linear(inputs, _weight(layer), layer.bias)


def trainable_linear(inputs: Tensor, weight: Tensor, bias: Tensor | None) -> Tensor:
    """`torch.nn.functional.linear`, through oneDNN where that is faster."""
    large = inputs.numel() and weight.numel() >= SMALLEST_MATRIX
    if large and weight.is_cpu and has_onednn(weight.dtype):
        return _LinearFunction.apply(inputs, weight, bias)
    return nn.functional.linear(inputs, weight, bias)


class _LinearFunction(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, inputs: Tensor, weight: Tensor, bias: Tensor | None) -> Tensor:
        context.save_for_backward(inputs, weight)
        return linear(inputs, weight, bias)

    @staticmethod
    def backward(context: Any, *gradients: Tensor) -> tuple[Tensor | None, ...]:
        (inputs, weight), wanted = context.saved_tensors, context.needs_input_grad
        above = gradients[0].reshape(-1, len(weight))  # [rows, outputs]
        return (
            linear(above, weight.T).view(inputs.shape) if wanted[0] else None,
            linear(above.T, inputs.reshape(len(above), -1).T) if wanted[1] else None,
            above.sum(0) if wanted[2] else None,
        )
