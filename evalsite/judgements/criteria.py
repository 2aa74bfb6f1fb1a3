"""Which of a table's remaining columns are criteria. Where that is in doubt, the user is asked."""

import re
from collections import Counter
from collections.abc import Mapping
from itertools import product
from shlex import quote

import numpy as np

from evalsite.corpus.columns import words_in
from evalsite.corpus.reading import some
from evalsite.corpus.table import Table
from evalsite.judgements.cells import Cells
from evalsite.judgements.directions import is_rank
from evalsite.judgements.keys import count
from evalsite.judgements.labels import Labels
from evalsite.judgements.metadata import is_metadata, is_quality
from evalsite.judgements.summaries import names_mean
from evalsite.judgements.wide import short_name
from evalsite.judgements.worded_scales import in_order

ENOUGH_ROWS = 20  # to tell from the values that a column is no rating
_VAGUE = frozenset(["overall", "total", "score", "scores", "rating", "ratings", "label"])
_PEOPLE = frozenset(["subject", "subj", "person", "who", "expert", "student"])
_IF_ANNOTATOR = " If one of them says who rated, add --column annotator=NAME."
_NUMBERED = re.compile(r"(\D+?)([ _.-]?)\d{1,2}")


def may_be_criterion(cells: Cells, name: str) -> bool:
    """Ids, times, counters and free text never are. Words are where their name says so."""
    if is_metadata(name):
        return False
    if cells.rating_lists:
        return True
    if not cells.is_numeric:
        is_marked = cells.is_structured or is_quality(name)
        return (cells.is_words and is_marked) or bool(in_order(cells.words))
    if is_quality(name) or is_rank(name):
        return True
    given = (values := cells.values())[~np.isnan(values)]
    # The examples' numbers come once for each system, and ratings are never spread so evenly.
    numbers, times = np.unique(given, return_counts=True)
    counts_up = len(numbers) > 11 and (np.diff(numbers) == 1).all() and not np.ptp(times)
    return not (counts_up or (len(given) and given.min() > 1e8))


def choose_criteria(
    table: Table,
    cells: Mapping[int, Cells],
    groups: Mapping[str, int],
    is_export: bool,
    may_be_people: bool,
) -> list[int]:
    """`groups` has the columns of the systems, the examples and the annotators, if any."""
    names = {position: short_name(table, position) for position in cells}
    found = [at for at in cells if may_be_criterion(cells[at], names[at])]
    labels = {word for at in found for word in cells[at].words}
    alike = [at for at in cells if len(cells[at].words & labels) > 1 and not is_metadata(names[at])]
    found = [at for at in cells if at in found or at in alike]
    _refuse_ticks(table, [cells[at] for at in found])
    sure = [at for at in found if is_quality(names[at]) or cells[at].is_structured]
    settings = {
        at: owner for at in found if at not in sure and (owner := _owner(cells[at], groups))
    }
    if len(settings) < len(found):
        found = [at for at in found if at not in settings]
        table.source.reading.notes += [
            f"'{table.header[at]}' is the same in all rows of each {owner}, so it is no criterion."
            for at, owner in settings.items()
        ]
    table.found["criteria"] = table.name_all(found) if found else ""
    if not found:
        raise table.ask(
            "no column is known to hold ratings or winners.",
            advice="Add --column criteria=NAME,NAME. If a column says which of two systems won, "
            "add --column winner=NAME, or criteria=NAME,NAME if each criterion has such a column.",
        )
    if may_be_people and not is_export:
        ask_if_people(table, {at: cells[at] for at in found})
    unsure = [at for at in found if at not in sure]
    # Unfamiliar names are fine where all look alike, and nothing shows that the table has more.
    others = [at for at in cells if at not in (*found, *settings) and not is_metadata(names[at])]
    is_mixed = len(found) > 1 and bool(others)
    is_mixed = is_mixed or any(cells[at].rating_lists for at in unsure)
    is_in_doubt = is_mixed or not _share_a_scale([cells[at] for at in found])
    is_in_doubt = is_in_doubt or any(_may_be_names(at, found, cells, groups) for at in unsure)
    if unsure and (is_in_doubt or (table.source.choices.get("confirm") and not is_export)):
        raise table.ask(
            f"{some([table.header[at] for at in unsure], 20)} may or may not hold ratings.",
            advice=f"If so, add --column criteria={table.name_all(found)!r}. Otherwise list only "
            + (
                f"those that do, as in criteria={table.name_all(sure)!r}."
                if sure
                else "those that do."
            )
            + _IF_ANNOTATOR * may_be_people,
        )
    return found


