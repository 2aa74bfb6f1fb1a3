"""Building a model with no memory behind its weights, to check its shapes or to fill it later."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import torch
from torch.overrides import TorchFunctionMode


class _SkipNormal(TorchFunctionMode):
    """To draw normal numbers for an empty tensor, torch would spend a second on imports."""

    def __torch_function__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        if func in (torch.nn.init.normal_, torch.Tensor.normal_):
            return args[0] if args else kwargs["tensor"]
        return func(*args, **kwargs or {})


@contextmanager
def without_weights() -> Iterator[None]:
    with torch.device("meta"), _SkipNormal():
        yield
