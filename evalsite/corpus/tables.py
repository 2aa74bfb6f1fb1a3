"""CSV, TSV, workbooks, Parquet, JSON and JSON Lines as one kind of table."""

import re
from urllib.parse import unquote

from evalsite.corpus.choices import for_header
from evalsite.corpus.filtering import without_named_rows
from evalsite.corpus.lists import ROWS
from evalsite.corpus.source import Source
from evalsite.corpus.table import Table

_PARTITION = re.compile(r"(\w+)=([^=]*)")


def read_table(source: Source) -> Table | None:
    """None where the file is plain text. Readers may ask in turn: the file is parsed once."""
    if "table" not in source.cache:
        source.require_fits_in_memory()
        source.cache["table"] = table = _parse(source)
        if table is not None:
            _add_partitions(table)
            source.choices = for_header(source.choices, str(source.name), table.header)
            if source.kind != "ratings":  # A rating tool's own rows are left out first.
                will_open = bool(source.columns.get(ROWS))
                source.cache["table"] = without_named_rows(table, will_open)
    return source.cache["table"]


def _add_partitions(table: Table) -> None:
    """Spark, DuckDB and pandas move a column into the names of folders, such as `model=t5`."""
    folders = table.source.name.parts[:-1] if table.source.reading.header_row != 0 else ()
    for name, value in (found.groups() for found in map(_PARTITION.fullmatch, folders) if found):
        if name not in table.header:
            text = "" if value == "__HIVE_DEFAULT_PARTITION__" else unquote(value)
            table.add(name, [text] * len(table))


def _parse(source: Source) -> Table | None:
    """Each format's library is imported only for a file of that format."""
    if source.is_workbook:
        from evalsite.corpus.workbooks import read_sheet

        return read_sheet(source)
    if source.is_parquet:
        from evalsite.corpus.parquet import read_parquet

        return read_parquet(source)
    if source.is_json:
        from evalsite.corpus.json_tables import read_json_table

        return read_json_table(source)
    from evalsite.corpus.delimited import read_delimited
    from evalsite.corpus.fairseq import is_log, read_log
    from evalsite.corpus.labelled_lines import read_labelled

    if source.kind == "outputs" and is_log(source):
        return read_log(source)
    labelled = None if source.kind == "ratings" else read_labelled(source)
    return read_delimited(source) if labelled is None else labelled
