"""What a reader asks where it would otherwise have to guess."""

import re
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING, Literal

from evalsite.errors import InputError

if TYPE_CHECKING:
    from evalsite.corpus.source import Source

Kind = Literal["dataset", "outputs", "ratings"]


class ColumnsNeeded(InputError):
    """The user has to say how to read a file. Carries what a page needs in order to ask.

    `problem` suits any reader, and `advice` names the options of the commands.
    """

    def __init__(self, problem: str, advice: str = "", file: str = "") -> None:
        super().__init__(f"{problem} {advice}".strip())
        self.file = file
        self.problem = problem
        # The fields that an answer may need. A form shows these first.
        self.about: list[str] = re.findall(r"(\w+)=", advice)
        self.header: list[str] = []
        self.preview: list[list[str]] = []
        self.fields: list[str] = []
        self.required: list[str] = []
        self.found: dict[str, str] = {}
        # The fields that any answer decides, even one that leaves them as they were found.
        self.decides: list[str] = []
        self.header_row: int | None = None  # one that a form starts with, in place of that found
        # The start of the file, as a file of its own, on which a page tries the user's answers.
        self.sample = b""


def option(kind: Kind, name: str) -> str:
    return f"--output-{name}" if kind == "outputs" else f"--{name}"


@contextmanager
def asking(
    source: "Source",
    kind: Kind,
    fields: Collection[str],
    required: Sequence[str],
    always: bool = False,
) -> Iterator[None]:
    """Completes the questions that arise while a file is read.

    Once the user has made a choice, any error may come from it, so it is asked again.
    """
    source.kind = kind
    try:
        yield
    except InputError as error:
        table = source.cache.get("table")
        has_chosen = str(source.name) in source.choices.get("answers", {}) or (
            table is not None and source.columns
        )
        if not isinstance(error, ColumnsNeeded) and not (has_chosen or always):
            raise
        from evalsite.corpus.samples import sample_of

        asked = error if isinstance(error, ColumnsNeeded) else source.ask(str(error), whole=True)
        if table is not None:
            table.describe(asked)
        asked.fields, asked.required = list(fields), list(required)
        asked.sample = sample_of(source)
        raise asked from None
