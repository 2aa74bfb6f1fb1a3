"""Which example each row of a table of outputs answers.

Ids come first, then what the rows repeat of their examples, and the order of the rows last.
Whatever else the table shows is checked against the result.
"""

from collections import Counter, defaultdict
from collections.abc import Hashable, Sequence
from itertools import groupby

from evalsite.corpus import evidence
from evalsite.corpus.columns import REFERENCE_KEYS, TURN_KEYS, key
from evalsite.corpus.evidence import Clue
from evalsite.corpus.model import Example
from evalsite.corpus.output_counts import ABSENT, TO_NAME_SYSTEMS, refuse_gaps, require_count
from evalsite.corpus.output_ids import (
    dialogue_column,
    id_column,
    is_counter,
    names_answers,
    numbers_in,
    refuse_other_ids,
    values_in,
)
from evalsite.corpus.reading import counted, some
from evalsite.corpus.scores import numeric_columns
from evalsite.corpus.table import Table

BY_ORDER = "by order"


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
            if dialogues := dialogue_column(table, used, examples):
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
        ids = None
        if not self.trusts_order and "position" not in found:
            ids = id_column(table, found.get("id"), self.others, self.places)
        is_keyed = ids is not None or "position" in found
        # Ids that count the rows show no more than their order does: a database may have made them.
        counts_rows = (
            ids is not None
            and not table.source.has_chosen("id")
            and is_counter(values_in(table, ids))
        )
        clues = evidence.find_clues(table, self.others, self.examples, counts_rows or not is_keyed)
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
            if counts_rows and not clues:
                rivals = [at for at in self.others if not names_answers(table.names[at])]
                refuse_other_ids(table, [], rivals, [*self.places], self.examples)
        elif clues and not self._is_in_order(clues):
            self.roles |= dict.fromkeys((clue.position for clue in clues), "the key")
            places = self._by_clues(clues)
            self.how = f"on {self._names(clues)}"
            self.how += " and the turn's number" * ("the turn" in self.roles.values())
            return places
        else:
            if not clues:
                if not self.trusts_order:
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

    def _by_id(self, position: int) -> list[int]:
        table, ids = self.table, values_in(self.table, position)
        if "" in ids:
            raise table.source.error(table.numbers[ids.index("")], "the id is empty. Fill it in.")
        places = [self.places.get(name, -1) for name in ids]
        if -1 in places:
            self._refuse(places, [name for name in ids if name not in self.places])
        return places

    def _by_position(self, position: int) -> list[int]:
        if not (values := numbers_in(values_in(self.table, position))):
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
        of_rows: list[Hashable] = list(values_in(self.table, position))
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
            values = (
                values_in(self.table, position)
                if key(self.table.names[position]) in TURN_KEYS
                else []
            )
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
        named = [self.found[field] for field in ("id", "dialogue_id") if field in self.found]
        for at in refuse_other_ids(self.table, named, self.others, [*self.places], self.examples):
            self.roles.pop(at, None)

    def _check(self, places: list[int], clues: list[Clue], is_keyed: bool) -> None:
        table, checked = self.table, list(clues)
        for clue in clues:
            for row, place in enumerate(places):
                if clue.contradicts(row, place):
                    raise self._mismatch(row, place, clue.position)
        for position in [] if clues or self.trusts_order else self.others:
            name = evidence.last_name(table, position)
            is_reference = name in REFERENCE_KEYS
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
        size, last = self.needed, max((at for at in places if at < len(self.examples)), default=-1)
        if self.partial and 0 <= last < len(places) < size:
            size = len(places)
        refuse_gaps(self.table, self.roles, self.examples, places, unknown, size)
