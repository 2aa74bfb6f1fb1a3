"""One person's several ratings of one response: a form that was sent twice, or a table in which
something other than the id and the system tells the rows apart."""

import re

import numpy as np
from msgspec.structs import replace

from evalsite.corpus.reading import counted, some
from evalsite.corpus.table import Table
from evalsite.judgements.table import Answers, Judgements, is_answered
from evalsite.stats.samples import Codes, Mask, pair_codes

REPEATS = "repeats"
APART = "apart"  # Rows that share an id or an input are different examples all the same.


def said_of_repeats(table: Table) -> tuple[bool, str]:
    """Whether the user has said `apart`, and which of a person's repeated ratings count."""
    words = {*map(str.strip, re.split("[,|]", table.source.columns.get(REPEATS, "").lower()))}
    which = words - {APART, ""}
    if len(which) > 1 or not which <= {"first", "last", "all"}:
        raise table.source.ask(f"'{REPEATS}' must be first, last, all or {APART}.")
    return APART in words, "".join(which)


def counted_once(
    table: Table, judgements: Judgements, rows: Codes, has_ids: bool = True
) -> tuple[Judgements, Mask]:
    """The judgements without the repeated answers, and which of them still have an answer.

    Repeats that all agree count once. Otherwise the setting `repeats` says which count.
    """
    said = said_of_repeats(table)[1]
    everything = np.ones(len(judgements), bool)
    if said == "all" or (owners := _owners(judgements)) is None:
        return judgements, everything
    answers, has_lost, has_left = {}, ~everything, ~everything
    for name, given in judgements.answers.items():
        later, earlier = _repeated(owners, given, from_the_end=said == "last")
        if not said and len(differing := np.flatnonzero(given[later] != given[earlier])):
            if judgements.has_preferences:
                return judgements, everything  # An arena shows one pair to one person many times.
            pair = np.array([earlier[differing[0]], later[differing[0]]])
            raise _question(table, judgements[pair], rows[pair], len(later), has_ids)
        answers[name] = own = given.copy()
        own[later], has_lost[later] = np.nan if own.dtype == float else None, True
        has_left |= is_answered(own)
    why = "the same person's rating again" + f"; the {said} counts" * bool(said)
    table.source.reading.leave_out(int(has_lost.sum()), why)
    return replace(judgements, answers=answers), has_left | ~has_lost


def has_repeats(judgements: Judgements) -> bool:
    owners, columns = _owners(judgements), judgements.answers.values()
    return owners is not None and any(len(_repeated(owners, one)[0]) for one in columns)


def _owners(judgements: Judgements) -> Codes | None:
    """A number for each person and response, or -1 for no named person. None if none repeats."""
    is_named = judgements.by_person & ~judgements.rater.among([""])
    if not is_named.any():
        return None
    owners = judgements.unit.codes
    sides = [judgements.system, *[judgements.opponent] * judgements.has_preferences]
    for column in (*sides, judgements.rater):
        owners = pair_codes(owners, column.codes)
    return None if owners.max() + 1 == len(owners) else np.where(is_named, owners, -1)


def _repeated(owners: Codes, answers: Answers, from_the_end: bool = False) -> tuple[Codes, Codes]:
    """The rows that answer again, and for each the row that answered first."""
    rows = np.flatnonzero(is_answered(answers) & (owners >= 0))[:: -1 if from_the_end else 1]
    _, firsts, inverse = np.unique(owners[rows], return_index=True, return_inverse=True)
    earlier = rows[firsts[inverse]]
    return rows[rows != earlier], earlier[rows != earlier]


def _question(table: Table, pair: Judgements, rows: Codes, count: int, has_ids: bool) -> Exception:
    one, (first, second) = next(iter(pair)), (table.numbers[row] for row in rows.tolist())
    apart = f"{APART}," * said_of_repeats(table)[0]
    both = table.take(rows)
    others = [name for at, name in enumerate(both.header) if len(set(both.texts(at))) > 1]
    may_recur = not has_ids and not apart
    return table.source.ask(
        f"'{one.rater}' gave '{one.system}' different ratings on example {one.unit}, in "
        f"{table.source.unit}s {first} and {second}. It has {counted(count, 'such repeat')}."
        + f" The two differ in {some(others)}." * bool(others)
        + " They may be further examples with the same input." * may_recur,
        f"If so, add --column {REPEATS}={APART}, or name the id. "
        * may_recur
        + f"Say which count with --column {REPEATS}={apart}first, {apart}last or {apart}all. "
        "If another column tells them apart, add it, as in --column id=dialogue,turn or "
        "--column criterion=NAME.",
    )
