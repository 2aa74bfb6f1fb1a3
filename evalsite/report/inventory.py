"""What a dataset holds, as one table with a column for each split."""

import csv
import io
import json
from collections.abc import Callable
from typing import Any

from evalsite.report.tables import visible
from evalsite.report.writers import html, markdown
from evalsite.report.writers.csv import as_text

KINDS = {"domain": "domains", "intent": "intents", "slot": "slots"}


def render_inventory(summary: dict[str, Any], format: str) -> bytes:
    """`summary` is what `Summary.as_dict` returns."""
    if format == "json":
        return (json.dumps(summary, indent=2, ensure_ascii=False) + "\n").encode()
    rows = _rows(summary["splits"])
    if format == "xlsx":
        return _workbook(rows)
    if format == "csv":
        buffer = io.StringIO()
        csv.writer(buffer).writerows(_escaped(rows, lambda text: as_text(visible(text))))
        return buffer.getvalue().encode("utf-8" if buffer.getvalue().isascii() else "utf-8-sig")
    note = f"Content hash: {summary['hash']}"
    if format == "html":
        body = f"{_drawn(rows, html.escape, 'unsafehtml')}\n<p>{note}</p>"
        return html.PAGE.format(title="Dataset", body=body).encode()
    if format == "latex":
        from evalsite.report.writers.latex_text import FOREIGN_DEFINITION, escape

        table = _drawn(rows, lambda text: f"{{{escape(text)}}}", "latex_raw")
        return f"% {note}\n{FOREIGN_DEFINITION}\n{table}\n".encode()
    escaping, style = (markdown.escape, "pipe") if format == "markdown" else (visible, "simple")
    return f"{_drawn(rows, escaping, style)}\n\n{note}\n".encode()


def _rows(splits: dict[str, Any]) -> list[list[Any]]:
    rows: list[list[Any]] = [["count of", "with", *splits]]
    rows += [
        [total, "", *(s[total] for s in splits.values())] for total in ("dialogues", "examples")
    ]
    for kind, key in KINDS.items():
        counts = [split[key] for split in splits.values()]
        names = dict.fromkeys(name for count in counts for name in count)
        block: list[list[Any]] = [
            ["examples", f"{kind} {name}", *(c.get(name, 0) for c in counts)] for name in names
        ]
        rows += sorted(block, key=lambda row: -sum(row[2:]))
    return rows


def _escaped(rows: list[list[Any]], escape: Callable[[str], str]) -> list[list[Any]]:
    return [[escape(cell) if isinstance(cell, str) else cell for cell in row] for row in rows]


def _drawn(rows: list[list[Any]], escape: Callable[[str], str], style: str) -> str:
    from tabulate import tabulate

    return tabulate(_escaped(rows, escape), "firstrow", style, intfmt=",")


def _workbook(rows: list[list[Any]]) -> bytes:
    from xlsxwriter import Workbook

    from evalsite.report.writers.xlsx import write_sheet

    buffer = io.BytesIO()
    with Workbook(buffer, {"in_memory": True}) as book:
        write_sheet(book, "Dataset", rows)
    return buffer.getvalue()
