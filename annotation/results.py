from collections.abc import Mapping

from evalsite.projects.models import Split
from evalsite.report.columns import Column
from evalsite.runs.models import Run


def study_columns(split: Split, runs: Mapping[str, Run]) -> list[Column]:
    """The human columns of a board that shows these runs under these names."""
    return []
