"""Acts as text: `inform(time={2:20#4:55}; seats=2); request(city)`.

This is the syntax of Microsoft's e2e dialogue challenge, with JSON's quotes for text that would
be misread without them. E2E NLG's `name[Aromi], area[riverside]` is read too.
"""

import json
import re
from collections.abc import Iterable
from functools import lru_cache
from itertools import groupby

from evalsite.corpus.model import Act
from evalsite.errors import InputError

_PLAIN_NAME = re.compile(r"[\w.-]+(?: [\w.-]+)*")
_PLAIN_VALUE = re.compile(r"""[^\s"';(){}#|=](?:[^;(){}#|=\n]*[^\s;(){}#|=])?""")

_QUOTED = r'"(?:[^"\\]|\\.)*+"'
_NAME = rf"\s*+({_QUOTED}|[^\s\"=;,(){{}}\[\]#|][^=;,(){{}}\[\]#|]*+)\s*+"
_INTENT = re.compile(rf"[\s;,|&]*+{_NAME}(?:(\()|\[([^\]]*+)\]|(?=[;,|]|\Z))")
_END = re.compile(r"[\s;,|]*+\Z")
_CLOSE = re.compile(r"[\s;,]*+\)")
_SLOT = re.compile(rf"[\s;,|]*+(?:{_NAME}(=+)?|(=))")
# A comma belongs to the value ("Monday, March 21") unless another slot follows it.
_VALUE = re.compile(
    rf"\s*+({_QUOTED}(?=\s*+[;,)])|'[^']*+'(?=\s*+[;,)])"
    r"|(?:[^;,()]|,(?!\s*+[\w-]++\s*+=)|\([^()]*+\))*+)"
)
_OPEN_LIST = re.compile(r"[\s#|]*+\{")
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
    if len(text) > 1 and text[0] == text[-1] == "'" and "'" not in text[1:-1]:
        return text[1:-1]
    if text.startswith('"'):
        try:
            value: str = json.loads(text, strict=False)
            value.encode()  # half of a surrogate pair could not be stored
        except ValueError:
            return text  # quotes that are part of the value
        return value
    return text


@lru_cache(maxsize=4096)
def parse_acts(text: str) -> tuple[Act, ...]:
    """One `Act` per slot, in the order written."""
    return _Parser(text).parse()


class _Parser:
    def __init__(self, text: str) -> None:
        self.text = text
        self.at = 0
        self.acts: list[Act] = []

    def take(self, pattern: re.Pattern[str]) -> re.Match[str] | None:
        if match := pattern.match(self.text, self.at):
            self.at = match.end()
        return match

    def need(self, pattern: re.Pattern[str]) -> re.Match[str]:
        if match := self.take(pattern):
            return match
        rest = self.text[self.at : self.at + 30]
        place = f"at '{rest}'" if rest.strip() else "at the end, where a bracket is missing"
        raise InputError(
            f"the acts '{self.text[:80]}' can't be read {place}. "
            "Write them like inform(time={2:20#4:55}; seats=2); request(city)."
        )

    def parse(self) -> tuple[Act, ...]:
        while not self.take(_END):
            name, opened, bracketed = self.need(_INTENT).groups()
            if bracketed is not None:
                values = (bracketed.strip(),) if bracketed.strip() else ()
                self.acts.append(Act("inform", _unquote(name), values))
            elif not opened or self.take(_CLOSE):
                self.acts.append(Act(_unquote(name)))
            else:
                while not self.take(_CLOSE):
                    self.slot(_unquote(name))
        return tuple(self.acts)

    def slot(self, intent: str) -> None:
        name, *equals = self.need(_SLOT).groups()
        slot = _unquote(name or "")
        if not any(equals):
            self.acts.append(Act(intent, slot))
        elif self.take(_OPEN_LIST):
            self.acts += [Act(intent, named, tuple(values)) for named, values in self.listed(slot)]
        else:
            value = self.need(_VALUE)[1]
            self.acts.append(Act(intent, slot, (_unquote(value),) if value.strip() else ()))

    def listed(self, slot: str) -> list[tuple[str, list[str]]]:
        """`{a#b}`, or records such as `{car=X||cost=$5}#{car=XL||cost=$7}`: an act per slot.

        Annotators nested and separated records in many ways, so only the depth is followed.
        """
        outer: list[str] = []
        inner: list[tuple[str, list[str]]] = []
        values, depth = outer, 1
        while depth:
            token = self.need(_IN_LIST)
            if token["value"]:
                values.append(_unquote(token["value"]))
            elif token["slot"]:
                inner.append((token["slot"], values := []))
                depth += bool(token["own"])
            else:
                values = outer
                depth += 1 if token["brace"] == "{" else -1
                if not depth and self.take(_OPEN_LIST):
                    depth = 1
        return [(slot, outer), *inner] if outer or not inner else inner
