"""A folder or an archive of outputs: a file for each system, or the parts that several GPUs or a
partitioned table wrote. Its tables are pooled, with a column for the file's name."""

import re
from collections.abc import Sequence
from pathlib import PurePath

from evalsite.corpus.columns import OUTPUT_FIELDS, candidates, key
from evalsite.corpus.files import plain_name
from evalsite.corpus.joining import BY_ORDER
from evalsite.corpus.pooling import FILE_COLUMN, pooled
from evalsite.corpus.reading import counted, some
from evalsite.corpus.source import Source
from evalsite.corpus.systems import SYSTEM
from evalsite.corpus.table import Table

_PART = re.compile(
    r"(?:[._-]?(?:part|shard|chunk|rank|gpu|worker|data)[._-]?|[._-](?=\d+-of-\d))(\d{1,6})(?!\w).*",
    re.IGNORECASE,
)


def pooled_files(sources: Sequence[Source], tables: Sequence[Table | None], title: str) -> Table:
    """The first source then stands for them all."""
    first, named = sources[0], {}
    for source, table in zip(sources, tables, strict=True):
        if not source.size:
            raise source.error(None, "the file is empty.")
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
    _require_alike(first, named)
    owners = _system_names(sources, title)
    first.title = first.reading.file = title
    first.cache["table"] = whole = pooled(first, named, FILE_COLUMN, owners)
    for source in sources[1:]:
        for reason, rows in source.reading.rows_left_out.items():
            first.reading.leave_out(rows, reason)
    first.reading.notes.append(f"It is {counted(len(named), 'file')}: {some(list(named), 3)}.")
    return whole


def is_empty_part(source: Source) -> bool:
    """A GPU that got no examples leaves such a file."""
    return not source.size and bool(_PART.search(source.name.name))


def _require_alike(first: Source, tables: dict[str, Table]) -> None:
    columns = {
        name: {key(table.names[at]) for at in candidates(table.names, OUTPUT_FIELDS)["response"]}
        for name, table in tables.items()
    }
    if odd := [name for name, own in columns.items() if own != columns[str(first.name)]]:
        problem = f"{odd[0]} has its outputs under another name. Give each file by itself."
        raise first.error(None, problem)


def _system_names(sources: Sequence[Source], title: str) -> list[str]:
    """Each file's name without its part's number, and with its folder where that tells more."""
    stems = [PurePath(plain_name(source.name.name)).stem for source in sources]
    folders = ["/".join(source.name.parts[1:-1]) for source in sources]
    numbers: dict[tuple[str, str], set[int]] = {}
    for folder, stem in zip(folders, stems, strict=True):
        part = _PART.search(stem)
        numbers.setdefault((folder, _PART.sub("", stem)), set()).add(int(part[1]) if part else 0)
    # Parts count up from 0 or 1, so `rank8` and `rank16` are two systems.
    are_parts = all(max(own) <= len(own) for own in numbers.values())
    if are_parts and sources[0].columns.get(SYSTEM) != FILE_COLUMN:
        stems = [_PART.sub("", stem) for stem in stems]
    pairs = list(zip(folders, stems, strict=True))
    for names in (stems, folders):
        if len(set(names)) == len(set(pairs)) and all(names):
            return names
    return ["/".join(filter(None, pair)) or title for pair in pairs]


def ask_if_only_in_order(source: Source) -> None:
    """GPUs often take every second example, so their files need not follow each other."""
    if source.reading.join == BY_ORDER and source.columns.get("id") != "":
        raise source.ask(
            "no column shows which example a row answers, and the rows are in several files.",
            "If the files follow each other in the order of their names, add --output-column id=.",
        )
