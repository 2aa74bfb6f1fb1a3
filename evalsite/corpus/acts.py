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
_SLOT = re.compile(rf"[\s;,|]*+(?:{_NAME}(=)?|(=))")
_OPEN_LIST = re.compile(r"\s*+\{")
_NEXT_LIST = re.compile(r"\s*+#?\s*+\{")
_CLOSE_LIST = re.compile(r"[\s#|;]*+\}")
_IS_RECORD = re.compile(r"(?=[\s|]*+\w++\s*+=)")
# A comma belongs to the value ("Monday, March 21") unless another slot follows it.
_VALUE = re.compile(
    rf"\s*+({_QUOTED}(?=\s*+[;,)])|'[^']*+'(?=\s*+[;,)])"
    r"|(?:[^;,()]|,(?!\s*+[\w-]++\s*+=)|\([^()]*+\))*+)"
)
_LISTED_VALUE = re.compile(rf"[\s#]*+({_QUOTED}(?=\s*+[#|}}])|(?:[^#|{{}}]|\|(?!\|))++)")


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
                    self.slot(_unquote(name), in_record=False)
        return tuple(self.acts)

    def slot(self, intent: str, in_record: bool) -> None:
        name, *equals = self.need(_SLOT).groups()
        slot = _unquote(name or "")
        if not any(equals):
            self.acts.append(Act(intent, slot))
        elif self.take(_OPEN_LIST):
            self.lists(intent, slot, in_record)
        else:
            value = self.take(_LISTED_VALUE if in_record else _VALUE)
            values = (_unquote(value[1]),) if value and value[1].strip() else ()
            self.acts.append(Act(intent, slot, values))

    def lists(self, intent: str, slot: str, in_record: bool) -> None:
        """`{a#b}`, or records such as `{car=X||cost=$5}#{car=XL||cost=$7}`: an act per slot."""
        while True:
            if not in_record and self.take(_IS_RECORD):
                while not self.take(_CLOSE_LIST):
                    self.slot(intent, in_record=True)
            else:
                values = []
                while not self.take(_CLOSE_LIST):
                    values.append(_unquote(self.need(_LISTED_VALUE)[1]))
                self.acts.append(Act(intent, slot, tuple(values)))
            if in_record or not self.take(_NEXT_LIST):
                return
