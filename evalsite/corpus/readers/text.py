"""Plain text: one reference a line."""

from collections.abc import Iterator

from evalsite.corpus.model import Dialogue, Turn
from evalsite.corpus.source import Source
from evalsite.corpus.tables import read_table

FORMAT = "plain text, one reference a line"


def recognises(source: Source) -> bool:
    return read_table(source) is None


def read(source: Source) -> Iterator[tuple[int, Dialogue]]:
    blank, count, joined = None, 0, 0
    for number, line in enumerate(source.lines(), 1):
        if not line.strip():
            blank = blank or number
        elif blank:
            # Skipping it could pair every later reference with the wrong output.
            raise source.error(
                blank, "the reference is empty. Fill it in, or delete it and its outputs."
            )
        else:
            count, joined = count + 1, joined + ("||" in line)
            name = str(next(source.numbers))
            yield number, Dialogue(name, (Turn("system", line.strip(), id=name),), source.split)
    if joined == count > 1:
        raise source.error(
            None,
            "every line has '||', so it seems to hold an input and its reference, or several "
            "references. Save it as a table, with columns such as context, ref1 and ref2.",
        )
