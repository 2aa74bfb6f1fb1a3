"""A table for a paper. It needs only booktabs."""

import re
from collections.abc import Sequence
from itertools import groupby
from typing import NamedTuple

from evalsite.corpus.reading import counted
from evalsite.judgements.judged import CORRECTED
from evalsite.report.model import BEATS_ALL, SOURCES, TIES_BEST, Cell, Heading, Leaderboard, Row
from evalsite.report.suites import MEAN_RANK
from evalsite.report.tables import side_by_side, visible
from evalsite.report.wording import listed
from evalsite.report.writers.latex_text import FOREIGN, FOREIGN_DEFINITION, escape

ROOM = 78  # characters of \small type across the standard article's page
SIZES = {"small": ROOM, "scriptsize": 94}  # A suite takes the smaller type to stay in one table.
LONGEST = 36  # rows on that page
MEANS = "Means over the splits"
PADDING = 2  # the same measure, between columns
MARKS = {BEATS_ALL: "*", TIES_BEST: r"\dagger", "△": r"\bigtriangleup", "▽": r"\bigtriangledown"}


class Panel(NamedTuple):
    """A block of rows under a title."""

    title: str
    columns: Sequence[int | None]  # for each of the table's, the board's; None leaves it blank
    rows: Sequence[Row]


def write(board: Leaderboard) -> bytes:
    """The metrics have a table, and so has each study. A suite has one, with its splits side by
    side or else one below another. A table that is too wide or too long for the page is divided."""
    names = PADDING + max((_width(row.name) for row in board.rows), default=0)
    blocks, notes = _blocks(board, ROOM - names), _notes(board)
    tables: list[str] = []
    for size, room in SIZES.items() if board.splits and len(blocks) > 1 else ():
        if panels := _panels(board, room - names):
            caption = _caption(board, range(len(board.headings)), first=True)
            tables, blocks = (
                [_table(board, panels, caption, " ".join(notes.get("", [])), 1, size)],
                [],
            )
            break
    for shown in blocks:
        scored = _scored(board, shown)
        for start in range(0, len(scored), LONGEST):
            caption = _caption(board, shown, first=not tables)
            caption += f" Continued from row {start + 1:,}." if start else ""
            kept = notes.pop("", []) + notes.pop(board.headings[shown[0]].study, [])
            panel = Panel("", shown, scored[start : start + LONGEST])
            table = _table(board, [panel], caption, " ".join(kept), len(tables) + 1)
            # LaTeX can hold back only so many tables that wait for a page.
            tables.append(table + "\n\\clearpage" * (len(scored) > LONGEST))
    if any(FOREIGN in table for table in tables):
        tables.insert(0, FOREIGN_DEFINITION)
    remarks = [note for note in board.notes if note not in board.cautions]
    remarks += [f"{key}: {signature}" for key, signature in board.signatures.items()]
    comments = (f"% {visible(line)}" for line in (r"Needs \usepackage{booktabs}.", *remarks))
    return "\n".join([*comments, *tables, ""]).encode()


def _groups(board: Leaderboard) -> list[list[int]]:
    groups: dict[tuple[str, str], list[int]] = {}
    for index, heading in enumerate(board.headings):
        key = ("split", heading.split) if heading.split else (heading.kind, heading.study)
        groups.setdefault(key, []).append(index)
    return list(groups.values())


def _blocks(board: Leaderboard, room: int) -> list[list[int]]:
    """The columns of each table."""
    blocks = [
        [own[place] for place in run]
        for own in _groups(board)
        for run in side_by_side([_column_width(board, index) for index in own], room)
    ]
    if not board.splits:
        return blocks
    # A split's columns stay together, if they fit on a page.
    runs = side_by_side([_block_width(board, block) for block in blocks], room)
    return [[index for place in run for index in blocks[place]] for run in runs]


def _panels(board: Leaderboard, room: int) -> list[Panel]:
    """A suite's splits one below another, and then the overall columns, if that fits on a page."""
    groups = sorted(_groups(board), key=lambda own: not board.headings[own[0]].split)
    named = [{_shared_title(board.headings[index]): index for index in own} for own in groups]
    widths: dict[str, int] = {}
    for own in named:
        for title, index in own.items():
            widths.setdefault(title, _column_width(board, index))
    panels = [
        Panel(
            board.headings[group[0]].split or MEANS, [*map(own.get, widths)], _scored(board, group)
        )
        for group, own in zip(groups, named, strict=True)
    ]
    height = sum(len(panel.rows) + 1 for panel in panels)
    return panels if sum(widths.values()) <= room and height <= LONGEST else []


def _shared_title(heading: Heading) -> str:
    """A metric's mean stands in that metric's column."""
    is_mean = heading.kind == "suite" and heading.key != MEAN_RANK
    return heading.title.removeprefix("Mean ") if is_mean else heading.title


def _scored(board: Leaderboard, shown: Sequence[int]) -> list[Row]:
    return [row for row in board.rows if any(row.cells[i].value is not None for i in shown)]


