"""Plain text: one reference a line."""

from collections.abc import Iterator
from itertools import islice

from evalsite.corpus.marked_lines import ask_if_marked
from evalsite.corpus.model import Dialogue, Turn
from evalsite.corpus.source import Source
from evalsite.corpus.tables import read_table

FORMAT = "plain text, one reference a line"


def recognises(source: Source) -> bool:
    return read_table(source) is None


def read(source: Source) -> Iterator[tuple[int, Dialogue]]:
    ask_if_marked(source, [*islice(filter(str.strip, source.lines()), 200)])
    blank = None
    for number, line in enumerate(source.lines(), 1):
        if not line.strip():
            blank = blank or number
        elif blank:
            # Skipping it could pair every later reference with the wrong output.
            raise source.error(
                blank, "the reference is empty. Fill it in, or delete it and its outputs."
            )
        else:
            name = str(next(source.numbers))
            yield number, Dialogue(name, (Turn("system", line.strip(), id=name),), source.split)
