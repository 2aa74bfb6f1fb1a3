"""Columns of a table of ratings that have no role, though a role would change the result.

A column is left out unasked if its values show that it can't matter: it never varies, it seldom
repeats, or it only describes the system or a person. One question names all the others.
"""

from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property
from shlex import quote

import numpy as np

from evalsite.corpus.columns import keys_of, words_in
from evalsite.corpus.grouping import may_name_dialogues
from evalsite.corpus.numbers import plain_text
from evalsite.corpus.reading import some
from evalsite.corpus.table import Table, listed_name
from evalsite.judgements.keys import combined, count, determines, sharing
from evalsite.judgements.metadata import is_metadata, is_quality
from evalsite.judgements.table import Judgements
from evalsite.judgements.unused_column import MOST_VALUES, UnusedColumn
from evalsite.stats.samples import Codes

UNUSED = "unused"  # The setting that lists columns with no role. Empty, it means all the rest.

_MOST_NAMED, _MOST_OPTIONS = 6, 6  # in one question
# These describe an example, and name no dialogue and no person.
_FEATURES = keys_of(
    "category topic type kind language lang split source dataset corpus subset domain task "
    "intent difficulty genre size len count turns level year"
)
# These describe a person, and not what they were asked or shown.
_TRAITS = keys_of(
    "gender sex age country nationality ethnicity language lang native education degree student "
    "occupation expertise experience browser device platform locale region city"
)
_FORMS = dict.fromkeys(["id", "system", "criteria"], "NAME,NAME") | {"without": "NAME=VALUE"}
_ROLES = {
    "annotator": "the annotator",
    "criterion": "the criterion",
    "criteria": "a further criterion",
    "dialogue_id": "the dialogue",
    "id": "part of the id",
    "response": "the rated text",
    "system": "part of the system's name",
    "without": "a mark on rows that don't count",
}


def named_unused(table: Table) -> list[int]:
    return table.chosen(UNUSED, table.source.columns.get(UNUSED, "").replace("|", ","), True)


def accepts_the_rest(table: Table) -> bool:
    return table.source.has_chosen(UNUSED) and not table.source.columns[UNUSED]


def ask_if_unexplained(
    table: Table,
    positions: Iterable[int],
    judgements: Judgements,
    rows: Codes,
    found: Mapping[str, int],
    is_export: bool,
) -> None:
    """`rows` has each judgement's row.

    An export that marks its answers is asked about only where different responses would be pooled.
    """
    if accepts_the_rest(table):
        return
    design = _Design(table, judgements, rows, found)
    doubts = {at: roles for at in positions if (roles := design.roles_for(at, is_export))}
    if not doubts:
        return
    problems, options = [], []
    for position, roles in list(doubts.items())[:_MOST_NAMED]:
        name, values = table.header[position], [*filter(None, table.coded(position)[0])]
        shown = some([value[:40] for value in values[:3]], quote="") + ", …" * (len(values) > 3)
        problems.append(f"'{name}' ({shown}) may be {_either([_ROLES[r] for r in roles])}.")
        options += [f"--column {role}={design.value_of(role, position)}" for role in roles]
    if others := [table.header[position] for position in list(doubts)[_MOST_NAMED:]]:
        problems.append(f"So may {some(others, 20)}.")
    if len(options) > _MOST_OPTIONS:
        fields = dict.fromkeys(role for roles in doubts.values() for role in roles)
        options = [f"--column {role}={_FORMS.get(role, 'NAME')}" for role in fields]
    unused = quote(table.name_all([*named_unused(table), *doubts]))
    raise table.ask(
        " ".join(problems),
        advice=f"If so, add {_either(options)}. If not, add --column {UNUSED}={unused}.",
        decides=[UNUSED],
    )


def _either(choices: list[str]) -> str:
    return " or ".join(filter(None, [", ".join(choices[:-1]), choices[-1]]))


def _is_repeated(codes: Codes) -> bool:
    return 1.5 * count(codes) <= len(codes)


