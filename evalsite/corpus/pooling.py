"""Several sheets or files as one table, with a column that says where each row is from."""

from collections.abc import Mapping, Sequence

from evalsite.corpus.columns import key
from evalsite.corpus.source import Source
from evalsite.corpus.table import Table, require_fits

ALL_SHEETS = "*"  # No sheet can have this name.
SHEET_COLUMN = "sheet"
FILE_COLUMN = "file"


class PooledRow(int):
    """A row's number in the pooled table. Messages show its number in its own sheet or file."""

    place: str

    def __str__(self) -> str:
        return self.place


def unlike_the_first(tables: Mapping[str, Table]) -> list[str]:
    """The names of those that have other columns than the first."""
    columns = {name: set(map(_spelling, table.header)) for name, table in tables.items()}
    return [name for name, own in columns.items() if own != next(iter(columns.values()))]


def pooled(
    source: Source, tables: Mapping[str, Table], column: str, owners: Sequence[str]
) -> Table:
    """Columns are matched by name. The last is `column`, which has each table's owner."""
    places = {
        part: {_spelling(name): at for at, name in enumerate(table.header)}
        for part, table in tables.items()
    }
    names: dict[str, str] = {}
    for part, table in tables.items():
        if len(places[part]) < len(table.header):
            raise source.error(None, f"two columns of '{part}' have one name. Rename one.")
        for name, position in places[part].items():
            names.setdefault(name, table.names[position])
    require_fits(source, len(names), sum(map(len, tables.values())))
    columns = [
        [cell for part, table in tables.items() for cell in table.cells(places[part].get(name))]
        for name in names
    ]
    numbers: list[int] = []
    lacking: dict[int, list[int]] = {}
    for part, table in tables.items():
        rows = {own: PooledRow(at) for at, own in enumerate(table.numbers, len(numbers) + 1)}
        for number, row in rows.items():
            row.place = f"{number} of '{part}'"
        numbers += map(rows.__getitem__, table.numbers)
        for position, name in enumerate(names):
            own = table.lacking.get(places[part][name], ()) if name in places[part] else rows
            lacking.setdefault(position, []).extend(rows[one] for one in own if one in rows)
    parts = zip(owners, tables.values(), strict=True)
    columns.append([owner for owner, table in parts for _ in table.numbers])
    whole = Table(source, [*names.values(), column], columns, numbers)
    whole.owners, whole.lacking = len(names), lacking
    whole.uncalculated = [
        position
        for position, name in enumerate(names)
        if any(places[part].get(name) in table.uncalculated for part, table in tables.items())
    ]
    return whole


def _spelling(name: str) -> str:
    return key(name) or name
