"""The parts of a dialogue as people write them in a cell or in loose JSON."""

import re
from typing import Any, Literal

import msgspec

from evalsite.corpus.acts import parse_acts
from evalsite.corpus.model import Act, Triple
from evalsite.corpus.source import JSON_ERRORS
from evalsite.errors import InputError

Speaker = Literal["user", "system"]

_USERS = ("user", "usr", "human", "customer", "client", "driver")
_SYSTEMS = ("system", "sys", "assistant", "agent", "bot", "gpt", "model", "wizard")
_LIST_START = re.compile(r"""\s*+\[\s*+["'{\[\]]""")


def to_speaker(name: Any) -> Speaker:
    lowered = str(name).strip().lower()
    if lowered not in _USERS and lowered not in _SYSTEMS:
        raise InputError(f"the speaker is '{str(name)[:40]}'. It must be 'user' or 'system'.")
    return "user" if lowered in _USERS else "system"


def to_text(value: Any, what: str) -> str:
    if not isinstance(value, str | int):
        raise InputError(f"{what} is missing." if value is None else f"{what} must be text.")
    return str(value)


def to_object(value: Any, what: str) -> dict[str, Any]:
    """A JSON object with its keys in lower case, and without its nulls."""
    if not isinstance(value, dict):
        raise InputError(f"{what} must be a JSON object.")
    return {str(k).strip().lower(): item for k, item in value.items() if item is not None}


def listed(cell: Any) -> Any:
    """A list that was saved in a cell as JSON, or by pandas as Python. Anything else as it is."""
    if not isinstance(cell, str) or not _LIST_START.match(cell) or cell.rstrip()[-1] != "]":
        return cell
    try:
        return msgspec.json.Decoder(float_hook=str).decode(cell)
    except JSON_ERRORS:
        return _python_list(cell)


def _python_list(cell: str) -> Any:
    import ast
    import warnings

    try:
        with warnings.catch_warnings(action="ignore"):
            value = ast.literal_eval(cell.strip())
        return msgspec.json.Decoder(float_hook=str).decode(msgspec.json.encode(value))
    except (SyntaxError, ValueError, TypeError, MemoryError, *JSON_ERRORS):
        return cell


def to_list(cell: Any) -> list[Any]:
    cell = listed(cell)
    if isinstance(cell, list):
        return cell
    return [] if cell is None or (isinstance(cell, str) and not cell.strip()) else [cell]


def to_texts(cell: Any, what: str) -> tuple[str, ...]:
    return tuple(to_text(item, what) for item in to_list(cell))


def to_acts(cell: Any) -> tuple[Act, ...]:
    if isinstance(cell := listed(cell), str):
        return parse_acts(cell)
    acts: list[Act] = []
    for item in to_list(cell):
        if isinstance(item, str):
            acts += parse_acts(item)
            continue
        act = to_object(item, "an act")
        intent = to_text(act.get("intent", act.get("act")), "an act's intent")
        values = to_texts(act.get("values", act.get("value")), "an act's value")
        acts.append(Act(intent, to_text(act.get("slot", ""), "an act's slot"), values))
    return tuple(acts)


def to_triples(cell: Any) -> tuple[Triple, ...]:
    triples = []
    for item in to_list(cell):
        if not isinstance(item, list) or len(item) != 3:
            raise InputError('knowledge must be a list of ["subject", "relation", "object"].')
        subject, relation, value = (to_text(part, "a part of a fact") for part in item)
        triples.append((subject, relation, value))
    return tuple(triples)
