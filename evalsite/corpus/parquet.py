"""The table in a Parquet file."""

import subprocess
import sys
from typing import Any

import msgspec
import polars as pl

from evalsite.corpus import limits
from evalsite.corpus.json_tables import flattened
from evalsite.corpus.source import Source
from evalsite.corpus.table import Column, Table, require_fits

_TRIAL = """
import sys, polars as pl
with open(sys.argv[1], "rb") as file:
    scan = pl.scan_parquet(file)
    if len(scan.collect_schema()) * scan.select(pl.len()).collect().item() <= int(sys.argv[2]):
        scan.collect()
"""


def read_parquet(source: Source) -> Table:
    source.reading.format = "Parquet"
    _require_no_abort(source)
    try:
        with source.path.open("rb") as file:
            scan = pl.scan_parquet(file)
            # Both sizes come from the file's footer, before any cell is unpacked.
            require_fits(source, len(scan.collect_schema()), scan.select(pl.len()).collect().item())
            frame = scan.collect()
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException, OSError) as error:
        problem = str(error).partition("\n")[0][:200]
        raise source.error(None, f"the Parquet file is damaged ({problem}).") from None
    _require_small(source, frame)
    names: list[str] = []
    columns: list[Column] = []
    for column in frame:
        if column.dtype.is_nested():
            for name, cells in flattened(column.name, _plain(column.to_list())):
                names.append(name)
                columns.append(cells)
        elif column.dtype not in (pl.Binary, pl.Duration):
            names.append(column.name)
            columns.append(column.cast(pl.String).fill_null(""))
        else:
            source.reading.notes.append(f"'{column.name}' holds no text, and is left out.")
    return Table(source, names, columns, range(1, frame.height + 1))


def _require_no_abort(source: Source) -> None:
    """A damaged length makes polars abort its process, so another process reads the file first."""
    command = [sys.executable, "-P", "-c", _TRIAL, str(source.path), str(limits.TABLE_CELLS)]
    if subprocess.run(command, capture_output=True, check=False).returncode < 0:
        problem = "the Parquet file is damaged, or needs more memory than there is."
        raise source.error(None, problem)


def _require_small(source: Source, frame: pl.DataFrame) -> None:
    """A text that is stored once for every row costs little until Python holds each copy."""
    size, columns = 0, frame.get_columns()
    while columns:
        column = columns.pop()
        if isinstance(column.dtype, pl.Struct):
            columns += column.struct.unnest().get_columns()
        elif column.dtype.is_nested():
            columns.append(column.explode())
        elif column.dtype in (pl.String, pl.Categorical, pl.Enum):
            size += int(column.cast(pl.String).str.len_bytes().cast(pl.UInt64).sum())
        source.require_few_cells(len(column))
    if size > limits.DOCUMENT_BYTES:
        limit = limits.in_words(limits.DOCUMENT_BYTES)
        raise source.error(None, f"the table unpacks to more than the limit of {limit}.")


def _plain(cells: list[Any]) -> list[Any]:
    """As the same values would be read from JSON."""
    return msgspec.json.Decoder(float_hook=str).decode(msgspec.json.encode(cells))
