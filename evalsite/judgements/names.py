"""The names of examples, systems and annotators, as people type them."""

import re
from collections import Counter
from shlex import quote

import numpy as np
from msgspec.structs import replace

from evalsite.corpus import limits
from evalsite.corpus.columns import spelling
from evalsite.corpus.filtering import WITHOUT
from evalsite.corpus.reading import some
from evalsite.corpus.source import Source
from evalsite.corpus.table import Table
from evalsite.judgements.labels import Labels
from evalsite.judgements.layout import NAMES
from evalsite.judgements.table import Judgements
from evalsite.judgements.units import is_shared
from evalsite.stats.samples import Codes, pair_codes


def checked_names(table: Table, field: str, names: Labels, rows: Codes) -> Labels:
    def refuse(text: str, problem: str, advice: str = "") -> None:
        if (having := names.among([text])).any():
            error = table.source.error(table.numbers[int(rows[having.argmax()])], problem)
            raise table.source.ask(str(error), advice, whole=True) if advice else error

    if field in ("id", "system", "system_a", "system_b", "criterion") and "" in names.names:
        column = table.found.get(field, "").partition(",")[0]
        advice = f"To leave out every such row, add --column {WITHOUT}={quote(f'{column}=')}."
        what = "input, which stands for the id," if field == "id" and not column else field
        refuse("", f"the {what} is empty. Fill it in, or leave the row out.", column and advice)
    if len(longest := max(names.names, key=len)) > limits.NAME_CHARACTERS:
        refuse(longest, f"the {field} is longer than {limits.NAME_CHARACTERS} characters.")
    return names


def renamed_systems(source: Source, table: Judgements) -> Judgements:
    """Follows the setting `names`, such as `human=Reference,tgen=tgen.out`."""
    pairs = [
        part.partition("=") for part in re.split("[,|]", source.columns.get(NAMES, "")) if part
    ]
    if not pairs:
        return table
    if not all(old.strip() and new.strip() for old, _, new in pairs):
        raise source.ask(f"'{NAMES}' needs pairs such as human=Reference, with commas between.")
    names = {spelling(old): new.strip()[: limits.NAME_CHARACTERS] for old, _, new in pairs}
    source.reading.notes += [
        f"'{old.strip()}' is read as '{new.strip()}'." for old, _, new in pairs
    ]
    system, opponent = (
        side.renamed(lambda name: names.get(spelling(name), name))
        for side in (table.system, table.opponent)
    )
    return replace(table, system=system, opponent=opponent)


def with_one_spelling(source: Source, table: Judgements) -> Judgements:
    """`Base` and `base` are one system or one person, and `7` and `7.0` are one example."""
    systems = (
        Labels.stacked([table.system, table.opponent]) if table.has_preferences else table.system
    )
    alike = [names for names in _spellings(systems) if not _were_compared(source, table, names)]
    system, opponent = (_respelt(one, alike) for one in (table.system, table.opponent))
    people = _spellings(table.rater)
    source.reading.notes += [f"{some(rest)} is read as '{one}'." for one, *rest in alike + people]
    # pandas writes whole numbers so if their column has an empty cell, which one file may have.
    floats = [name for name in table.unit.names if name.endswith(".0") and name[:-2].isdigit()]
    plain = set(table.unit.names) if floats else set()
    unit = _respelt(table.unit, [[name[:-2], name] for name in floats if name[:-2] in plain])
    rater = _respelt(table.rater, people)
    return replace(table, unit=unit, system=system, opponent=opponent, rater=rater)


def with_plain_labels(source: Source, table: Judgements) -> Judgements:
    """`vague.` is `vague`, and `off-topic` is `off topic`, where a criterion has both."""
    answers = dict(table.answers)
    for name, column in table.answers.items():
        given = column.tolist() if column.dtype == object and not table.definitions else []
        words = (word for one in given for word in (one if isinstance(one, list) else [one]))
        found: dict[str, list[str]] = {}
        for word, _ in Counter(word for word in words if isinstance(word, str)).most_common():
            plain = re.sub(r"(?<=\w)[-_](?=\w)", " ", word.casefold()).rstrip(" .,;")
            found.setdefault(plain, []).append(word)
        alike = [spellings for spellings in found.values() if len(spellings) > 1]
        if usual := {word: spellings[0] for spellings in alike for word in spellings}:
            answers[name] = np.fromiter((_relabelled(one, usual) for one in given), object)
            source.reading.notes += [f"{some(rest)} is read as '{one}'." for one, *rest in alike]
    return replace(table, answers=answers)


def _relabelled(answer: object, usual: dict[str, str]) -> object:
    if isinstance(answer, list):
        return [_relabelled(word, usual) for word in answer]
    return usual.get(answer, answer) if isinstance(answer, str) else answer


def _spellings(column: Labels) -> list[list[str]]:
    """Each name that is spelt in several ways, with the commonest first."""
    counts = np.bincount(column.codes, minlength=len(column.names))
    found: dict[str, list[str]] = {}
    for code in np.argsort(-counts, kind="stable").tolist():
        name = column.names[code]
        found.setdefault(spelling(name), []).append(name)
    return [names for names in found.values() if len(names) > 1]


def _respelt(column: Labels, spellings: list[list[str]]) -> Labels:
    usual = {name: names[0] for names in spellings for name in names}
    return column.renamed(lambda name: usual.get(name, name)) if usual else column


def _were_compared(source: Source, table: Judgements, names: list[str]) -> bool:
    if table.has_preferences:
        return bool((table.system.among(names) & table.opponent.among(names)).any())
    own = table[table.system.among(names) & ~table.rater.among([""])]
    if len(own) and is_shared(Labels([], pair_codes(own.unit.codes, own.rater.codes)), own.system):
        raise source.error(
            None,
            f"an annotator rated both '{names[0]}' and {some(names[1:])} on one example. If they "
            "are different systems, give them names that differ in more than case.",
        )
    return False
