"""The parts of a dialogue as people write them in a cell or in loose JSON."""

import re
from collections.abc import Iterable
from typing import Any, Literal

import msgspec

from evalsite.corpus.acts import parse_acts
from evalsite.corpus.model import Act, Knowledge, Triple
from evalsite.corpus.source import JSON_ERRORS
from evalsite.errors import InputError

Speaker = Literal["user", "system"]

_USERS = ("user", "usr", "human", "customer", "client", "driver", "prompter")
_SYSTEMS = ("system", "sys", "assistant", "agent", "bot", "gpt", "model", "wizard", "chatbot", "ai")
SPEAKERS = _USERS + _SYSTEMS
_LIST_START = re.compile(r"""\s*+\[\s*+(["'{\[\]]|array\(|list\()""")
_PANDAS_ARRAY = re.compile(r"(<\w{1,30}Array>)\s+\[")
_TUPLE_OR_SET = re.compile(r"""\(["'].*["'],?\)|\{["'].*["']\}""")
_PYTHON_TOKEN = re.compile(
    r"""('(?:[^'\\]++|\\.)*+'|"(?:[^"\\]++|\\.)*+"|[\]})])(\s++(?=['"\[{al]))?"""
    r"|\b(?:array|list)(?=\()|,\s*+dtype=(?:object|'[<>]U\d++')",
    re.DOTALL,
)


def is_speaker(name: Any) -> bool:
    return str(name).strip().lower() in SPEAKERS


def to_speaker(name: Any) -> Speaker:
    lowered = str(name).strip().lower()
    if lowered not in _USERS and lowered not in _SYSTEMS:
        raise InputError(f"the speaker is '{str(name)[:40]}'. It must be 'user' or 'system'.")
    return "user" if lowered in _USERS else "system"


def lack_a_system(names: Iterable[Any]) -> bool:
    """Whether speakers have names such as `doctor`, so that the user must say who the system is."""
    lowered = {str(name).strip().lower() for name in names} - {"", "developer", "tool"}
    return len(lowered) > 1 and lowered.isdisjoint(_SYSTEMS) and not lowered <= set(_USERS)


def are_both_speakers(names: Iterable[Any]) -> bool:
    lowered = {str(name).strip().lower() for name in names}
    return not lowered.isdisjoint(_USERS) and not lowered.isdisjoint(_SYSTEMS)


def to_text(value: Any, what: str) -> str:
    if not isinstance(value, str | int | float):
        raise InputError(f"{what} is missing." if value is None else f"{what} must be text.")
    return str(value)


def to_object(value: Any, what: str) -> dict[str, Any]:
    """A JSON object with its keys in lower case, and without its nulls."""
    if not isinstance(value, dict):
        raise InputError(f"{what} must be a JSON object.")
    return {str(k).strip().lower(): item for k, item in value.items() if item is not None}


def listed(cell: Any) -> Any:
    """A list that was saved in a cell as JSON, or by pandas or NumPy. Anything else as it is."""
    if isinstance(cell, str) and (array := _PANDAS_ARRAY.match(cell)):
        # pandas escapes no quotes there and cuts long arrays short, so it can't be read back.
        raise InputError(
            f"a cell holds pandas' printed {array[1]}. Make it a list first, with .map(list)."
        )
    if isinstance(cell, str) and _TUPLE_OR_SET.fullmatch(cell):
        # In brackets a set keeps its written order. `("Hi, you")` is only a text.
        items = _python_list(f"[{cell[1:-1]}]")
        is_text = not isinstance(items, list) or (len(items) == 1 and cell[-2:] in ('")', "')"))
        return cell if is_text else items
    if not isinstance(cell, str) or not _LIST_START.match(cell) or cell.rstrip()[-1] != "]":
        return cell
    try:
        return msgspec.json.Decoder(float_hook=str).decode(cell)
    except JSON_ERRORS:
        return _python_list(cell)


def is_one_text(cell: Any) -> bool:
    """A quick test that most cells pass. For those, `listed` need not be called."""
    return type(cell) is str and "[" not in cell and cell[:1] not in ("(", "{")


def _python_list(cell: str) -> Any:
    import ast
    import warnings

    # NumPy leaves out the commas, and Python would then join the texts into one.
    code = _PYTHON_TOKEN.sub(lambda token: (token[1] or "") + (", " if token[2] else ""), cell)
    try:
        with warnings.catch_warnings(action="ignore"):
            value = ast.literal_eval(code.strip())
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


def split_at(mark: str, texts: Iterable[str]) -> tuple[str, ...]:
    return tuple(filter(None, (part.strip() for text in texts for part in text.split(mark))))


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


def to_knowledge(cell: Any) -> Knowledge:
    """A list of triples and passages, or one passage."""
    items: list[Triple | str] = []
    for item in to_list(cell):
        if isinstance(item, list) and len(item) == 3:
            subject, relation, value = (to_text(part, "a part of a fact") for part in item)
            items.append((subject, relation, value))
        elif isinstance(item, dict) and isinstance(item.get("text"), str):
            items.append(": ".join(filter(None, [str(item.get("title") or ""), item["text"]])))
        elif isinstance(item, list | dict):
            raise InputError(
                'knowledge must be passages of text, or triples ["subject", "relation", "object"].'
            )
        elif item is not None and (passage := str(item).strip()):
            items.append(passage)
    return tuple(items)
