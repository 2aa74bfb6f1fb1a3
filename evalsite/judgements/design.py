"""Who rated what, numbered once for all the questions of a table."""

import numpy as np

from evalsite.errors import InputError
from evalsite.judgements.labels import Labels
from evalsite.judgements.table import Answers, Judgements
from evalsite.stats.samples import Codes, Mask, pair_codes, renumber


class RatingDesign:
    """The table's rows, sorted by system so that each system's are one slice.

    Numbers follow the sorted names, so the order of the rows can't change a resampled test.
    """

    def __init__(self, table: Judgements) -> None:
        units, systems, raters = (one.sorted() for one in (table.unit, table.system, table.rater))
        self.table = table
        self.unit_ids, self.system_names = tuple(units.names), systems.names
        self.dialogues = _dialogue_of_each_unit(units, table.dialogue)
        # NumPy sorts small integers by counting, which is several times faster.
        small = systems.codes.astype(np.min_scalar_type(len(systems.names)))
        self.order = np.argsort(small, kind="stable")
        ends = np.cumsum(np.bincount(systems.codes)).tolist()
        self.system_rows = list(map(slice, [0, *ends], ends))

        self.units, self.systems = units.codes[self.order], systems.codes[self.order]
        self.by_person = table.by_person[self.order]
        # The empty name sorts first, so an unknown rater is numbered -1. So is a rule.
        known = raters.codes[self.order] - int("" in raters.names[:1])
        self.raters = np.where(self.by_person, known, -1)
        self.cells = pair_codes(self.dialogues[self.units], self.raters + 1)
        shared = table.response[self.order]
        self._is_shared = ~shared.among([""])
        self.responses = response_codes(self.units, self.systems, shared)

    def answers(self, key: str) -> Answers:
        found = self.table.answers.get(key)
        return np.full(len(self.order), np.nan) if found is None else found[self.order]

    def once_a_person(self, wanted: Mask) -> Mask:
        """The wanted rows, less a named person's further ratings of one response."""
        rows = np.flatnonzero(wanted & (self.raters >= 0))
        pairs = pair_codes(renumber(self.responses[rows])[1], self.raters[rows])
        if pairs.max(initial=-1) + 1 == len(rows):
            return wanted
        kept = wanted & (self.raters < 0)
        kept[rows[np.unique(pairs, return_index=True)[1]]] = True
        return kept

    def without_copies(self, wanted: Mask) -> Mask:
        """The wanted rows, less those that credit a judgement to further systems."""
        rows = np.flatnonzero(wanted & self._is_shared)
        if not len(rows):
            return wanted
        judgements = pair_codes(renumber(self.responses[rows])[1], self.raters[rows] + 1)
        # Unnamed raters can't be told apart, so keep all the rows of the system that has most.
        copies = pair_codes(judgements, self.systems[rows])
        rank = np.bincount(copies)[copies] * len(self.system_names) - self.systems[rows]
        best = np.zeros(judgements.max() + 1, np.intp)
        np.maximum.at(best, judgements, rank)
        kept = wanted.copy()
        kept[rows] = rank == best[judgements]
        return kept


def response_codes(units: Codes, systems: Codes, response_ids: Labels) -> Codes:
    """A number for each row's response. Systems that gave the same one share it."""
    shared = response_ids.codes + systems.max(initial=0) + 1
    return pair_codes(units, np.where(response_ids.among([""]), systems, shared))


def dialogue_names(table: Judgements) -> dict[str, str]:
    """Each unit's dialogue, or "" where no row names one. A unit in two is refused."""
    _dialogue_of_each_unit(table.unit, table.dialogue)
    named = np.flatnonzero(~table.dialogue.among([""]))
    found = np.full(len(table.unit.names), -1)
    found[table.unit.codes[named]] = table.dialogue.codes[named]
    names, used = [*table.dialogue.names, ""], renumber(table.unit.codes)[0]
    pairs = zip(used.tolist(), found[used].tolist(), strict=True)
    return {table.unit.names[unit]: names[dialogue] for unit, dialogue in pairs}


def _dialogue_of_each_unit(units: Labels, dialogues: Labels) -> Codes:
    """A unit that names no dialogue is one of its own."""
    named = np.flatnonzero(~dialogues.among([""]))
    dialogues, owners = dialogues[named].sorted(), units.codes[named]
    found = len(dialogues.names) + np.arange(len(units.names))
    found[owners] = dialogues.codes
    if len(clashes := np.flatnonzero(found[owners] != dialogues.codes)):
        unit = owners[clashes[0]]
        both = sorted(dialogues.names[code] for code in (found[unit], dialogues.codes[clashes[0]]))
        raise InputError(
            f"Example {units.names[unit]} is in two dialogues, {both[0]} and {both[1]}. Give every "
            "example an id of its own."
        )
    return renumber(found)[1]
