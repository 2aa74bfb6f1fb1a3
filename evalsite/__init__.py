"""Evalsite: significance-tested leaderboards for dialogue response generators."""

import os
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from evalsite.report.scoring import ratings, score

__all__ = ["ratings", "score"]

# torch's threads otherwise spin while they wait, and one busy core then slows it many times over.
os.environ.setdefault("OMP_WAIT_POLICY", "passive")


def __getattr__(name: str) -> Any:
    # Every command and worker imports this package, and most of them score nothing.
    if name in __all__:
        from evalsite.report import scoring

        return getattr(scoring, name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
