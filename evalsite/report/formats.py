"""The formats that a leaderboard is written in. A writer is imported only when it is used."""

from importlib import import_module
from typing import TYPE_CHECKING, NamedTuple

from evalsite.errors import InputError

if TYPE_CHECKING:
    from evalsite.report.model import Leaderboard


class Format(NamedTuple):
    title: str
    content_type: str
    extension: str


FORMATS = {
    "table": Format("Plain text", "text/plain; charset=utf-8", "txt"),
    "json": Format("JSON", "application/json", "json"),
    "csv": Format("CSV", "text/csv; charset=utf-8", "csv"),
    "markdown": Format("Markdown", "text/markdown; charset=utf-8", "md"),
    "latex": Format("LaTeX", "application/x-tex; charset=utf-8", "tex"),
    "html": Format("HTML", "text/html; charset=utf-8", "html"),
    "xlsx": Format(
        "Excel", "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet", "xlsx"
    ),
}


def render(board: "Leaderboard", format: str) -> bytes:
    if format not in FORMATS:
        raise InputError(f"There is no format '{format}'. Choose from: {', '.join(FORMATS)}.")
    return import_module(f"evalsite.report.writers.{format}").write(board)
