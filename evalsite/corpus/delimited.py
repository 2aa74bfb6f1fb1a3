"""CSV and TSV, and telling them from plain text.

Python's csv module reads what people type, and names the line that it can't read. polars is many
times quicker, but takes longer to import than a small file takes to read, and it needs the quoting
to be regular. So polars gets the large, regular files, and both give the same table.
"""

import csv
import re
from collections.abc import Sequence
from itertools import islice
from typing import NamedTuple

from evalsite.corpus import limits
from evalsite.corpus.columns import DATASET_FIELDS, OUTPUT_FIELDS, key, keys_of
from evalsite.corpus.grids import EMPTY, REPEATED_HEADER, table_of_rows, trimmed
from evalsite.corpus.headers import ROWS_SEARCHED, find_header
from evalsite.corpus.marked_lines import table_of_marked_lines
from evalsite.corpus.questions import option
from evalsite.corpus.source import Source
from evalsite.corpus.table import SPILLED, Table, require_fits

LARGE_BYTES = 1024**2

_FORMATS = {
    "\t": "TSV",  # a tab comes first, so that a single column keeps its commas
    ",": "CSV",
    ";": "CSV with semicolons",
    "|": "CSV with bars",
    " ": "R's table",
}
_R_TABLE = re.compile(r'("[^"\n]*" )*"[^"\n]*"\r?\n"1" ')
_QUOTED = re.compile(r'"(?:[^"]|"")*+"')
_NAME = re.compile(r"|[^\W\d][\w.:-]*( [\w-]+){0,2}(?<!\.)|0")
_TEXT_KEYS = keys_of(DATASET_FIELDS["reference"], OUTPUT_FIELDS["response"])


class _Layout(NamedTuple):
    """Ordered by how surely the file is laid out so."""

    known: int  # familiar names in the header, counted up to 2
    is_even: bool  # the header has several cells, and the next row has as many
    earliness: int
    width: int
    separator: str
    position: int  # of the header's line, or -1 for none


def read_delimited(source: Source) -> Table | None:
    """None for plain text."""
    csv.field_size_limit(max(csv.field_size_limit(), limits.LINE_CHARACTERS))
    if source.kind == "ratings" and (spaced := _read_spaced(source)) is not None:
        return spaced
    if (layout := _find_layout(source)) is None:
        return table_of_marked_lines(source)
    separator, skipped = layout.separator, max(layout.position, 0)
    source.reading.format = _FORMATS[separator] if layout.width > 1 else "a single column"
    source.reading.header_row = layout.position + 1
    if separator != " " and source.head.count('"') == source.head.count('\\"') > 1:
        raise source.error(
            None,
            'every double quote has a backslash before it (\\"), which would stay in the texts. '
            "Save the table without an escape character, or as JSON Lines.",
        )
    if source.size > limits.TABLE_CELLS and separator != " ":
        marks = (block.count(separator) + block.count(source.line_end) for block in source.blocks())
        source.require_few_cells(sum(marks))
    if source.size > LARGE_BYTES and layout.position >= 0 and separator != " ":
        table = _read_regular(source, skipped, separator)
        if table is not None:
            return table
    numbers, rows = _rows(source, skipped, separator)
    if layout.position < 0:
        return table_of_rows(source, [], numbers, rows)
    if not rows:
        raise source.ask(f"there is no line {layout.position + 1:,} to be the header.")
    names, rows, numbers = rows[0], rows[1:], numbers[1:]
    if list(names) == ["", "0"]:  # pandas' names for the index and for a Series that has none
        names = ["", "response"]
    elif _has_row_names(source, separator, names, rows):
        names = ["", *names]
    elif separator == ",":
        _refuse_shifted_rows(source, len(names), numbers, rows)
    _refuse_broken_rows(source, len(trimmed(names)), numbers, rows)
    return table_of_rows(source, names, numbers, rows)


def _read_spaced(source: Source) -> Table | None:
    """WMT's scores have any white space between their cells. A table of texts can't be so."""
    first = source.head.partition("\n")[0].strip()
    names = first.split()
    if " " not in first or re.search(r'[\t,;|"]', first) or source.choices.get("header_row") == 0:
        return None
    top = [line.split() for line in islice(source.lines(), ROWS_SEARCHED)]
    if len(names) < 3 or len(top) < 3 or {len(row) for row in top if row} != {len(names)}:
        return None
    rows = [line.split() for line in source.lines()]
    if short := [number for number, row in enumerate(rows, 1) if 0 < len(row) < len(names)]:
        raise source.error(short[0], "a cell is missing, and white space can't show which.")
    source.reading.format, source.reading.header_row = "text with white space between cells", 1
    return table_of_rows(source, names, range(2, len(rows) + 1), rows[1:])


