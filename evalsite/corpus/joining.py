"""Which example each row of a table of outputs answers.

Ids come first, then what the rows repeat of their examples, and the order of the rows last.
Whatever else the table shows is checked against the result.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Hashable, Sequence
from itertools import groupby
from shlex import quote

from evalsite.corpus import evidence
from evalsite.corpus.checks import nfc
from evalsite.corpus.columns import TURN_KEYS, is_index, key
from evalsite.corpus.evidence import Clue
from evalsite.corpus.extra_outputs import EXTRA, TO_LEAVE_OUT, may_be_row_numbers
from evalsite.corpus.model import Example
from evalsite.corpus.reading import counted, some
from evalsite.corpus.scores import numeric_columns
from evalsite.corpus.source import Source
from evalsite.corpus.systems import SYSTEM
from evalsite.corpus.table import Table, as_text

BY_ORDER = "by order"
ABSENT = "absent"  # The setting that lets a system lack any of the examples.
TO_NAME_SYSTEMS = (
    "If a column tells several systems or samples apart, add --output-column system=NAME."
)
_ID_NAME = re.compile(r"(?i:(^|[\W_])(ids?|idx|key|uid|uuid|qid|no|nr))$|[a-z](Id|ID)$")
_NUMBERED = re.compile(r"(.*\D|)(\d{1,9})")
_ID_VALUE = re.compile(r"[A-Za-z][\w.:/#-]*\d|\d+[_:][\w:]*\d")


def require_count(
    source: Source, given: int, examples: Sequence[Example], limit: int | None
) -> None:
    """Outputs that have nothing but their order must be as many as the examples."""
    if given in (needed := len(examples), min(limit or needed, needed)):
        return
    wanted = counted(needed, "example") + (f", or the first {limit:,}" if limit else "")
    header = source.reading.header_row
    may_have_heading = given == needed + 1 and not header and not source.is_json
    problem = (
        f"{counted(given, 'output')} for {wanted}. "
        + (f"Row {header} is read as the header. " if header else "")
        + "If the first line is a heading, delete it. " * may_have_heading
        + "An output with a line break counts twice: save such outputs as JSON Lines. "
        * (given > needed and source.reading.unit == "line")
        + "Give one for each, empty where there is none, and check the split."
    )
    if given > needed and not given % needed and source.cache.get("table"):
        raise source.ask(problem, TO_NAME_SYSTEMS)
    if may_be_row_numbers(examples, given) and int(examples[-1].id) > needed:
        raise source.ask(problem, f"The dataset's row numbers have gaps. {TO_LEAVE_OUT}")
    if given == sum(bool(example.references) for example in examples):
        problem += (
            " They are as many as the examples that have a reference. To leave out the others, "
            "add --column without=NAME=, where NAME is the column of references."
        )
    raise source.error(None, f"{problem} {_to_keep_last_replies(examples, given)}".strip())


def _to_keep_last_replies(examples: Sequence[Example], outputs: int) -> str:
    """Advice for outputs that are as many as the dialogues, and fewer than the examples."""
    is_likely = outputs == len({example.dialogue.id for example in examples}) < len(examples)
    advice = (
        "If each answers a chat log's last turn, add --column replies=last. On the site, import "
        "the dataset again with 'Always show a preview'."
    )
    return advice * is_likely


class Join:
    """`rows` has the row of each `covered` example, and `roles` the columns that showed it."""

    def __init__(
        self,
        table: Table,
        found: dict[str, int],
        taken: dict[int, str],
        examples: Sequence[Example],
        limit: int | None,
        partial: bool,
    ) -> None:
        """`taken` has the roles of the columns that name the systems, or hold others' outputs."""
        self.table, self.found, self.examples, self.limit = table, found, examples, limit
        self.needed, self.partial = min(limit or len(examples), len(examples)), partial
        if "dialogue_id" not in found and not table.source.has_chosen("dialogue_id"):
            used = [*taken, *(at for field, at in found.items() if field != "id")]
            if dialogues := _dialogue_column(table, used, examples):
                others = {field: at for field, at in found.items() if at not in dialogues.values()}
                self.found = found = others | dialogues
        self.roles = taken | {position: field for field, position in found.items()}
        self.others = [at for at in range(len(table.header)) if at not in self.roles]
        self.responses = table.cells(found["response"])
        self.places = {example.id.strip(): place for place, example in enumerate(examples)}
        # The user has said that the rows are in the examples' order.
        self.trusts_order = table.source.columns.get("id") == ""
        self.how = ""
        # Whether more than order or row numbers shows which example a row answers.
        self.is_confirmed = True
        # The examples that have a row. Unless the user allows gaps, they are the first ones.
        self.covered: Sequence[int] = ()
        self.rows = self._rows(self._place_rows())

    def _place_rows(self) -> list[int]:
        """Each row's example."""
        table, found = self.table, self.found
        ids = self._id_column()
        is_keyed = ids is not None or "position" in found
        clues = evidence.find_clues(table, self.others, self.examples, not is_keyed)
        if dialogues := self._dialogue_clue():
            clues.append(dialogues)
        elif "dialogue_id" in found:
            del self.roles[found["dialogue_id"]]
        self.roles = {clue.position: "a check" for clue in clues} | self.roles
        if "position" in found:
            places, self.how = (
                self._by_position(found["position"]),
                f"by '{self._name('position')}'",
            )
        elif ids is not None:
            if found.get("id", ids) != ids:
                del self.roles[found["id"]]
            self.roles[ids] = "id"
            places, self.how = self._by_id(ids), "by id"
        elif clues and not self._is_in_order(clues):
            self.roles |= dict.fromkeys((clue.position for clue in clues), "the key")
            places = self._by_clues(clues)
            self.how = f"on {self._names(clues)}"
            self.how += " and the turn's number" * ("the turn" in self.roles.values())
            return places
        else:
            if not clues:
                self._refuse_other_ids()
                require_count(table.source, len(table), self.examples, self.limit)
            places, self.how = list(range(len(table))), BY_ORDER
        self._check(places, clues, is_keyed)
        return places

    @property
    def answered(self) -> Sequence[Example]:
        return [self.examples[place] for place in self.covered]

    def _name(self, field: str) -> str:
        return self.table.header[self.found[field]]

    def _names(self, clues: list[Clue]) -> str:
        return some([self.table.header[clue.position] for clue in clues])

    def _values(self, position: int) -> list[str]:
        return [nfc(as_text(cell).strip()) for cell in self.table.cells(position)]

    def _id_column(self) -> int | None:
        """The `id` column if it has any of the examples' ids, or another column that holds them."""
        table, named = self.table, self.found.get("id")
        if self.trusts_order or "position" in self.found:
            return None
        values = [] if named is None else self._values(named)
        if not self._counts_from_zero(values) and any(value in self.places for value in values):
            return named
        for position in self.others:
            values, name = self._values(position), table.names[position]
            if is_index(name) and _is_counter(values):
                continue
            is_numeric = all(map(str.isdigit, values))
            shared = len(self.places.keys() & set(values))
            size = len(set(values)) if is_index(name) else len(values)
            if shared == size == len(self.places) or (
                (2 * shared > len(values) or shared == len(self.places))
                and (
                    not is_numeric or (_ID_NAME.search(name) and not self._counts_from_zero(values))
                )
            ):
                return position
        return None

    def _counts_from_zero(self, values: list[str]) -> bool:
        """A script numbers its rows from 0, and a dataset without ids numbers them from 1."""
        return "0" in values and "0" not in self.places and all(map(str.isdigit, values))

    def _by_id(self, position: int) -> list[int]:
        table, ids = self.table, self._values(position)
        if "" in ids:
            raise table.source.error(table.numbers[ids.index("")], "the id is empty. Fill it in.")
        places = [self.places.get(name, -1) for name in ids]
        if -1 in places:
            self._refuse(places, [name for name in ids if name not in self.places])
        return places

    def _by_position(self, position: int) -> list[int]:
        if not (values := _numbers_in(self._values(position))):
            problem = "must hold whole numbers, such as 7 or request-7."
            raise self.table.ask(f"'{self._name('position')}' {problem}", "position")
        first = 0 if "0" in values else 1
        places = [int(value) - first for value in values]
        beyond = [str(place + first) for place in places if place >= len(self.examples)]
        if beyond or len(set(places)) < len(places):
            self._refuse(places, beyond)
        return places

    def _dialogue_clue(self) -> Clue | None:
        if "dialogue_id" not in self.found:
            return None
        position = self.found["dialogue_id"]
        of_rows: list[Hashable] = list(self._values(position))
        names = [example.dialogue_id for example in self.examples]
        if not set(of_rows) <= set(names):
            # MultiWOZ's own `SNG0073.json` is `sng0073` in files of predictions.
            of_rows = [str(name).casefold().removesuffix(".json") for name in of_rows]
            names = [name.casefold().removesuffix(".json") for name in names]
        if set(names).isdisjoint(of_rows):
            return None
        return Clue(position, of_rows, [(name,) for name in names], frozenset(names))

    def _turn_order(self) -> list[int] | None:
        """The rows by their turn's number, where a column has it."""
        for position in self.others:
            values = self._values(position) if key(self.table.names[position]) in TURN_KEYS else []
            if values and all(value.isdecimal() and len(value) < 10 for value in values):
                self.roles[position] = "the turn"
                return sorted(range(len(values)), key=lambda row: int(values[row]))
        return None

    def _is_in_order(self, clues: list[Clue]) -> bool:
        size = len(self.table)
        if size > len(self.examples):
            return False
        if any(clue.contradicts(row, row) for clue in clues for row in range(size)):
            return False
        if clues[-1].position == self.found.get("dialogue_id"):
            return self._turn_order() is None and set(clues[-1].of_rows) <= clues[-1].known
        return True

    def _by_clues(self, clues: list[Clue]) -> list[int]:
        table = self.table
        examples = evidence.examples_by_key(clues, len(self.examples))
        rows: dict[tuple[Hashable, ...], list[int]] = defaultdict(list)
        has_dialogues = clues[-1].position == self.found.get("dialogue_id")
        turn_order = self._turn_order() if has_dialogues else None
        for row in turn_order or range(len(table)):
            rows[evidence.key_of_row(clues, row)].append(row)
        # A dialogue's turns are in order if they are numbered, or if they stand together.
        has_turns = has_dialogues and (
            turn_order or len(list(groupby(clues[-1].of_rows))) == len(set(clues[-1].of_rows))
        )
        places = [-1] * len(table)
        for one, own in rows.items():
            fitting, first = examples.get(one, []), own[0]
            if not fitting:
                raise self._ask(first, f"no example of this split has this {self._names(clues)}.")
            if len(own) == len(fitting) == 1 or (has_turns and len(own) <= len(fitting)):
                pass
            elif has_turns or any(self.responses[row] != self.responses[first] for row in own):
                raise self._ask(
                    first,
                    f"{counted(len(own), 'output')} and {counted(len(fitting), 'example')} have "
                    f"this {self._names(clues)}, so they can't be matched. Add an 'id' column"
                    f"{', or name the column of systems' * (len(own) > len(fitting))}.",
                    TO_NAME_SYSTEMS * (len(own) > len(fitting)),
                )
            for row, place in zip(own, fitting, strict=False):
                places[row] = place
        table.source.reading.leave_out(places.count(-1), "the same output again")
        return places

    def _ask(self, row: int, problem: str, advice: str = "") -> Exception:
        message = str(self.table.source.error(self.table.numbers[row], problem))
        return self.table.source.ask(message, advice, whole=True)

    def _refuse_other_ids(self) -> None:
        """Ids that are not the examples' may well be in another order."""
        table = self.table
        if self.trusts_order:
            return
        named = [self.found[field] for field in ("id", "dialogue_id") if field in self.found]
        for position in [*named, *self.others]:
            values, name = self._values(position), table.names[position]
            is_distinct = len(set(values)) == len(values) > 1
            if not is_distinct and position not in named:
                continue
            if self._has_the_same_gaps(values):
                continue
            if _is_counter(values):
                if position not in named or _is_counter(list(self.places)):
                    self.roles.pop(position, None)
                    continue
            elif not (
                position in named
                or _ID_NAME.search(name)
                or (is_index(name) and all(map(str.isdigit, values)))
                or all(map(_ID_VALUE.fullmatch, values))
                or _is_shuffled_counter(values)
            ):
                continue
            numbers = list(map(int, _numbers_in(values)))
            are_places = bool(numbers) and max(numbers) <= len(self.examples)
            places = quote(table.header[position]) if are_places else "NAME"
            raise table.ask(
                f"'{table.header[position]}' looks like ids ({some(values, 2)}), but the "
                f"examples' ids are {some(list(self.places), 2)}."
                + " Its numbers may be the examples' positions."
                * are_places,
                suggests={"position": table.header[position], "id": ""} if are_places else {},
                advice="Check the split. If the dataset has these ids in a column, add --column "
                "id=NAME. If the column holds the examples' places, add --output-column "
                f"position={places}. If the rows are in the examples' order, add "
                "--output-column id=. " + _to_keep_last_replies(self.examples, len(table)),
            )

    def _has_the_same_gaps(self, values: list[str]) -> bool:
        """Row numbers from 0, where the outputs and the dataset have left out the same rows."""
        are_numbers = all(value.isdecimal() and len(value) < 10 for value in values)
        is_unbroken = not are_numbers or _is_counter(values)
        return not is_unbroken and [str(int(one) + 1) for one in values] == list(self.places)

    def _check(self, places: list[int], clues: list[Clue], is_keyed: bool) -> None:
        table, checked = self.table, list(clues)
        for clue in clues:
            for row, place in enumerate(places):
                if clue.contradicts(row, place):
                    raise self._mismatch(row, place, clue.position)
        for position in [] if clues or self.trusts_order else self.others:
            name = evidence.last_name(table, position)
            is_reference = name in evidence.REFERENCE_KEYS
            may_hold_prompts = not is_keyed and not is_reference and table.is_prose(position)
            if name in evidence.INPUT_KEYS or may_hold_prompts:
                misplaced = evidence.misplaced_prompt(table, position, self.examples, places)
                if misplaced == -1:
                    self.roles[position] = "a check"
                    checked.append(Clue(position, [], [], frozenset()))
                elif misplaced is not None:
                    raise self._mismatch(misplaced, places[misplaced], position)
            elif (
                is_reference
                and not is_keyed
                and table.is_prose(position)
                and any(example.references for example in self.examples)
            ):
                raise table.ask(
                    f"the texts in '{table.header[position]}' are not this split's references.",
                    advice="Check the split. To go by the order of the rows all the same, "
                    "add --output-column id=.",
                )
        has_names = self.how == "by id" and not all(map(str.isdigit, self.places))
        self.is_confirmed = bool(checked) or has_names
        if checked:
            self.how += f", checked against {self._names(checked)}"

    def _mismatch(self, row: int, place: int, position: int) -> Exception:
        return self._ask(
            row,
            f"{self.how} this output is for the example '{self.examples[place].id}', but its "
            f"'{self.table.header[position]}' is another example's. "
            "Check the split, and give each row its example's id.",
            self._to_pass_over_ids(),
        )

    def _to_pass_over_ids(self) -> str:
        ids = [self.table.header[at] for at, role in self.roles.items() if role == "id"]
        return f"If {some(ids)} only numbers the rows, add --output-column id=." * bool(ids)

    def _rows(self, places: list[int]) -> list[int]:
        """The rows must cover the first examples, with no gap."""
        row_of = {place: row for row, place in enumerate(places) if place >= 0}
        size = min(len(row_of), self.needed) if self.partial else self.needed
        repeats = len(places) - places.count(-1) - len(row_of)
        is_repeated = repeats and not self._has_a_row_for_each_reference(places, row_of)
        self.covered = range(size)
        if self.table.source.says_yes(ABSENT):
            self.covered = sorted(place for place in row_of if place < self.needed)
        if not self.covered or is_repeated or any(place not in row_of for place in self.covered):
            self._refuse(places, [])
        self.table.source.reading.leave_out(repeats, "the same output again")
        return [row_of[place] for place in self.covered]

    def _has_a_row_for_each_reference(self, places: list[int], row_of: dict[int, int]) -> bool:
        """Such rows repeat the example's output, and any scores of it."""
        table, rows = self.table, [pair for pair in enumerate(places) if pair[1] >= 0]
        times = Counter(place for _, place in rows)
        if any(n > max(1, len(self.examples[place].references)) for place, n in times.items()):
            return False
        scores = map(table.cells, numeric_columns(table, table.unused(self.roles)))
        columns = [self.responses, *scores]
        return all(own[row] == own[row_of[place]] for own in columns for row, place in rows)

    def _refuse(self, places: list[int], unknown: list[str]) -> None:
        """Outputs for the first examples are not blamed for lacking the later ones."""
        times = Counter(place for place in places if 0 <= place < len(self.examples))
        size = self.needed
        if self.partial and times and max(times) < len(places) < size:
            size = len(places)
        faults = {
            "Missing": [self.examples[place].id for place in range(size) if place not in times],
            "Not in this split": list(dict.fromkeys(unknown)),
            "Repeated": [self.examples[place].id for place in times if times[place] > 1],
        }
        problem = (
            f"{counted(len(places), 'output')} for {counted(len(self.examples), 'example')}. "
            + "".join(f"{kind}: {some(ids, quote='')}. " for kind, ids in faults.items() if ids)
            + "Give one output for each id, and check the split."
        )
        if 2 * len(faults["Repeated"]) > len(times) and self.table.unused(self.roles):
            named = [self.table.header[at] for at, role in self.roles.items() if role == SYSTEM]
            advice = TO_NAME_SYSTEMS.replace("NAME", ",".join([*named, "NAME"]))
            others = some([self.table.header[at] for at in self.table.unused(self.roles)])
            problem += f" Another column may tell several systems apart: {others}."
            raise self.table.ask(problem, advice=advice)
        if times and not unknown and not faults["Repeated"]:
            advice = f"To score it on the examples that it has, add --output-column {ABSENT}=yes."
            raise self.table.source.ask(problem, advice)
        may_be_extra = unknown and not self.table.source.says_yes(EXTRA)
        if may_be_extra and not faults["Missing"] and not faults["Repeated"]:
            raise self.table.source.ask(problem, TO_LEAVE_OUT)
        raise self.table.source.error(None, problem)


