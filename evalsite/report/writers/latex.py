"""A table for a paper. It needs only booktabs."""

from evalsite.report.model import BEATS_ALL, TIES_BEST, Cell, Leaderboard
from evalsite.report.tables import side_by_side, visible
from evalsite.report.writers.latex_text import FOREIGN, FOREIGN_DEFINITION, escape

ROOM = 78  # characters of \small type across the standard article's page
PADDING = 3  # the same measure, between columns
MARKS = {BEATS_ALL: "*", TIES_BEST: r"\dagger", "△": r"\bigtriangleup", "▽": r"\bigtriangledown"}


def write(board: Leaderboard) -> bytes:
    widths = [
        PADDING + max(_width(heading.label) + 2, *(_length(row.cells[index]) for row in board.rows))
        for index, heading in enumerate(board.headings)
    ]
    names = PADDING + max((_width(row.name) for row in board.rows), default=0)
    tables = [_table(board, run) for run in side_by_side(widths, ROOM - names)]
    if any(FOREIGN in table for table in tables):
        tables.insert(0, FOREIGN_DEFINITION)
    remarks = [note for note in board.notes if note not in board.cautions]
    remarks += [f"{key}: {signature}" for key, signature in board.signatures.items()]
    comments = (f"% {visible(line)}" for line in (r"Needs \usepackage{booktabs}.", *remarks))
    return "\n".join([*comments, *tables, ""]).encode()


def _table(board: Leaderboard, run: range) -> str:
    headings = [board.headings[index] for index in run]
    header = ["System", *(escape(f"{heading.label}\xa0{heading.arrow}") for heading in headings)]
    # The braces keep a name that opens with [ or * from joining the \\ before it.
    rows = [[f"{{{escape(row.name)}}}", *(_cell(row.cells[i]) for i in run)] for row in board.rows]
    caption = "Further columns of the previous table." if run.start else _caption(board)
    # Outside the caption, whose length TeX limits.
    notes = "" if run.start else escape(_notes(board))
    lines = [
        r"\begin{table}[htbp]",
        r"\centering\small",
        rf"\begin{{tabular}}{{l{'r' * len(run)}}}",
        r"\toprule",
        " & ".join(header) + r" \\",
        r"\midrule",
        *(" & ".join(row) + r" \\" for row in rows),
        r"\bottomrule",
        r"\end{tabular}",
        rf"\caption[{{{escape(board.title or 'Leaderboard')}}}]{{{escape(caption)}}}",
        *([rf"\smallskip\parbox{{\linewidth}}{{\footnotesize {notes}}}"] if notes else []),
        r"\end{table}",
    ]
    return "\n".join(lines)


def _caption(board: Leaderboard) -> str:
    sentences = [f"{board.title.rstrip('.')}." if board.title else "", board.legend]
    if any(heading.common for heading in board.headings):
        sentences.append("In parentheses: the mean on the examples rated for all systems.")
    return " ".join(filter(None, sentences))


def _notes(board: Leaderboard) -> str:
    sentences = list(board.cautions)
    families: dict[str, list[str]] = {}
    for spread in board.spreads:
        label = f"{spread.family}, mean ± SD over {len(spread.systems)} seeds"
        families.setdefault(label, []).append(f"{spread.label} {spread.text}")
    sentences += [f"{label}: {', '.join(scores)}." for label, scores in families.items()]
    if alphas := [f"{a.label} {a.alpha_text}" for a in board.agreement if a.alpha is not None]:
        sentences.append(f"Krippendorff's α: {', '.join(alphas)}.")
    return " ".join(sentences)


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
