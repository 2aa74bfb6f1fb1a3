"""Acts as text: `inform(time={2:20#4:55}; seats=2); request(city)`.

This is the syntax of Microsoft's e2e dialogue challenge, with JSON's quotes for text that would
be misread without them. E2E NLG's `name[Aromi], area[riverside]` is read too.
"""

import json
import re
from collections.abc import Iterable
from itertools import groupby
from typing import NoReturn

from evalsite.corpus.model import Act
from evalsite.errors import InputError

_PLAIN_NAME = re.compile(r"[\w.-]+(?: [\w.-]+)*")
_PLAIN_VALUE = re.compile(r"""[^\s"';(){}#|=](?:[^;(){}#|=\n]*[^\s;(){}#|=])?""")

_QUOTED = r'"(?:[^"\\]++|\\.)*+"'
_NAME = rf"(?P<name>{_QUOTED}|[^\s\"=;,(){{}}\[\]#|][^=;,(){{}}\[\]#|]*+)\s*+"
# A comma belongs to the value ("Monday, March 21") unless another slot follows it.
_VALUE = (
    rf"(?P<value>(?:{_QUOTED}|'[^']*+')(?=\s*+[;,)])"
    r"|(?:[^;,()]++|,(?!\s*+[\w-]++\s*+=)|\([^()]*+\))*+)"
)
_INTENT = re.compile(
    rf"{_NAME}(?:(?P<open>\()(?![\s;,]*+\))|(?:\[(?P<value>[^\]]*+)\]|\([\s;,]*+\)|(?=[;,|]|\Z))"
    r"[\s;,|&]*+)"
)
_CLOSE = r"(?P<close>[\s;,]*+\)[\s;,|&]*+)"
_SLOT = re.compile(rf"{_CLOSE}|[\s;,|]*+(?:{_NAME}|(?==))(?:=++\s*+(?:(?P<list>\{{)|{_VALUE}))?")
_NEXT_LIST = re.compile(r"[\s#|]*+\{")
_IN_LIST = re.compile(
    rf"[\s#|;]*+(?:(?P<brace>[{{}}])|(?P<slot>\w++)\s*+=+(?P<own>\s*+\{{)?"
    rf"|(?P<value>{_QUOTED}(?=\s*+[#|;}}])|(?:[^#|;{{}}]|\|(?!\|))++))"
)


def format_acts(acts: Iterable[Act]) -> str:
    """Text that `parse_acts` reads back equal."""
    written = []
    for (intent, is_bare), group in groupby(acts, lambda a: (a.intent, not (a.slot or a.values))):
        name, slots = _quote(intent, _PLAIN_NAME), [_format_slot(act) for act in group]
        written += [f"{name}()"] * len(slots) if is_bare else [f"{name}({'; '.join(slots)})"]
    return "; ".join(written)


def _format_slot(act: Act) -> str:
    slot = act.slot and _quote(act.slot, _PLAIN_NAME)
    values = [_quote(value, _PLAIN_VALUE) for value in act.values]
    if len(values) > 1:
        return f"{slot}={{{'#'.join(values)}}}"
    return f"{slot}={values[0]}" if values else slot


def _quote(text: str, plain: re.Pattern[str]) -> str:
    return text if plain.fullmatch(text) else json.dumps(text, ensure_ascii=False)


def _unquote(text: str) -> str:
    text = text.strip()
    if text[:1] not in "\"'":
        return text
    if len(text) > 1 and text[0] == text[-1] == "'" and "'" not in text[1:-1]:
        return text[1:-1]
    try:
        value: str = json.loads(text, strict=False)
        value.encode()  # half of a surrogate pair could not be stored
    except ValueError:
        return text  # quotes that are part of the value
    return value


def _unreadable(text: str, at: int) -> NoReturn:
    rest = text[at : at + 30]
    place = f"at '{rest}'" if rest.strip() else "at the end, where a bracket is missing"
    raise InputError(
        f"the acts '{text[:80]}' can't be read {place}. "
        "Write them like inform(time={2:20#4:55}; seats=2); request(city)."
    )


def parse_acts(text: str) -> tuple[Act, ...]:
    """One `Act` per slot, in the order written."""
    text = text.strip()
    acts: list[Act] = []
    at = 0
    while at < len(text):
        match = _INTENT.match(text, at) or _unreadable(text, at)
        at = match.end()
        name, opened, value = match.groups()
        if opened:
            at = _read_slots(text, at, _unquote(name), acts)
        elif value is None:
            acts.append(Act(_unquote(name)))
        else:
            acts.append(Act("inform", _unquote(name), (value.strip(),) if value.strip() else ()))
    return tuple(acts)


def _read_slots(text: str, at: int, intent: str, acts: list[Act]) -> int:
    """Adds to `acts`, and returns the position after the closing bracket."""
    while True:
        match = _SLOT.match(text, at) or _unreadable(text, at)
        at = match.end()
        closed, name, is_list, value = match.groups("")
        if closed:
            return at
        if is_list:
            at, slots = _read_list(text, at, _unquote(name))
            acts += [Act(intent, slot, tuple(values)) for slot, values in slots]
        else:
            acts.append(Act(intent, _unquote(name), (_unquote(value),) if value else ()))


def _read_list(text: str, at: int, slot: str) -> tuple[int, list[tuple[str, list[str]]]]:
    """`{a#b}`, or records such as `{car=X||cost=$5}#{car=XL||cost=$7}`: an act per slot.

    Annotators nested and separated records in many ways, so only the depth is followed.
    """
    outer: list[str] = []
    inner: list[tuple[str, list[str]]] = []
    values, depth = outer, 1
    while depth:
        token = _IN_LIST.match(text, at) or _unreadable(text, at)
        at = token.end()
        if token["value"]:
            values.append(_unquote(token["value"]))
        elif token["slot"]:
            inner.append((token["slot"], values := []))
            depth += bool(token["own"])
        else:
            values = outer
            depth += 1 if token["brace"] == "{" else -1
            if not depth and (another := _NEXT_LIST.match(text, at)):
                at, depth = another.end(), 1
    return at, [(slot, outer), *inner] if outer or not inner else inner
