"""Columns that fit a wide table's pattern by chance, as `episode_idx` fits {system}_{criterion}."""

from collections import Counter
from collections.abc import Callable
from shlex import quote

from evalsite.corpus.reading import some
from evalsite.corpus.table import Table
from evalsite.judgements.cells import Cells
from evalsite.judgements.metadata import is_metadata
from evalsite.judgements.unexplained import UNUSED, accepts_the_rest, named_unused
from evalsite.judgements.wide import UNNAMED, Part


def without_strays(table: Table, parts: list[Part], cells: Callable[[int], Cells]) -> list[Part]:
    """A column is in doubt if its name is one of bookkeeping, or shares no piece with another's."""
    pieces = {
        at: part.texts | ({} if name == UNNAMED else {"criterion": name})
        for part in parts
        for name, at in part.answers.items()
    }
    times = Counter(pair for own in pieces.values() for pair in own.items())
    shared = {at for at, own in pieces.items() if any(times[pair] > 1 for pair in own.items())}
    doubtful = [
        at
        for at, own in pieces.items()
        if _is_bookkeeping(own) or (len(own) > 1 and at not in shared)
    ]
    if not (plain := pieces.keys() - doubtful):
        return parts
    highest = max((number for at in plain for number in cells(at).numbers.values()), default=0)
    # A system may be called `run2` or `multi_turn`, but then other columns share its criterion.
    doubtful = [
        at
        for at in doubtful
        if at not in shared or is_metadata(pieces[at].get("criterion", UNNAMED))
    ]
    limit = max(10, 2 * highest)
    strays = {at for at in doubtful if max(cells(at).numbers.values(), default=0) > limit}
    unsure = [at for at in doubtful if at not in strays]
    if unsure and not accepts_the_rest(table):
        unused = quote(table.name_all([*named_unused(table), *unsure]))
        raise table.ask(
            f"the pattern also fits {some([table.header[at] for at in unsure])}, which may hold "
            "no ratings.",
            advice=f"To leave that out, add --column {UNUSED}={unused}. Otherwise list all the "
            "columns of ratings in --column criteria=NAME,NAME.",
            decides=[UNUSED],
        )
    strays.update(unsure)
    for part in parts:
        part.answers = {name: at for name, at in part.answers.items() if at not in strays}
    return [part for part in parts if part.answers]


def _is_bookkeeping(pieces: dict[str, str]) -> bool:
    """An example may be called `id7`, and the references are often rated as the system `gold`."""
    names = (text for place, text in pieces.items() if place != "id" and text.lower() != "gold")
    return any(is_metadata(name) and not name.isdigit() for name in names)