def _table(
    board: Leaderboard,
    panels: list[Panel],
    caption: str,
    notes: str,
    number: int,
    size: str = "small",
) -> str:
    columns = zip(*(panel.columns for panel in panels), strict=True)
    shown = [board.headings[next(i for i in own if i is not None)] for own in columns]
    body = []
    for panel in panels:
        body.append(r"\midrule")
        if panel.title:
            body.append(
                rf"\multicolumn{{{len(shown) + 1}}}{{l}}{{\emph{{{escape(panel.title)}}}}} \\"
            )
        for row in panel.rows:
            cells = ("" if index is None else _cell(row.cells[index]) for index in panel.columns)
            # The braces keep a name that opens with [ or * from joining the \\ before it.
            body.append(" & ".join([f"{{{escape(row.name)}}}", *cells]) + r" \\")
    # Notes stand outside the caption, whose length TeX limits. A float can't break over pages, so
    # notes that would overfill it follow as a paragraph.
    label, fits = f"tab:evalsite-{number}", len(body) + len(notes) / ROOM <= LONGEST + 2
    below = rf"\smallskip\parbox{{\linewidth}}{{\footnotesize {escape(notes)}}}"
    after = rf"{{\footnotesize\noindent Notes on Table~\ref{{{label}}}. {escape(notes)}\par}}"
    lines = [
        r"\begin{table}[htbp]",
        rf"\centering\{size}\setlength{{\tabcolsep}}{{4pt}}",
        rf"\begin{{tabular}}{{l{'r' * len(shown)}}}",
        r"\toprule",
        *(_grouping(shown) if board.splits and len(panels) == 1 else []),
        " & ".join(["System", *map(_stacked, shown)]) + r" \\",
        *body,
        r"\bottomrule",
        r"\end{tabular}",
        rf"\caption[{{{escape(board.title or 'Leaderboard')}}}]{{{escape(caption)}}}",
        rf"\label{{{label}}}",
        *([below] if notes and fits else []),
        r"\end{table}",
        *([after] if notes and not fits else []),
    ]
    return "\n".join(lines)


def _grouping(headings: Sequence[Heading]) -> list[str]:
    """The line of headings that span each split's columns, and the rules under them."""
    titles, rules, start = [""], [], 2
    for title, own in groupby(heading.group_title for heading in headings):
        count = len(list(own))
        titles.append(rf"\multicolumn{{{count}}}{{c}}{{{escape(title)}}}")
        rules.append(rf"\cmidrule(lr){{{start}-{start + count - 1}}}")
        start += count
    return [" & ".join(titles) + r" \\", " ".join(rules)]


def _block_width(board: Leaderboard, block: list[int]) -> int:
    title = PADDING + _width(board.headings[block[0]].group_title)
    return max(title, sum(_column_width(board, index) for index in block))


def _lines(heading: Heading) -> list[str]:
    """A title of several words takes two lines, and that of a corrected score three."""
    start, _, last = heading.title.rpartition(" ")
    starts = re.split(r" (?=\(people)", start) if heading.title.endswith(CORRECTED) else [start]
    return [*filter(None, starts), f"{last}\xa0{heading.arrow}"]


def _stacked(heading: Heading) -> str:
    lines = r"\\{}".join(map(escape, _lines(heading)))
    return rf"\shortstack[r]{{{lines}}}" if len(_lines(heading)) > 1 else lines


def _column_width(board: Leaderboard, index: int) -> int:
    cells = (_length(row.cells[index]) for row in board.rows)
    return PADDING + max(*map(_width, _lines(board.headings[index])), *cells)


def _caption(board: Leaderboard, shown: Sequence[int], *, first: bool) -> str:
    headings = [board.headings[index] for index in shown]
    what = SOURCES[headings[0].kind].title
    study = f" ({headings[0].study})" if headings[0].study else ""
    examples = counted(max(heading.examples for heading in headings), "example")
    source = f" of {board.title.rstrip('.')}" if board.title else ""
    sentences = [f"{what}{study} on {examples}{source}."]
    if board.splits:
        kinds = {"metric" if heading.kind == "suite" else heading.kind for heading in headings}
        what = listed(one.title.lower() for kind, one in SOURCES.items() if kind in kinds)
        splits = dict.fromkeys(heading.split for heading in headings if heading.split)
        sentences = [f"{what.capitalize()} on {listed(splits or board.splits)}."]
    sentences.append(board.legend if first else "Marks and tests are as in the first table.")
    if any(heading.common for heading in headings):
        sentences.append("In parentheses: the mean on the examples rated for all systems.")
    return " ".join(sentences)


def _notes(board: Leaderboard) -> dict[str, list[str]]:
    """By the study that each names. The rest are for the first table."""
    sentences = list(board.cautions)
    families: dict[str, list[str]] = {}
    for spread in board.spreads:
        label = f"{spread.family}, mean ± SD over {len(spread.systems)} seeds"
        families.setdefault(label, []).append(f"{spread.label} {spread.text}")
    sentences += [f"{label}: {', '.join(scores)}." for label, scores in families.items()]
    if alphas := [f"{a.label} {a.alpha_text}" for a in board.agreement if a.alpha is not None]:
        sentences.append(f"Krippendorff's α: {', '.join(alphas)}.")
    notes: dict[str, list[str]] = {}
    for sentence in sentences:
        named = {heading.study for heading in board.headings if f"({heading.study})" in sentence}
        notes.setdefault(named.pop() if len(named) == 1 and not board.splits else "", []).append(
            sentence
        )
    return notes


def _cell(cell: Cell) -> str:
    text = escape(cell.text.replace("-", "−"))
    if cell.best:
        text = rf"\textbf{{{text}}}"
    if raised := "".join(MARKS[mark] for mark in cell.marks) + (
        rf"\mathrm{{{cell.group}}}" if cell.group else ""
    ):
        text += rf"\rlap{{$^{{{raised}}}$}}"  # takes no room, so that the digits line up
    return text if cell.common is None else rf"{text}\quad({cell.common_text})"


def _width(text: str) -> int:
    return len(text) + sum(map(str.isupper, text)) // 2


def _length(cell: Cell) -> int:
    return len(cell.text) + (0 if cell.common is None else len(cell.common_text) + 4)
