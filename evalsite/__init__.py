"""Evalsite: significance-tested leaderboards for dialogue response generators."""

import os
from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from evalsite.judges.on_files import judge
    from evalsite.report.correlating import correlate
    from evalsite.report.rated import ratings
    from evalsite.report.scoring import score
    from evalsite.report.suite_scoring import suite

__all__ = ["correlate", "judge", "ratings", "score", "suite"]
_MODULES = {
    "correlate": "report.correlating",
    "judge": "judges.on_files",
    "ratings": "report.rated",
    "score": "report.scoring",
    "suite": "report.suite_scoring",
}

# torch's threads otherwise spin while they wait, and one busy core then slows it many times over.
os.environ.setdefault("OMP_WAIT_POLICY", "passive")


def __getattr__(name: str) -> Any:
    # Every command and worker imports this package, and most of them score nothing.
    if name in _MODULES:
        return getattr(import_module(f"evalsite.{_MODULES[name]}"), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
