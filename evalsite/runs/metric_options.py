"""Which of the metrics' options a member may set, and how the site's own settings join them.

A member's text must never name a folder on the server. So a model is always looked up on the Hub,
and any other free text, which another package's metric might open as a file, is refused.
"""

from collections.abc import Collection
from pathlib import Path

import msgspec
from django.conf import settings
from msgspec.structs import FieldInfo, replace

from evalsite.errors import InputError
from evalsite.inference.hub import check_name
from evalsite.metrics.base import ModelName
from evalsite.metrics.model_files import HUB, is_path
from evalsite.metrics.options import GivenOptions, ScoringOptions, Value, options_of, read_options
from evalsite.metrics.registry import METRICS

_SAFE = (
    msgspec.inspect.BoolType,
    msgspec.inspect.IntType,
    msgspec.inspect.FloatType,
    msgspec.inspect.LiteralType,
)


def open_to_members() -> dict[str, FieldInfo]:
    """By "METRIC.KEY"."""
    return {
        key: option
        for metric in METRICS.names()
        for key, option in options_of(metric).items()
        if option.type == ModelName or isinstance(msgspec.inspect.type_info(option.type), _SAFE)
    }


def read_members_options(given: GivenOptions) -> dict[str, Value]:
    allowed, found = open_to_members(), read_options(given)
    for key, value in found.items():
        if key not in allowed:
            raise InputError(f"Only the administrator can set {key}, in EVALSITE_METRIC_OPTIONS.")
        if allowed[key].type == ModelName:
            found[key] = check_name(str(value))
    return found


def for_worker(options: ScoringOptions, metrics: Collection[str]) -> ScoringOptions:
    """The members' options, over the administrator's."""
    allowed = open_to_members()
    members = {
        key: f"{HUB}{value}" if allowed[key].type == ModelName else value
        for key, value in options.metric_options.items()
        if key in allowed
    }
    chosen = read_options(settings.METRIC_OPTIONS) | members
    return replace(options, metric_options=chosen).only_for(metrics)


def for_readers(options: ScoringOptions, metrics: Collection[str]) -> ScoringOptions:
    """The same for a bundle. In place of a folder of the server, it names one for readers to fill.

    If the option were left out, the bundle's commands would score with the default model.
    """
    public = {
        key: f"./models/{Path(str(value)).name}" if is_path(value) else value
        for key, value in read_options(settings.METRIC_OPTIONS).items()
    }
    return replace(options, metric_options=public | options.metric_options).only_for(metrics)
