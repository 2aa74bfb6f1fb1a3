"""A table whose cells stay text, held as columns, and the roles that its columns have."""

import re
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any, TypeAlias, TypeVar

import msgspec

from evalsite.corpus import limits
from evalsite.corpus.checks import nfc
from evalsite.corpus.columns import Fields, candidates, is_index, key
from evalsite.corpus.questions import ColumnsNeeded, option
from evalsite.corpus.reading import counted, some
from evalsite.corpus.source import Source
from evalsite.errors import InputError

if TYPE_CHECKING:
    import numpy as np
    import polars as pl
    from numpy.typing import NDArray

T = TypeVar("T")
# A large file's columns stay in polars, as texts with no nulls, until a reader asks for them.
Column: TypeAlias = "list[Any] | pl.Series"

BETWEEN = "between"  # The setting with the mark that stands between the parts of a cell.
JOINED_BY = {"id": ":", "system": " "}  # These fields may take several columns.
SPILLED = (
    "the row has more cells than the header. "
    "Name every column, and put text that holds the separator in double quotes."
)
_NUMBER = re.compile(r"[-+]?[\d.,]+([eE][-+]\d+)?")
_WORDS = re.compile(r"[^\W\d_][.,!?]? +[^\W\d_]|[\u0e00-\u0eff\u3040-\u9fff]{4}")


