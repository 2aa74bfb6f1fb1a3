"""Leaving out the rows that the user names, as in `without=status=failed,status=skipped`."""

from collections.abc import Iterator

from evalsite.corpus.numbers import plain_text
from evalsite.corpus.table import Table, as_text

WITHOUT = "without"


def conditions(table: Table) -> Iterator[tuple[int, str, str]]:
    """Each one's column and value, and the whole as it was typed."""
    for name, value, typed in _typed_conditions(table):
        yield table.chosen(WITHOUT, name)[0], value, typed


def _typed_conditions(table: Table) -> Iterator[tuple[str, str, str]]:
    said = table.source.columns.get(WITHOUT, "")
    for part in [] if said.lower() in ("", "none") else said.replace("|", ",").split(","):
        name, equals, value = map(str.strip, part.rpartition("="))
        if not equals or not name:
            raise table.source.ask(f"'{part}' is not of the form COLUMN=VALUE, or none.")
        yield name, plain_text(value), part.strip()


def without_named_rows(table: Table, will_open: bool = False) -> Table:
    """Where the caller `will_open` a list of rows, it calls this again for the list's columns."""
    done = table.source.cache.setdefault(WITHOUT, set())
    for name, value, typed in list(_typed_conditions(table)):
        if typed in done or (will_open and table.position(name) is None):
            continue
        done.add(typed)
        position = table.chosen(WITHOUT, name)[0]
        unwanted = {value or "[]", value}  # An empty list is an empty cell.
        cells = enumerate(table.cells(position))
        kept = [row for row, cell in cells if plain_text(as_text(cell)) not in unwanted]
        if len(kept) == len(table):
            table.source.reading.notes.append(f"No row has {typed}.")
        table.source.reading.leave_out(len(table) - len(kept), typed)
        before, table = table, table.take(kept)
        table.left_out = [*before.left_out, *set(before.numbers).difference(table.numbers)]
    return table
