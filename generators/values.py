"""Which of an act's values a response is meant to say."""

from collections.abc import Iterable

from evalsite.corpus.entities import normalise
from evalsite.corpus.model import Act

_TRUE = {"true", "yes"}
_FALSE = {"false", "no"}
_INDIFFERENT = {"dontcare", "dont care", "don t care", "do nt care", "do n t care", "anything"}
_EMPTY = {"", "none", "unk", "null"}
_LABELS = _TRUE | _FALSE | _INDIFFERENT | _EMPTY


def truth(value: str) -> bool | None:
    key = normalise(value)
    return True if key in _TRUE else False if key in _FALSE else None


def is_indifferent(value: str) -> bool:
    return normalise(value) in _INDIFFERENT


def is_spoken(slot: str, value: str) -> bool:
    """Labels such as True, dontcare and ReserveRestaurant are put in other words."""
    return slot.casefold() != "intent" and normalise(value) not in _LABELS


def spoken_values(acts: Iterable[Act]) -> tuple[str, ...]:
    values = (value for act in acts for value in act.values if is_spoken(act.slot, value))
    return tuple(dict.fromkeys(values))
