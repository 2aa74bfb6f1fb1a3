"""Plain text whose lines each hold several texts, as in `inform(food=thai) & It is Thai.`"""

import re
from collections.abc import Sequence
from shlex import quote

from evalsite.corpus.grids import table_of_rows
from evalsite.corpus.source import Source
from evalsite.corpus.table import BETWEEN, Table, mark_in

_MARK = re.compile(r"\|\|+|(?i:<sep>|\[sep\])|(?<=\s)(?:[&|]|[-=]>|::+|#{2,}|__\w+__)(?=\s)")


def ask_if_marked(source: Source, lines: Sequence[str]) -> None:
    if len(lines) < 2 or source.has_chosen(BETWEEN):
        return
    for mark in dict.fromkeys(_MARK.findall(lines[0])):
        if all(mark in line for line in lines):
            question = source.ask(
                f"every line has '{mark}', so it seems to hold an input and its reference, or "
                "several references.",
                f"To make columns of the parts, add --column {BETWEEN}={quote(mark)}. If a line "
                f"is one text, add --column {BETWEEN}=.",
            )
            question.decides, question.found = [BETWEEN], {BETWEEN: mark}
            raise question


def table_of_marked_lines(source: Source) -> Table | None:
    """None unless the user has named a mark, and the first line of a dataset has it."""
    mark, first = mark_in(source), source.head.lstrip().partition("\n")[0]
    if source.kind != "dataset" or not mark or mark not in first:
        return None
    # `B&B` is one word where the mark stands between spaces.
    spaced = re.compile(rf"\s{re.escape(mark)}\s")
    separator = spaced if spaced.search(first) else re.compile(re.escape(mark))
    rows = list(map(separator.split, source.lines()))
    # Only a mark that no sentence has may stand between any number of references.
    fewest = min((len(row) for row in rows if len(row) > 1), default=1)
    wider = [number for number, row in enumerate(rows, 1) if len(row) > fewest]
    if wider and not re.match(r"\|\||[<\[_]", mark):
        problem = f"this line has '{mark}' more often than others, so one may belong to a text."
        raise source.error(wider[0], f"{problem} Save the file as a table.")
    source.reading.format, source.reading.header_row = f"plain text, cut at '{mark}'", 0
    table = table_of_rows(source, [], range(1, len(rows) + 1), rows)
    table.mark = ""  # It has done its work, and must not cut the references again.
    return table