def _dialogue_column(table: Table, taken: list[int], examples: Sequence[Example]) -> dict[str, int]:
    """Under any name, it has each dialogue's id once for each of the dialogue's examples."""
    free = [at for at in range(len(table.header)) if at not in taken]
    if not free or len(table) != len(examples):
        return {}
    times = Counter(example.dialogue_id for example in examples)
    are_own = any(example.id != example.dialogue_id for example in examples)
    for position in free if len(times) > 2 and are_own else []:
        cells = table.cells(position)
        if (
            # Row numbers fit any dialogues that count from 1, and so they confirm nothing.
            not _is_counter([as_text(cell) for cell in cells])
            and as_text(cells[0]).strip() in times
            and Counter(as_text(c).strip() for c in cells) == times
        ):
            return {"dialogue_id": position}
    return {}


def _numbers_in(values: list[str]) -> list[str]:
    """The numbers of values such as `request-7`, if they differ in nothing else."""
    found = [*filter(None, map(_NUMBERED.fullmatch, values))]
    are_alike = len(found) == len(values) and len({one[1] for one in found}) == 1
    return [str(int(one[2])) for one in found] if are_alike else []


def _is_counter(values: list[str]) -> bool:
    first = int(values[:1] == ["1"])
    return values == [str(number) for number in range(first, first + len(values))]


def _is_shuffled_counter(values: list[str]) -> bool:
    """A few scores may be 1, 2 and 3 by chance, so it takes more rows to tell."""
    return len(values) > 5 and _is_counter(sorted(values, key=lambda value: (len(value), value)))
