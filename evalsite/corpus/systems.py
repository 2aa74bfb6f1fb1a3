"""A table may hold several systems' outputs: a column for each, or rows that name their system."""

from shlex import quote
from typing import NamedTuple

from evalsite.corpus import limits
from evalsite.corpus.checks import nfc
from evalsite.corpus.columns import RATING_FIELDS, REFERENCE_KEYS, candidates, spelling
from evalsite.corpus.evidence import INPUT_KEYS, last_name
from evalsite.corpus.reading import some
from evalsite.corpus.table import Table, as_text

SYSTEM = "system"
_LONGEST_NAME, _MOST_NAMES = 60, 10  # More, or longer, texts of several words are sentences.


class SystemRows(NamedTuple):
    name: str  # empty where the table has only one system
    table: Table
    response: int  # the column of its outputs


def systems_in(
    table: Table, found: dict[str, int], responses: list[int], examples: int
) -> tuple[list[SystemRows], list[int]]:
    """Each system's part of the table, and the columns that name the systems."""
    if SYSTEM in table.source.columns:
        naming = table.chosen(SYSTEM, table.source.columns[SYSTEM], several=True)
    else:
        naming = _repeating_column(table, [*found.values(), *responses], found, examples)
    groups = _rows_by_name(table, naming) if naming else {}
    if len(groups) * len(responses) > limits.SYSTEMS or len(responses) > limits.SYSTEMS:
        raise table.source.error(None, f"a table may hold {limits.SYSTEMS} systems at most.")
    tables = {name: table.take(rows) for name, rows in groups.items()} or {"": table}
    columns = {at: table.header[at] * (len(responses) > 1) for at in responses}
    parts = [
        SystemRows(f"{name} {column}".strip(), own, position)
        for name, own in tables.items()
        for position, column in columns.items()
    ]
    if len(parts) > 1:
        names = some([part.name for part in parts], 8)
        table.source.reading.notes.append(f"It holds {len(parts)} systems: {names}.")
    return parts, naming


def usual_columns(table: Table) -> list[int]:
    """Those that may name the systems. Pooled sheets or files are often a system's each."""
    owners = [] if table.owners is None else [table.owners]
    return [*candidates(table.names, RATING_FIELDS)[SYSTEM], *owners]


def _repeating_column(
    table: Table, taken: list[int], found: dict[str, int], examples: int
) -> list[int]:
    """Each system's rows repeat the examples. Models that answer different ones are asked about."""
    shown = INPUT_KEYS | REFERENCE_KEYS
    keys = [at for at in range(len(table.header)) if last_name(table, at) in shown]
    keys += [found[field] for field in ("id", "position") if field in found and not keys]
    varying = []
    for position in usual_columns(table):
        systems = list(map(as_text, table.cells(position)))
        if position in taken or len(set(systems) - {""}) < 2 or holds_texts(table, position):
            continue
        rows = list(zip(*(map(as_text, table.cells(at)) for at in keys), strict=True))
        is_repeated = keys and len(set(zip(rows, systems, strict=True))) >= 1.5 * len(set(rows))
        if is_repeated or len(table) >= 1.5 * examples:
            table.found[SYSTEM] = table.header[position]
            return [position]
        varying.append(position)
    if varying:
        name, names = table.header[varying[0]], sorted({*table.texts(varying[0])} - {""})
        raise table.ask(
            f"'{name}' names several systems ({some(names, 3)}), on different examples.",
            advice=f"To score each apart, add --output-column {SYSTEM}={quote(name)}. If together "
            f"they are one system, as behind a router, add --output-column {SYSTEM}=.",
            suggests={SYSTEM: name},
        )
    return []


def holds_texts(table: Table, position: int) -> bool:
    """`system` may hold a system's turns. Its name may have several words too, but is short."""
    texts = set(map(as_text, table.cells(position)))
    are_many = len(texts) > max(_MOST_NAMES, len(table) / 3)
    return table.is_prose(position) and (are_many or max(map(len, texts)) > _LONGEST_NAME)


def _rows_by_name(table: Table, naming: list[int]) -> dict[str, list[int]]:
    rows: dict[str, list[int]] = {}
    for row, texts in enumerate(zip(*map(table.texts, naming), strict=True)):
        rows.setdefault(" ".join(filter(None, texts)), []).append(row)
    names = {written: nfc(" ".join(written.replace("\0", " ").split())) for written in rows}
    by_count = sorted(rows, key=lambda written: -len(rows[written]))
    spelt = {spelling(names[written]): names[written] for written in reversed(by_count)}
    named: dict[str, list[int]] = {}
    for name, own in zip(names.values(), rows.values(), strict=True):
        if not 0 < len(name) <= limits.NAME_CHARACTERS:
            problem = f"the system needs a name of 1 to {limits.NAME_CHARACTERS} characters."
            raise table.source.error(table.numbers[own[0]], problem)
        if (usual := spelt[spelling(name)]) != name:
            table.source.reading.notes.append(f"'{name}' is read as '{usual}'.")
        named.setdefault(usual, []).extend(own)
    # A bare number, as of a sample or an epoch, needs its column's name in order to say anything.
    heading = f"{table.header[naming[0]]} " * all(
        name[0].isdigit() and len(name) < 6 for name in named
    )
    return {heading + name: sorted(own) for name, own in named.items()}