class Table:
    def __init__(
        self,
        source: Source,
        names: Sequence[str],
        columns: Sequence[Column],
        numbers: Sequence[int],
    ) -> None:
        """`numbers` has each row's line, or its number in the sheet or the JSON list."""
        require_fits(source, len(names), len(numbers))
        self.source = source
        # As they were written, so some may be empty or equal. In `header` each is its own.
        self.names = [" ".join(name.split()) for name in names]
        self.header = _distinct(self.names)
        self.numbers = numbers
        self._columns = list(columns)
        # Where a table of one column had empty rows: among outputs, those are empty outputs.
        self.blank_numbers: Sequence[int] = ()
        # The first line of delimited text that has more cells than the header.
        self.spilled = 0
        # By a column's position, the JSON records that lack its key.
        self.lacking: dict[int, list[int]] = {}
        # By a column's position, the rows in which a sheet may show a value otherwise.
        self.formatted: dict[int, list[int]] = {}
        self.other_sheets: list[str] = []
        # A sheet's columns of formulas that have no stored results.
        self.uncalculated: list[int] = []
        # The column of each field that has one, for a question about the others.
        self.found: dict[str, str] = {}
        # The parts of each column that is made of several others, whose names it lists.
        self.joint: dict[int, list[int]] = {}
        # The numbers of the rows that the user has left out.
        self.left_out: list[int] = []
        # In a pooled table, the column with each row's sheet or file.
        self.owners: int | None = None

    @cached_property
    def mark(self) -> str:
        return mark_in(self.source)

    def __len__(self) -> int:
        return len(self.numbers)

    def take(self, rows: "Sequence[int] | NDArray[np.intp]") -> "Table":
        """The table of these rows alone."""
        rows = rows.tolist() if hasattr(rows, "tolist") else list(rows)
        columns = [
            [column[row] for row in rows] if isinstance(column, list) else column.gather(rows)
            for column in self._columns
        ]
        part = Table(self.source, self.names, columns, [self.numbers[row] for row in rows])
        part.spilled, part.formatted, part.found = self.spilled, self.formatted, self.found
        part.lacking, part.owners, part.mark = self.lacking, self.owners, self.mark
        part.joint, part.left_out = self.joint, self.left_out
        part.other_sheets, part.uncalculated = self.other_sheets, self.uncalculated
        return part

    def places(self) -> list[int]:
        """Each row's place from 1, counting those that the user has left out."""
        if not self.left_out or len(set(self.numbers)) < len(self):
            return list(range(1, len(self) + 1))
        places = {
            number: at for at, number in enumerate(sorted([*self.numbers, *self.left_out]), 1)
        }
        return [places[number] for number in self.numbers]

    def cells(self, position: int | None, most: int | None = None) -> list[Any]:
        """A column as it was written. JSON may hold lists, numbers and None there."""
        if position is None:
            return [""] * len(self)
        column = self._columns[position][:most]
        return column if isinstance(column, list) else column.to_list()

    def texts(self, position: int | None) -> list[str]:
        """A column of single values, without the spaces around them."""
        cells = self.cells(position)
        try:
            return list(map(str.strip, cells))
        except TypeError:
            return [self.text(*pair, position).strip() for pair in enumerate(cells)]

    def text(self, row: int, cell: Any, position: int | None) -> str:
        if isinstance(cell, list | dict):
            name = self.header[position or 0]
            error = self.source.error(
                self.numbers[row], f"'{name}' must be one value, not several."
            )
            if field := next((one for one, own in self.found.items() if own == name), ""):
                flag = f"{option(self.source.kind, 'column')} {field}="
                advice = f"Add {flag}NAME for another column, or {flag} for none."
                raise self.source.ask(str(error), advice, whole=True)
            raise error
        return "" if cell is None else str(cell)

    def coded(self, position: int | None) -> "tuple[list[str], NDArray[np.intp]]":
        """A column's distinct texts in the order of their first rows, and each row's index in them.

        The texts are stripped and in NFC, and a list or an object is given as JSON.
        """
        import numpy as np

        if position is None:
            return [""], np.zeros(len(self), np.intp)
        codes: Any
        if isinstance(column := self._columns[position], list):
            if set(map(type, column)) - {str}:
                column = list(map(as_text, column))
            written, codes = _numbered(column)
        else:
            import polars as pl

            distinct = column.unique(maintain_order=True)
            written = distinct.to_list()
            codes = column.cast(pl.Enum(distinct)).to_physical().to_numpy()
        texts, merged = _numbered(list(map(nfc, map(str.strip, written))))
        return texts, np.array(merged, np.intp)[np.asarray(codes, np.intp)]

    def is_prose(self, position: int) -> bool:
        """Whether a column holds sentences, to judge by its first cells."""
        texts = [text for cell in self.cells(position, 50) if (text := as_text(cell).strip())]
        return 2 * sum(bool(_WORDS.search(text[:200])) for text in texts) >= max(len(texts), 1)

    def is_numeric(self, position: int) -> bool:
        texts = [text for cell in self.cells(position, 50) if (text := as_text(cell).strip())]
        return 2 * sum(bool(_NUMBER.fullmatch(text)) for text in texts) > len(texts)

    def is_empty(self, position: int) -> bool:
        if isinstance(column := self._columns[position], list):
            return all(cell is None or cell == "" for cell in column)
        return bool((column == "").all())

    def position(self, name: str) -> int | None:
        """The column with this name or number, or at this dotted path into its cells."""
        if name in self.header:
            return self.header.index(name)
        keys = [key(written) for written in self.header]
        if key(name) and not re.fullmatch(r"#\d+", name) and keys.count(key(name)) == 1:
            return keys.index(key(name))
        if (number := re.fullmatch(r"#?(\d{1,4})", name)) and 0 < int(number[1]) <= len(keys):
            return int(number[1]) - 1
        for start in [i for i, written in enumerate(self.header) if name.startswith(f"{written}.")]:
            steps = name[len(self.header[start]) + 1 :].split(".")
            cells = [_at(cell, steps, self.mark) for cell in self.cells(start)]
            if any(cell is not None for cell in cells):
                return self.add(name, cells)
        return None

    def add(self, name: str, cells: list[Any]) -> int:
        """Adds a column that is derived from others, and returns its position."""
        self.names.append(name)
        self.header.append(name)
        self._columns.append(cells)
        return len(self.header) - 1

    def add_joint(self, positions: list[int], field: str) -> str:
        """Adds a column that is made of these, and returns its name."""
        rows = zip(*map(self.texts, positions), strict=True)
        # A system may lack a setting that others have, but an id needs all its parts.
        is_whole = all if field == "id" else any
        cells = [JOINED_BY[field].join(filter(None, row)) * is_whole(row) for row in rows]
        self.joint[self.add(name := self.name_all(positions), cells)] = positions
        return name

    def chosen(self, field: str, typed: str, several: bool = False) -> list[int]:
        """The columns that the user means. `several` may stand between commas."""
        if not typed:
            return []
        for names in [typed] if typed in self.header else typed.split("|"):
            parts = names.split(",") if several and names not in self.header else [names]
            positions = [self.position(part.strip()) for part in parts if part.strip()]
            if positions and None not in positions:
                return list(dict.fromkeys(p for p in positions if p is not None))
        lacking = [part for part in typed.split(",") if self.position(part.strip()) is None]
        name = (lacking[0] if several and lacking else typed).strip()
        raise self.ask(f"there is no column named '{name}'.", field)

    def claims(
        self,
        fields: Fields,
        chosen: Mapping[str, str],
        several: Collection[str] = (),
        hidden: Collection[int] = (),
    ) -> dict[str, list[int]]:
        """For each field, the user's columns or else the best claims among those not `hidden`."""
        if unknown := [field for field in chosen if field not in fields]:
            known = ", ".join(fields)
            raise self.source.error(None, f"'{unknown[0]}' is not a field. Choose from: {known}.")
        # True and False say something of a row, and are no texts, whatever their name.
        flags = [at for at in range(len(self.names)) if set(map(type, self.cells(at, 5))) == {bool}]
        hidden = [*hidden, *(flags if self.source.kind != "ratings" else ())]
        names = ["" if at in hidden else name for at, name in enumerate(self.names)]
        self._remember(candidates(names, fields), several)
        own = {field: self.chosen(field, name, field in several) for field, name in chosen.items()}
        return self._remember(candidates(names, fields, own), several)

    def _remember(
        self, claims: dict[str, list[int]], several: Collection[str]
    ) -> dict[str, list[int]]:
        self.found = {
            field: self.name_all(positions)
            for field, positions in claims.items()
            if len(positions) == 1
            or (positions and field in several and field in self.source.columns)
        }
        return claims

    def name_all(self, positions: Sequence[int]) -> str:
        """Columns as `chosen` reads them back."""
        if len(positions) == 1:
            return self.header[positions[0]]
        return ",".join(
            self.header[at] if at in self.joint else listed_name(self.header[at], at)
            for at in positions
        )

    def locate(
        self, fields: Fields, required: Collection[str], chosen: Mapping[str, str]
    ) -> dict[str, int]:
        """The position of each field that has a column. Asks where that isn't clear."""
        claims = self.claims(fields, chosen)
        self.refuse_spilled()
        for field, positions in claims.items():
            if len(positions) > 1:
                names = " and ".join(f"'{self.header[position]}'" for position in positions)
                raise self.ask(f"the {field} could be in {names}.", field)
        if lacking := [field for field in required if not claims[field]]:
            raise self.ask(f"there is no column for the {' or the '.join(lacking)}.", *lacking)
        return {field: positions[0] for field, positions in claims.items() if positions}

    def refuse_spilled(self) -> None:
        if self.spilled:
            raise self.source.error(self.spilled, SPILLED)

    def ask(
        self,
        problem: str,
        *fields: str,
        advice: str = "",
        decides: Sequence[str] = (),
        suggests: Mapping[str, str] | None = None,
    ) -> ColumnsNeeded:
        """A question about the columns of these fields. A form starts with what it `suggests`."""
        flag, row = option(self.source.kind, "column"), self.source.reading.header_row
        advice = advice or f"Add {' '.join(f'{flag} {field}=NAME' for field in fields)}."
        advice += f" {self._so_far()}"
        if row and not self.found and self._may_lack_header():
            flag = option(self.source.kind, "header-row")
            advice += f" If row {row} is not the header, add {flag} N, or 0 for none."
        question = self.source.ask(problem, advice)
        question.decides = list(decides)
        self.found |= suggests or {}
        return self.describe(question)

    def _may_lack_header(self) -> bool:
        """A row of data, or a title, has numbers, sentences or empty cells."""
        return any(
            not name or _NUMBER.fullmatch(name) or name.count(" ") > 2 for name in self.names
        )

    def _so_far(self) -> str:
        """Every question shows the whole reading, since another column may be misread too."""
        written = [name for at, name in enumerate(self.header) if at not in self.joint]
        roles = {
            field: [one for one in written if one == named or one in named.split(",")]
            for field, named in self.found.items()
        }
        if not (read := [f"{some(own)} as {field}" for field, own in roles.items() if own]):
            return f"The columns are {some(self.header, 50)}."
        others = [name for name in written if not any(name in own for own in roles.values())]
        rest = f" The other columns are {some(others, 50)}." if others else ""
        return f"Read so far: {'; '.join(read)}.{rest}"

    def describe(self, question: ColumnsNeeded) -> ColumnsNeeded:
        question.header, question.preview, question.found = self.header, self.preview(), self.found
        return question

    def unused(self, roles: Collection[int]) -> list[int]:
        """The columns that have no role, other than empty ones and row numbers."""
        return [
            position
            for position, name in enumerate(self.names)
            if position not in roles
            and not self.is_empty(position)
            and not (is_index(name) and all(str(c).isdigit() for c in self.cells(position, 50)))
        ]

    def settle(self, roles: Mapping[int, str], known: Collection[int] = ()) -> None:
        """Record each column's role. The site first shows any column that is left out, unless it
        is `known` as part of a tool's export."""
        reading, unused = self.source.reading, self.unused(roles)
        for position in self.uncalculated:
            problem = f"'{self.header[position]}' holds formulas that were never calculated."
            if position in roles:
                advice = "Open the workbook in a spreadsheet program, and save it."
                raise self.source.error(None, f"{problem} {advice}")
            reading.notes.append(problem)
        if self.source.choices.get("confirm") and (rest := [p for p in unused if p not in known]):
            names = some([self.header[position] for position in rest])
            raise self.source.ask(f"{names} would be left out.")
        if self.source.choices.get("confirm") and self.other_sheets:
            raise self.source.ask(f"the sheets {some(self.other_sheets)} would be left out.")
        self.source.ask_if_preview_wanted()
        reading.rows, reading.unit = len(self), "row"
        parts = [
            at for whole, own in self.joint.items() for at in own if roles.get(at) == roles[whole]
        ]
        reading.roles = {self.header[at]: roles[at] for at in sorted(roles) if at not in parts}
        reading.columns_left_out = [self.header[position] for position in unused]

    def note_formatted(self, positions: Iterable[int]) -> None:
        """A sheet stores 15% as 0.15, and that is what a column of texts gets."""
        for position in positions:
            if numbers := self.formatted.get(position):
                cells = dict(zip(self.numbers, self.cells(position), strict=True))
                read = [f"'{cells[n]}' in row {n}" for n in numbers if n in cells]
                self.source.reading.notes.append(
                    f"In '{self.header[position]}', the sheet may show "
                    f"{counted(len(read), 'cell')} otherwise than as read: "
                    f"{some(read, 4, quote='')}. To keep what is shown, save the sheet as CSV."
                )

    def preview(self) -> list[list[str]]:
        columns = (self.cells(position, 5) for position in range(len(self.header)))
        return [[as_text(cell)[:200] for cell in row] for row in zip(*columns, strict=True)]