def _find_layout(source: Source) -> _Layout | None:
    chosen = source.choices.get("header_row")
    top = list(islice(source.lines(), ROWS_SEARCHED + (chosen or 0)))
    separators = " " if _R_TABLE.match(source.head) else "\t,;|"
    layouts = [found for one in separators if (found := _layout(source, top, one))]
    if not layouts:
        return None
    layout = max(layouts, key=lambda one: one[:4])
    if source.name.suffix.lower() in (".csv", ".tsv") or chosen or layout.separator == " ":
        return layout
    if chosen is None and _has_clear_header(top, layout):
        return layout
    filled = [line.strip() for line in top if line.strip()]
    # Outputs need no such question, since one line too many is refused by their count.
    is_series = filled[:1] == ["0"] and not all(map(str.isdigit, filled))
    if is_series and chosen is None and source.kind != "outputs":
        raise source.ask(
            "the first line is '0', which pandas writes as the name of a column. Delete that line.",
            "If it is a text, add --header-row 0.",
        )
    if len(filled) > 1 and all("\t" in line for line in filled):
        # No text has a tab in every line. These are columns, perhaps of ids, without a header.
        return _Layout(0, True, 0, 2, "\t", -1)
    if chosen is None and _is_quoted_column(source):
        return _Layout(0, False, 0, 1, "\t", -1)
    return None


def _is_quoted_column(source: Source) -> bool:
    """A CSV writer puts quotes around just those texts that hold a comma or a quote."""
    lines = [line for line in source.head.replace("\r", "").split("\n")[:-1] if line]
    quoted = [bool(_QUOTED.fullmatch(line)) for line in lines]
    if len(lines) > 2 and all(line[0] == line[-1] == '"' for line in lines):
        raise source.ask(
            "every line is in double quotes. If they are no part of the texts, name the file "
            ".jsonl if it is JSON, or else .csv, with a header.",
            f"If they are, add {option(source.kind, 'header-row')} 0.",
        )
    needed = ["," in line.strip('"') or '"' in line[1:-1] or line == '""' for line in lines]
    return sum(quoted) > 1 and quoted == needed


def _layout(source: Source, top: list[str], separator: str) -> _Layout | None:
    rows = [_loose_cells(line, separator) for line in top]
    header = find_header(rows, source)
    if header is None or not rows:
        return None
    own, *below = [row for row in rows[max(header.position, 0) :] if trimmed(row)] or [[]]
    widths = {len(row) for row in (below if header.position < 0 else below[:1])}
    is_even = len(own) > 1 and widths <= {len(own)}
    width = len(own) if is_even or header.position >= 0 else 1
    earliness = -header.position if is_even else 0
    return _Layout(min(header.known, 2), is_even, earliness, width, separator, header.position)


def _has_clear_header(top: list[str], layout: _Layout) -> bool:
    """Whether a file that isn't named as a table is one. Sentences have commas too."""
    line, *below = (line for line in top[layout.position :] if line.strip())
    is_first = not "".join(top[: layout.position]).strip()
    if layout.width == 1:
        return is_first and bool(re.fullmatch(r'"?\w+"?', line.strip())) and key(line) in _TEXT_KEYS
    if not all(layout.separator in row for row in below[:2]):
        return False
    names = _loose_cells(line, layout.separator)
    if not all(_NAME.fullmatch(name.strip()) for name in names):
        return False
    if f"{layout.separator} " in line:
        return layout.known > 1  # a sentence puts a space after its commas
    return layout.known > 1 or is_first


def _loose_cells(line: str, separator: str) -> list[str]:
    text = line[:100_000].replace("\r", " ")
    return next(csv.reader([text], delimiter=separator, skipinitialspace=True), [])


def _rows(source: Source, skipped: int, separator: str) -> tuple[list[int], list[Sequence[str]]]:
    """The rows from the header on, and the line on which each starts."""
    lines = (line + "\n" for line in islice(source.lines(), skipped, None))
    if separator == " ":
        lines = (line.replace('\\"', '""') for line in lines)
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=True)
    numbers: list[int] = []
    rows: list[Sequence[str]] = []
    number = skipped + 1
    try:
        for row in reader:
            end = skipped + reader.line_num
            if end > number and separator == "\t" and any("\t" in c and "\n" in c for c in row):
                break  # an opening quote has swallowed rows, up to some later quote
            numbers.append(number)
            rows.append(tuple(row))  # the garbage collector soon stops visiting tuples
            number = end + 1
        else:
            return numbers, rows
    except csv.Error:
        pass
    # Many programs write TSV with no quoting at all. Full rows throughout show that this one did.
    if separator == "\t":
        rows = [line.split("\t", limits.COLUMNS) for line in islice(source.lines(), skipped, None)]
        if len({len(row) for row in rows if "".join(row).strip()}) == 1:
            return list(range(skipped + 1, skipped + 1 + len(rows))), rows
    raise source.error(
        number,
        "a double quote is not closed, or a cell holds a bare line break. Put such text in "
        'double quotes, and write a quote inside it twice ("").',
    )