class _Design:
    """What each judgement is about, and whose it is, by the roles that columns have so far."""

    def __init__(
        self, table: Table, judgements: Judgements, rows: Codes, found: Mapping[str, int]
    ) -> None:
        self.table, self.judgements, self.rows, self.found = table, judgements, rows, found
        self.example, self.annotator = judgements.unit.codes, judgements.rater.codes
        self.has_annotators = any(judgements.rater.names)

    @cached_property
    def system(self) -> Codes:
        return combined(self.judgements.system.codes, self.judgements.opponent.codes)

    @cached_property
    def criterion(self) -> Codes:
        return self.table.coded(self.found.get("criterion"))[1][self.rows]

    @cached_property
    def response(self) -> Codes:
        return combined(self.example, self.system, self.criterion)

    @cached_property
    def rating(self) -> Codes:
        """Judgements with one code are taken for ratings of the same thing, by the same person."""
        return combined(self.response, self.annotator)

    def value_of(self, role: str, position: int) -> str:
        if role == "without":
            return quote(f"{self.table.header[position]}=VALUE")
        if role == "criteria":
            return quote(
                ",".join(
                    filter(
                        None,
                        [
                            self.table.found.get(role),
                            listed_name(self.table.header[position], position),
                        ],
                    )
                )
            )
        fields = {"id": ["id", "dialogue_id"], "system": ["system"]}.get(role, [])
        beside = [self.found[field] for field in fields if field in self.found][:1]
        return quote(self.table.name_all([*beside, position]))

    def roles_for(self, position: int, is_export: bool) -> list[str]:
        column = UnusedColumn(self.table, position, self.rows)
        is_known = is_metadata(column.name) or (column.is_numeric and is_quality(column.name))
        if self._may_be_condition(column) and not is_known:
            is_one = len(self.judgements.answers) == 1
            is_answer = not _is_repeated(self.annotator) and not self.judgements.has_preferences
            return self._open(
                criteria=is_answer, criterion=is_one and not is_answer, system=True, without=True
            )
        if self._has_other_texts(column):
            return self._open(id=True, response="response" not in self.found)
        if (is_known and not column.is_key) or not self._may_matter(column):
            return []
        if self._tells_responses_apart(column):
            is_short, is_one = (
                column.is_few and not column.is_prose,
                len(self.judgements.answers) == 1,
            )
            return self._open(
                annotator=self._may_be_people(column),
                criterion=column.is_few and is_one and not column.is_variant,
                id=not column.is_prose,
                response=column.is_prose and not column.is_few and "response" not in self.found,
                system=is_short,
            )
        if is_export or not column.repeats:
            return []
        # Where texts stand for the ids, a few recur in several dialogues.
        is_of_example = sharing(self.example, column.codes) < 1.05
        if is_of_example and not _FEATURES.isdisjoint(words_in(column.name)[-1:]):
            return []
        groups = count(self.example if is_of_example else self.rating)
        may_be_people = self._may_be_people(column) and 1.5 * column.size <= groups
        if column.is_numeric and not column.is_key:
            are_whole = all(map(str.isdigit, column.texts))
            may_be_people &= are_whole and (is_of_example or self._is_off_scale(column.texts))
        # Where each example is rated once, any column is the same in all its rows.
        is_kind = column.is_kind and not (is_of_example and _is_repeated(self.example))
        return self._open(
            dialogue_id=is_of_example and self._may_be_dialogues(column),
            annotator=may_be_people,
            id=is_kind and self._explains_repeats(column),
            criteria=is_kind and not self.judgements.has_preferences,
            system=is_kind,
            without=is_kind,
        )

    def _may_be_condition(self, column: UnusedColumn) -> bool:
        """A study may give each group of people its own criterion, or its own kind of response."""
        is_trait = not _TRAITS.isdisjoint(words_in(column.name))
        if is_trait or not self.has_annotators or column.size == 1 or not column.is_kind:
            return False
        is_shared = column.size < count(self.annotator) or all(map(is_quality, column.texts))
        is_of_people = is_shared and determines(self.annotator, column.codes)
        return is_of_people and not any(
            determines(own, column.codes) for own in (self.system, self.criterion)
        )

    def _has_other_texts(self, column: UnusedColumn) -> bool:
        """Several people saw each of its texts, unlike remarks, and a response has several."""
        if not self.table.is_prose(column.position) or not column.is_prose or column.is_few:
            return False
        filled = np.array(list(map(bool, column.texts)))[column.codes]
        responses, texts = self.response[filled], column.codes[filled]
        is_shared = 1.5 * count(responses, texts) <= len(texts) and 2 * len(texts) > len(filled)
        return is_shared and sharing(responses, texts) >= 1.2

    def _may_matter(self, column: UnusedColumn) -> bool:
        if column.size == 1 or not (column.repeats or column.is_few):
            return False
        are_lists = all(text.startswith(("[", "{")) for text in column.texts if text)
        # A temperature describes a system, and an age an annotator.
        owners = (self.system, self.criterion, self.annotator)
        is_owned = any(_is_repeated(own) and determines(own, column.codes) for own in owners)
        return not (are_lists or is_owned or self._are_answers(column.texts))

    def _tells_responses_apart(self, column: UnusedColumn) -> bool:
        # Different people may rate each turn or version, and then no repeat shows the difference.
        if column.is_variant and column.repeats:
            return sharing(self.response, column.codes) >= 1.2
        # Ratings, too, differ between the rows of a response, but not in nearly all of them.
        least = 0.95 * len(self.rows) if column.is_numeric and not column.is_key else 0
        is_apart = count(self.rating, column.codes) >= max(1.2 * count(self.rating), least)
        return is_apart and (column.repeats or self.has_annotators)

    def _explains_repeats(self, column: UnusedColumn) -> bool:
        return count(self.rating) < len(self.rows) == count(self.rating, column.codes)

    def _may_be_people(self, column: UnusedColumn) -> bool:
        is_other = self.has_annotators or column.is_prose or column.is_variant
        return not is_other and 3 * column.size <= len(self.rows)

    def _may_be_dialogues(self, column: UnusedColumn) -> bool:
        firsts = np.sort(np.unique(self.example, return_index=True)[1])
        values = [column.texts[code] for code in column.codes[firsts].tolist()]
        return may_name_dialogues(column.name, values, may_measure=False)

    def _are_answers(self, texts: Sequence[str]) -> bool:
        """The labels of a criterion are those of another, which the user has not chosen."""
        if len(texts) > MOST_VALUES:
            return False
        labelled = (own for own in self.judgements.answers.values() if own.dtype == object)
        labels = {one for own in labelled for one in own.tolist() if isinstance(one, str)}
        return labels.issuperset(plain_text(text) for text in texts if text)

    def _is_off_scale(self, texts: Sequence[str]) -> bool:
        """Numbers on the ratings' own scale are a criterion that the user has not chosen."""
        scales = [own for own in self.judgements.answers.values() if own.dtype == float]
        highest = max((np.nanmax(own, initial=5) for own in scales), default=5)
        return max(map(float, texts)) > highest

    def _is_wide(self) -> bool:
        """Whether the names of the columns give the systems."""
        return "system" not in self.found and count(self.system) > 1

    def _open(self, **roles: bool) -> list[str]:
        """Those of the roles that fit, and that the table and the user have left open."""
        if self.judgements.has_preferences or self._is_wide():
            roles.pop("system", None)
        if self.judgements.has_preferences:
            roles["id"] = roles.get("id", False) and "id" in self.found
        single = ("annotator", "criterion", "criteria", "dialogue_id")
        closed = [one for one in single if one in self.found or self.table.source.has_chosen(one)]
        closed += ["dialogue_id"] * any(self.judgements.dialogue.names)
        return [role for role, fits in roles.items() if fits and role not in closed]