def mark_in(source: Source) -> str:
    """What stands between a cell's parts. The user can't type white space as it is."""
    typed = source.columns.get(BETWEEN, "")
    return " " if typed == "space" else typed.replace("\\n", "\n").replace("\\t", "\t")


def require_fits(source: Source, width: int, height: int) -> None:
    if width > limits.COLUMNS:
        raise source.error(None, f"a table may have {limits.COLUMNS:,} columns at most.")
    source.require_few_cells(width * height)


def converted(table: Table, written: list[Any], convert: Callable[[Any], T]) -> list[T]:
    values: list[T] = []
    try:
        values.extend(map(convert, written))
    except InputError as error:
        raise table.source.error(table.numbers[len(values)], str(error)) from None
    return values


def listed_name(name: str, position: int) -> str:
    """How a column is written in a list of columns."""
    return f"#{position + 1}" if re.search("[,|]", name) else name


def as_text(cell: Any) -> str:
    if isinstance(cell, list | dict):
        return msgspec.json.encode(cell).decode()
    return "" if cell is None else str(cell)


def _distinct(names: Sequence[str]) -> list[str]:
    header: list[str] = []
    for number, name in enumerate(names, 1):
        name = name or f"column {number}"
        header.append(f"{name} (column {number})" if name in header else name)
    return header


def _numbered(texts: list[str]) -> tuple[list[str], list[int]]:
    index = {text: number for number, text in enumerate(dict.fromkeys(texts))}
    return list(index), list(map(index.__getitem__, texts))


def _at(value: Any, steps: Sequence[str], mark: str) -> Any:
    for step in steps:
        if mark and isinstance(value, str):
            value = value.split(mark)
        if isinstance(value, dict):
            value = value.get(step)
        elif isinstance(value, list) and re.fullmatch(r"-?\d{1,9}", step):
            value = value[int(step)] if -len(value) <= int(step) < len(value) else None
        else:
            return None
    return value
