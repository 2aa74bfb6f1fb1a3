"""Several sheets of a workbook as one table, with a column for the sheet's name."""

from evalsite.corpus.columns import key
from evalsite.corpus.reading import some
from evalsite.corpus.source import Source
from evalsite.corpus.table import Table, require_fits

ALL_SHEETS = "*"  # No sheet can have this name.
SHEET_COLUMN = "sheet"


class SheetRow(int):
    """A row's number in the pooled table. Messages show its number in its own sheet."""

    place: str

    def __str__(self) -> str:
        return self.place


def pooled(source: Source, sheets: dict[str, Table], must_be_alike: bool) -> Table:
    """Columns are matched by name. A sheet with other columns may be a summary of the rest."""
    places = {
        sheet: {_spelling(name): at for at, name in enumerate(table.header)}
        for sheet, table in sheets.items()
    }
    first, *others = sheets
    if must_be_alike and (odd := [s for s in others if places[s].keys() != places[first].keys()]):
        raise source.ask(
            f"'{first}' has other columns than {some(odd)}.",
            "Name the sheets to pool, as in --sheet NAME,NAME.",
        )
    names: dict[str, str] = {}
    for sheet, table in sheets.items():
        if len(places[sheet]) < len(table.header):
            raise source.error(None, f"two columns of '{sheet}' have one name. Rename one.")
        for name, position in places[sheet].items():
            names.setdefault(name, table.names[position])
    require_fits(source, len(names), sum(map(len, sheets.values())))
    columns = [
        [cell for sheet, table in sheets.items() for cell in table.cells(places[sheet].get(name))]
        for name in names
    ]
    numbers: list[int] = []
    for sheet, table in sheets.items():
        for number in table.numbers:
            numbers.append(row := SheetRow(len(numbers) + 1))
            row.place = f"{number} of '{sheet}'"
    owners = [sheet for sheet, table in sheets.items() for _ in table.numbers]
    whole = Table(source, [*names.values(), SHEET_COLUMN], [*columns, owners], numbers)
    whole.uncalculated = [
        position
        for position, name in enumerate(names)
        if any(places[sheet].get(name) in table.uncalculated for sheet, table in sheets.items())
    ]
    source.reading.notes.append(f"The sheets {some(list(sheets), 20)} are pooled.")
    return whole


def _spelling(name: str) -> str:
    return key(name) or name
