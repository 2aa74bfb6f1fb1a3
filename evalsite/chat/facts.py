"""Knowledge as text that one can edit: `subject | relation | object`, one fact a line."""

import csv
import re
from collections.abc import Iterable

from evalsite.corpus.model import Triple
from evalsite.errors import InputError

MAX_FACTS = 20_000


def format_facts(triples: Iterable[Triple]) -> str:
    return "\n".join(" | ".join(map(_cell, triple)) for triple in triples)


def _cell(text: str) -> str:
    text = re.sub(r"[\r\n\t]+", " ", text)
    return '"' + text.replace('"', '""') + '"' if "|" in text or text.lstrip()[:1] == '"' else text


def parse_facts(text: str) -> tuple[Triple, ...]:
    """Rows pasted from a spreadsheet, with tabs, are read too."""
    facts: list[Triple] = []
    for number, line in enumerate(re.split(r"\r\n?|\n", text), 1):
        if not line.strip():
            continue
        separator = "\t" if "\t" in line and line.count("|") < 2 else "|"
        try:
            subject, relation, value = next(
                csv.reader([line], delimiter=separator, skipinitialspace=True)
            )
        except (ValueError, csv.Error):
            raise InputError(
                f"Line {number}, '{line[:60]}', is not three parts. "
                "Write a fact as Rialto | address | 4 Mill Lane."
            ) from None
        facts.append((subject.strip(), relation.strip(), value.strip()))
        if len(facts) > MAX_FACTS:
            raise InputError(f"A chat may have {MAX_FACTS:,} facts at most.")
    return tuple(facts)