def ask_if_people(table: Table, criteria: Mapping[int, Cells]) -> None:
    """Columns such as `kim` and `lee`, or `rating_1` and `rating_2`, may each be one person's."""
    has_quality = any(
        _names_a_quality(short_name(table, at)) or own.is_structured for at, own in criteria.items()
    )
    cells = {at: own for at, own in criteria.items() if own.is_numeric}
    # People's whole numbers may stand beside their mean or spread.
    whole = [at for at, own in cells.items() if all(n == round(n) for n in own.numbers.values())]
    names = {at: short_name(table, at) for at in (whole if len(whole) > 1 else cells)}
    names = {at: name for at, name in names.items() if not names_mean(name)}
    unnamed = [] if has_quality else [at for at in names if not _is_vague(names[at])]
    positions, pattern = _with_one_quality(names) or _numbered(names) or (unnamed, "{annotator}")
    if len(positions) < 2:
        return
    listed = f"--column criteria={quote(table.name_all(positions))}"
    raise table.ask(
        f"{some([table.header[at] for at in positions])} may be different criteria, or different "
        f"people's ratings. In the second case, the pattern of their names is {pattern}.",
        advice=f"For people, add --column wide={quote(pattern)} {listed}. For criteria, add "
        f"--column criteria={quote(table.found['criteria'])}. In either, list only those that are."
        + _IF_ANNOTATOR,
        decides=["wide"],
    )


def _is_vague(name: str) -> bool:
    return _VAGUE.issuperset(words_in(name))


def _names_a_quality(name: str) -> bool:
    """`fluency_score` does, but `kim_score` does not."""
    return any(is_quality(word) for word in words_in(name) if word not in _VAGUE)


def _numbered(names: Mapping[int, str]) -> tuple[list[int], str] | None:
    """Columns such as `fluency_1` and `fluency_2`, and the pattern of their names."""
    numbered = {at: found for at, name in names.items() if (found := _NUMBERED.fullmatch(name))}
    stems = [found[1] for found in numbered.values()]
    if not (repeated := {at: one for at, one in numbered.items() if stems.count(one[1]) > 1}):
        return None
    stem, separator = next(iter(repeated.values())).groups()
    is_named = len({one[1] for one in repeated.values()}) > 1 or (separator and is_quality(stem))
    return list(repeated), f"{{criterion}}{separator}{{annotator}}" if is_named else "{annotator}"


def _with_one_quality(names: Mapping[int, str]) -> tuple[list[int], str] | None:
    """Columns such as `kim_fluency` and `lee_fluency`, and the pattern of their names."""
    for separator, is_first in product("_-./ ", (True, False)):
        pairs = {at: name.split(separator) for at, name in names.items()}
        qualities = {
            at: pair[not is_first].lower()
            for at, pair in pairs.items()
            if len(pair) == 2 and is_quality(pair[not is_first]) and not is_quality(pair[is_first])
        }
        times = Counter(qualities.values())
        shared = [at for at, quality in qualities.items() if times[quality] > 1]
        # `fluency_score` shows that `wit_score` and `charm_score` are criteria too.
        others = (name for at, name in names.items() if at not in shared)
        is_vague = all(_is_vague(qualities[at]) for at in shared)
        if shared and not (is_vague and any(map(_names_a_quality, others))):
            places = ["{criterion}", "{annotator}"]
            return shared, separator.join(places if is_first else reversed(places))
    return None


def _refuse_ticks(table: Table, columns: list[Cells]) -> None:
    """A box or a button has one value where it was ticked, so its mean says nothing."""
    for cells in columns:
        has_one_value = len(table) >= ENOUGH_ROWS and len(set(cells.texts.values())) == 1
        if has_one_value and cells.column.among([""]).mean() > 0.2:
            raise table.ask(
                f"'{cells.name}' is either '{min(cells.texts)}' or empty, like a box that was "
                "ticked or not. Fill in the empty cells, or give each question one column.",
                advice="If an empty cell is no answer, add --column criteria=NAME,NAME.",
            )


def _share_a_scale(columns: list[Cells]) -> bool:
    """All are whole numbers up to 10, or all are something else, such as means or sliders."""
    short = {
        all(value == round(value) and abs(value) <= 10 for value in cells.numbers.values())
        for cells in columns
        if cells.numbers
    }
    return len(short) <= 1


def _may_be_names(
    position: int, criteria: list[int], cells: Mapping[int, Cells], groups: Mapping[str, int]
) -> bool:
    """Numbers that name people or places don't fit the scale, or are too even for ratings."""
    own = cells[position]
    if "annotator" not in groups and own.name.lower() in _PEOPLE:
        return True
    others = [max(cells[at].numbers.values(), default=0) for at in criteria if at != position]
    if len(own.table) < ENOUGH_ROWS or not own.numbers or not others:
        return False
    times = np.bincount(own.column.codes)
    lowest, highest = min(own.numbers.values()), max(own.numbers.values())
    if highest > max(5, *others) and max(others) <= 10:
        return True
    if lowest == 1 and highest < max(others) <= 10:
        return True
    if len(times) > 2 and times.min() == times.max():
        return True
    keys = [own.table.coded(at)[1] for at in groups.values()]
    rows = len(own.table)
    return bool(keys) and 1.5 * count(*keys) <= rows == count(*keys, own.column.codes)


def _owner(cells: Cells, groups: Mapping[str, int]) -> str:
    """What a column describes if it never varies within it, as a temperature does a system."""
    codes = cells.column.codes
    for noun, position in groups.items():
        group = Labels(*cells.table.coded(position))
        if len(codes) >= max(ENOUGH_ROWS, 2 * len(group.names)) and any(group.names):
            own = np.zeros(len(group.names), np.intp)
            own[group.codes] = codes
            if (own[group.codes] == codes).all():
                return noun
    return ""
