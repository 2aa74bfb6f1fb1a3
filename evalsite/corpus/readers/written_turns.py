"""Turns that a cell holds as a transcript, as bare texts, or in pairs.

One cell can't show whether a word is a speaker's name, so each function looks at a whole column.
"""

import re
from typing import Any

from evalsite.corpus import cells
from evalsite.corpus.table import BETWEEN, Table

_END_OF_TURN = re.compile(r"__eou__|<eou>|\|\|\|+")
_NAME = r"#?[^\W\d][\w \xa0.#-]{0,24}"
_SPOKEN = re.compile(rf"\s*(?P<speaker>{_NAME}):\s(?P<text>.*)", re.DOTALL)
_LINE_OF_SPEAKER = re.compile(rf"^ *({_NAME}):\s", re.MULTILINE)
_PROPER_NAME = re.compile(r"[A-Z\d][\w.]*( [A-Z\d]\w*)?")


def as_objects(table: Table, position: int) -> list[Any]:
    """Each cell's turns, with a `speaker` and a `text`. A cell of another form stays as it is."""
    column, mark = list(map(cells.listed, table.cells(position))), table.mark
    speakers = _first_speakers(column)
    turns = []
    for number, cell in zip(table.numbers, with_pairs_opened(column), strict=True):
        if isinstance(cell, str) and (mark or _END_OF_TURN.search(cell)):
            cell = [*filter(str.strip, cell.split(mark) if mark else _END_OF_TURN.split(cell))]
        elif isinstance(cell, str) and _SPOKEN.fullmatch(cell):
            cell = _cut_at_names(table, number, cell, speakers)
        turns.append(_with_speakers(cell))
    return turns


def _with_speakers(cell: Any) -> Any:
    """Bare texts take turns, so their speakers are 1 and 2, unless each starts with a name."""
    if not isinstance(cell, list) or not all(isinstance(one, str) for one in cell):
        return cell
    if all(spoken := [_SPOKEN.fullmatch(text) for text in cell]):
        return [found.groupdict() for found in spoken if found]
    return [{"speaker": str(at % 2 + 1), "text": one} for at, one in enumerate(cell)]


def _first_speakers(column: list[Any]) -> set[str]:
    """The first two names in each transcript."""
    transcripts = (_LINE_OF_SPEAKER.findall(cell) for cell in column if isinstance(cell, str))
    return {name for names in transcripts for name in [*dict.fromkeys(names)][:2]}


def _cut_at_names(table: Table, number: int, text: str, speakers: set[str]) -> list[str]:
    """A reply may have lines such as `Step 1: …` too. Beside a user and a system, they are text."""
    lines = list(_LINE_OF_SPEAKER.finditer(text))
    if cells.are_both_speakers(found[1] for found in lines):
        lines = [found for found in lines if cells.is_speaker(found[1]) or found is lines[0]]
    elif odd := [found[1] for found in lines if found[1] not in speakers]:
        problem = f"'{odd[0]}:' starts a line, and may be a third speaker or part of a turn."
        advice = (
            f"Save the turns as a list, or end each with a mark and add --column {BETWEEN}=MARK."
        )
        raise table.source.ask(str(table.source.error(number, problem)), advice, whole=True)
    starts = [0, *(found.start() for found in lines[1:])]
    return [text[start:end] for start, end in zip(starts, [*starts[1:], None], strict=True)]


def with_pairs_opened(column: list[Any], keeps_names: bool = True) -> list[Any]:
    """Lists of `[question, answer]` or of `[speaker, text]` become lists of turns.

    Without `keeps_names`, the turns of speakers such as `Kim` are bare texts.
    """
    firsts = [str(one[0]) for cell in column[:100] if _holds_pairs(cell) for one in cell]
    if not firsts and not any(map(_holds_pairs, column)):
        return column
    are_short = max(map(len, firsts), default=0) <= 25
    are_names = all(map(_PROPER_NAME.fullmatch, firsts)) or 3 * len(set(firsts)) <= len(firsts)
    are_roles = 2 * sum(map(cells.is_speaker, firsts)) > len(firsts)

    def opened(pairs: list[list[Any]]) -> list[Any]:
        if not (are_roles or (firsts and are_short and are_names)):
            turns = (turn for one in pairs for turn in zip(("user", "system"), one, strict=True))
            return [{"speaker": speaker, "text": text} for speaker, text in turns if text]
        if are_roles or keeps_names:
            return [{"speaker": speaker, "text": text} for speaker, text in pairs]
        return [text for _, text in pairs]

    return [opened(cell) if _holds_pairs(cell) else cell for cell in column]


def _holds_pairs(cell: Any) -> bool:
    return type(cell) is list and bool(cell) and all(type(p) is list and len(p) == 2 for p in cell)
