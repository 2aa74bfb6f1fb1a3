"""A folder or an archive of outputs: a file for each system, or the parts that several GPUs or a
partitioned table wrote. Its tables are pooled, with a column for the file's name."""

import re
from collections.abc import Sequence

from evalsite.corpus.joining import BY_ORDER
from evalsite.corpus.pooling import FILE_COLUMN, file_names, pooled
from evalsite.corpus.reading import counted, some
from evalsite.corpus.source import Source
from evalsite.corpus.table import Table

_PART = re.compile(
    r"(?:[._-]?(?:part|shard|chunk|rank|gpu|worker|data)[._-]?|[._-](?=\d+-of-\d))(\d{1,6})(?!\w).*",
    re.IGNORECASE,
)


def pooled_files(sources: Sequence[Source], tables: Sequence[Table | None], title: str) -> Table:
    """The first source then stands for them all."""
    first, named = sources[0], {}
    for source, table in zip(sources, tables, strict=True):
        if table is None or len(table.header) == 1:
            raise source.error(
                None,
                f"it is one of {len(sources)} files in {title}, and has only texts. Give each "
                "system's file by itself. If they are one system's, join them into one file.",
            )
        table.refuse_spilled()
        named[str(source.name)] = table
    if len({source.is_json for source in sources}) > 1:
        raise first.error(None, f"the files in {title} differ in format. Give each by itself.")
    owners = _without_part_numbers(file_names(sources), title)
    first.title = first.reading.file = title
    first.cache["table"] = whole = pooled(first, named, FILE_COLUMN, owners)
    for source in sources[1:]:
        for reason, rows in source.reading.rows_left_out.items():
            first.reading.leave_out(rows, reason)
    first.reading.notes.append(f"It is {counted(len(named), 'file')}: {some(list(named), 3)}.")
    return whole


def _without_part_numbers(names: list[str], title: str) -> list[str]:
    """Parts count up from 0 or 1. `rank8` and `rank16` are two systems."""
    numbers: dict[str, set[int]] = {}
    for name in names:
        part = _PART.search(name)
        numbers.setdefault(_PART.sub("", name), set()).add(int(part[1]) if part else 0)
    if all(max(own) <= len(own) for own in numbers.values()):
        return [_PART.sub("", name) or title for name in names]
    return names


def ask_if_only_in_order(source: Source) -> None:
    """GPUs often take every second example, so their files need not follow each other."""
    if source.reading.join == BY_ORDER and source.columns.get("id") != "":
        raise source.ask(
            "no column shows which example a row answers, and the rows are in several files.",
            "If the files follow each other in the order of their names, add --output-column id=.",
        )
