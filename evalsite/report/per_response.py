"""Each response's own scores, as a table with `id`, `system` and a column for each metric."""

import io
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from pathlib import Path

import msgspec
import numpy as np

from evalsite.errors import InputError
from evalsite.report.formats import FORMATS, Format
from evalsite.report.slicing import example_scores
from evalsite.report.writers import csv
from evalsite.report.writers.csv import Value
from evalsite.stats.column import Column

PIECE = 5000  # rows
SHEET_ROWS = 2**20 - 1
PER_RESPONSE_FORMATS = {
    "csv": FORMATS["csv"],
    "tsv": Format("TSV", "text/tab-separated-values; charset=utf-8", "tsv"),
    "jsonl": Format("JSON Lines", "application/jsonl", "jsonl"),
    "xlsx": FORMATS["xlsx"],
}


def format_of(path: Path) -> str:
    """By its extension, and CSV where it has none."""
    if (format := path.suffix.lower().removeprefix(".") or "csv") not in PER_RESPONSE_FORMATS:
        endings = ", ".join(f".{name}" for name in PER_RESPONSE_FORMATS)
        raise InputError(
            f"Can't write a table of scores to {path.name}. End it in one of {endings}."
        )
    return format


def per_response(
    columns: Sequence[Column], ids: Sequence[str], systems: Iterable[str], format: str
) -> Iterator[bytes]:
    """A piece at a time. A cell is empty where the metric gives that response no score."""
    columns, systems = [column for column in columns if column.entries], list(systems)
    if format == "xlsx" and len(ids) * len(systems) > SHEET_ROWS:
        raise InputError(f"A workbook holds {SHEET_ROWS:,} rows at most. Use CSV.")
    header = ["id", "system", *(column.key for column in columns)]
    tables = ((name, _scores(columns, len(ids), name)) for name in systems)
    if format in ("csv", "tsv"):
        is_ascii = all(text.isascii() for texts in (header, ids, systems) for text in texts)
        return _delimited(header, ids, tables, "\t" if format == "tsv" else ",", is_ascii)
    records = (
        [example, name, *own]
        for name, table in tables
        for example, own in zip(ids, table, strict=True)
    )
    return _workbook(header, records) if format == "xlsx" else _json_lines(header, records)


def _scores(columns: Sequence[Column], size: int, name: str) -> list[list[Value]]:
    table = np.full((size, len(columns)), np.nan)
    for place, column in enumerate(columns):
        if name in column.entries:
            scores = example_scores(column, name)[:size]
            table[: len(scores), place] = scores
    return np.where(np.isfinite(table), table, np.array(None)).tolist()


def _delimited(
    header: list[str],
    ids: Sequence[str],
    tables: Iterable[tuple[str, list[list[Value]]]],
    separator: str,
    is_ascii: bool,
) -> Iterator[bytes]:
    """Each text is quoted once. msgspec writes the numbers, several times as fast as `csv` does."""

    def quoted(texts: Iterable[str]) -> list[str]:
        return csv.as_lines(([text] for text in texts), separator).split("\r\n")[:-1]

    yield csv.as_lines([header], separator).encode("utf-8" if is_ascii else "utf-8-sig")
    examples = quoted(ids)
    for name, table in tables:
        system = separator + quoted([name])[0] + separator * (len(header) > 2)
        for start in range(0, len(table), PIECE):
            numbers = msgspec.json.encode(table[start : start + PIECE]).decode()[2:-2]
            lines = numbers.replace("null", "").replace(",", separator).split(f"]{separator}[")
            pairs = zip(examples[start : start + PIECE], lines, strict=True)
            yield "".join(f"{example}{system}{line}\r\n" for example, line in pairs).encode()


def _workbook(header: list[str], records: Iterator[list[Value]]) -> Iterator[bytes]:
    from evalsite.report.writers.xlsx import Workbook, write_sheet

    with Workbook(buffer := io.BytesIO(), {"in_memory": True}) as book:
        write_sheet(book, "Scores", [header, *records])
    yield buffer.getvalue()


def _json_lines(header: list[str], records: Iterator[list[Value]]) -> Iterator[bytes]:
    while piece := list(islice(records, PIECE)):
        rows = (dict(zip(header, record, strict=True)) for record in piece)
        yield msgspec.json.Encoder().encode_lines(rows)