def _has_row_names(
    source: Source, separator: str, names: Sequence[str], rows: Sequence[Sequence[str]]
) -> bool:
    """R's `write.table` numbers the rows, and gives those numbers no cell in the header."""
    if len(rows) < 2 or not all(len(row) == len(names) + 1 for row in rows if row):
        return False
    if not (numbers := [row[0] for row in rows if row]):
        return False
    if f'\n"{numbers[0]}"{separator}' in source.head:  # Sorted rows keep their numbers.
        return all(map(str.isdecimal, numbers)) and len(set(numbers)) == len(numbers)
    if numbers != list(map(str, range(1, len(numbers) + 1))):
        return False
    if not any(row[-1] for row in rows if row):
        raise source.error(
            None,
            "every row has one cell more than the header. Either the first is R's row number, or "
            "the line ends in a needless separator. Remove the one or the other.",
        )
    return separator != "," or ", " not in source.head  # A comma in every text looks the same.


def _refuse_shifted_rows(
    source: Source, width: int, numbers: Sequence[int], rows: Sequence[Sequence[str]]
) -> None:
    """An unquoted comma shifts a row's cells, and an empty last column would hide that."""
    if width and any(len(row) == width for row in rows):
        for number, row in zip(numbers, rows, strict=True):
            if len(row) > width and row[width - 1].strip():
                raise source.error(number, SPILLED)


def _refuse_broken_rows(
    source: Source, width: int, numbers: Sequence[int], rows: Sequence[Sequence[str]]
) -> None:
    """A line break outside quotes makes two lines of one row, whose cells add up to a full row."""
    short = [at for at, row in enumerate(rows) if len(row) < width and trimmed(row)]
    if 2 * len(short) > len(rows):
        return  # People who type a table leave out the empty cells at the ends of its rows.
    for at in filter(None, short):
        before = next((row for row in reversed(rows[max(at - 3, 0) : at]) if row), ())
        is_sentence = " " in rows[at][0].strip()
        if len(before) + len(rows[at]) - 1 == width and (len(before) < width or is_sentence):
            raise source.error(
                numbers[at],
                "this line seems to go on from the row above. Put text that holds a line break "
                "in double quotes. If it is a row of its own, give it a cell for each column.",
            )


def _read_regular(source: Source, skipped: int, separator: str) -> Table | None:
    """None unless every quote is where RFC 4180 allows it, and no row is wider than the header."""
    text = "".join(source.blocks())
    if "\r" in text:
        text = text.replace("\r\n", "\n")
    text = text.split("\n", skipped)[-1]
    edge = re.escape(separator) + "\n"
    regular = rf'(?:[^"]*+(?<![^{edge}])"[^"]*+(?:""[^"]*+)*+"(?![^{edge}]))*+[^"]*+'
    if "\r" in text or ('"' in text and not re.fullmatch(regular, text)):
        return None
    names = next(csv.reader([text[: text.find("\n")]], delimiter=separator), [])
    lines = text.count("\n") + (not text.endswith("\n"))
    if len(names) < 2 or trimmed(names) != names or len(names) * lines > limits.TABLE_CELLS:
        return None
    require_fits(source, len(names), 0)

    import polars as pl

    data = text.encode()
    del text
    try:
        frame = pl.read_csv(
            data, has_header=False, separator=separator, infer_schema=False
        ).fill_null("")
    except pl.exceptions.PolarsError:
        return None
    if frame.row(0) != tuple(names):
        return None
    if (frame[:, -1] == "").any():
        cells = frame.select(pl.all().str.count_matches(separator, literal=True).sum())
        filled = int(frame.select(pl.any_horizontal(pl.all() != "").sum()).item())
        if data.count(separator.encode()) - sum(cells.row(0)) < filled * (len(names) - 1):
            return None  # A row is short, perhaps because a line break has cut it.
    numbers = pl.int_range(skipped + 1, skipped + 1 + frame.height, eager=True)
    if frame.height != lines:
        if separator == "\t":
            return None  # an opening quote may have swallowed rows
        breaks = frame.select(pl.sum_horizontal(pl.all().str.count_matches("\n"))).to_series()
        numbers += breaks.cum_sum() - breaks
    is_blank, is_header = frame.select(
        blank=pl.all_horizontal(pl.all().str.strip_chars() == ""),
        header=pl.all_horizontal(pl.nth(i) == name for i, name in enumerate(names)),
    )
    if not (is_kept := ~(is_blank | is_header)).any():
        return None
    source.reading.leave_out(int(is_blank[: is_kept.arg_true()[-1]].sum()), EMPTY)
    source.reading.leave_out(int(is_header.sum()) - 1, REPEATED_HEADER)
    numbers = numbers.filter(is_kept)
    first, last = numbers[0], numbers[-1]
    is_unbroken = last - first + 1 == len(numbers)
    columns = frame.filter(is_kept).get_columns()
    return Table(
        source, names, columns, range(first, last + 1) if is_unbroken else numbers.to_list()
    )
