"""Database results as knowledge triples."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from evalsite.corpus.model import Triple

_NAMING = ("name", "title", "poi", "event", "track", "trainid")
# The in-car corpus and MultiWOZ write these for an unknown value.
_UNKNOWN = ("", "-", "?")


class Facts:
    """One dialogue's results. A fact is given once, at the turn where it first arrives."""

    def __init__(self) -> None:
        self.seen: set[Triple] = set()
        self.unnamed: dict[tuple[Any, ...], str] = {}

    def new(self, results: Sequence[Mapping[str, Any]], kind: str) -> tuple[Triple, ...]:
        records = [list(_pairs(result)) for result in results]
        naming = _naming_slot(records)
        fresh = []
        for record in records:
            subject = dict(record).get(naming) or self.unnamed.setdefault(
                (kind, *record), f"{kind} result {len(self.unnamed) + 1}".lstrip()
            )
            for slot, value in record:
                fact = (subject, slot, value)
                if (slot != naming or len(record) == 1) and fact not in self.seen:
                    self.seen.add(fact)
                    fresh.append(fact)
        return tuple(fresh)


def _pairs(result: Mapping[str, Any]) -> Iterator[tuple[str, str]]:
    """Nested values are flattened by one level: `price: {single: 50}` is `price single`."""
    for slot, value in result.items():
        if isinstance(value, dict):
            items = [(f"{slot} {part}", item) for part, item in value.items()]
        else:
            items = [(slot, item) for item in (value if isinstance(value, list) else [value])]
        yield from (
            (s, text)
            for s, v in items
            if v is not None and (text := str(v).strip()) not in _UNKNOWN
        )


def _naming_slot(records: list[list[tuple[str, str]]]) -> str:
    """Of the slots that hold names, the one that best tells the results apart."""
    values: dict[str, set[str]] = {}
    for record in records:
        for slot, value in record:
            if slot.lower() in _NAMING or slot.endswith(("_name", "_title")):
                values.setdefault(slot, set()).add(value)
    if not values and all(r and "today" in dict(r) for r in records):
        return "location"  # a forecast of the in-car corpus
    return max(values, key=lambda slot: len(values[slot]), default="")
