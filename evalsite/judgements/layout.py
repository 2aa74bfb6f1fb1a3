"""Where a table of ratings keeps what: its fields' columns, and its parts with their criteria."""

from functools import cache
from shlex import quote

from evalsite.corpus import two_headers
from evalsite.corpus.columns import (
    DATASET_FIELDS,
    OUTPUT_FIELDS,
    RATING_FIELDS,
    REFERENCE_NAMES,
    Fields,
    key,
    words_in,
)
from evalsite.corpus.filtering import WITHOUT
from evalsite.corpus.lists import ROWS
from evalsite.corpus.numbers import plain_text
from evalsite.corpus.pooling import SHEET_COLUMN
from evalsite.corpus.reading import some
from evalsite.corpus.table import BETWEEN
from evalsite.errors import InputError
from evalsite.judgements import summaries, usual_names, wide
from evalsite.judgements.cells import Cells
from evalsite.judgements.criteria import ask_if_people, choose_criteria, may_be_criterion
from evalsite.judgements.joint import add_joint_columns
from evalsite.judgements.lists import parts_of_lists
from evalsite.judgements.metadata import is_metadata
from evalsite.judgements.preference_files import (
    COMPARING,
    OUTCOMES,
    PAIR,
    TO_COMPARE,
    ask_if_choices,
)
from evalsite.judgements.repeats import REPEATS
from evalsite.judgements.row_keys import ask_if_row_key, to_do_without_ids
from evalsite.judgements.stray_columns import without_strays
from evalsite.judgements.tools import Export
from evalsite.judgements.unexplained import UNUSED, accepts_the_rest, named_unused
from evalsite.judgements.usual_names import INPUTS
from evalsite.judgements.wide import Part
from evalsite.judgements.worded_scales import POINTS, has_points

_TEXTS: Fields = {
    "response": OUTPUT_FIELDS["response"],
    "reference": REFERENCE_NAMES,
    **{field: DATASET_FIELDS[field] for field in (*INPUTS, "domain")},
}
NAMES = "names"  # The setting that gives systems other names than the file has.
# The settings after `criteria` name no column, but are given in the same way.
SETTINGS = (
    "wide",
    "missing",
    POINTS,
    WITHOUT,
    REPEATS,
    ROWS,
    OUTCOMES,
    PAIR,
    BETWEEN,
    NAMES,
    two_headers.HEADERS,
    UNUSED,
)
FIELDS: Fields = {
    **RATING_FIELDS,
    "criterion": "criterion criteria aspect dimension metric | variable measure",
    **_TEXTS,
    "criteria": "",
}
QUESTIONED = [name for name in (*FIELDS, *SETTINGS) if name != OUTCOMES]


class Layout:
    """`found` has each field's column, and `parts` the columns that give one judgement a row."""

    def __init__(self, export: Export, has_own_system: bool) -> None:
        """`has_own_system` says that the file's name may stand for the system."""
        self.export, self.table = export, export.table
        table, given = self.table, self.table.source.columns
        self.missing = [plain_text(text) for text in given.get("missing", "").split(",")]
        points = [plain_text(text) for text in given.get(POINTS, "").split(",") if text.strip()]
        self.cells = cache(lambda at, own=table: Cells(own, at, self.missing, points))
        self.chosen = {
            field: name for field, name in given.items() if field not in (*SETTINGS, *COMPARING)
        }
        self.criteria: list[int] = []  # in a long table, as it was written
        self.joint = add_joint_columns(table, FIELDS, self.chosen)
        try:
            self._lay_out(has_own_system)
        except InputError:
            if export.tool or not (question := two_headers.question(table)):
                raise
            raise question from None

    def _lay_out(self, has_own_system: bool) -> None:
        table, export = self.table, self.export
        criteria = self._locate()
        has_system = "system" in self.found or has_own_system or self.chosen.get("system") == ""
        free = table.unused([*self.found.values(), *export.own, *self.joint])
        self.parts = self._wide_parts(criteria, free, has_system)
        for field in ("annotator", "id"):
            is_denied = field == "annotator" and self._chose(field)
            if field in export.fallbacks and not (self._has(field) or is_denied):
                self.found[field] = export.fallbacks[field]
        # A survey's own `id` numbers its respondents, and the columns' names give the examples.
        if any("id" in part.texts for part in self.parts) and not self._chose("id"):
            self.found.pop("id", None)
            table.found.pop("id", None)
        elif any("id" in part.texts for part in self.parts) and not self.chosen["id"]:
            raise table.ask(
                "the names of the columns give the ids, so each row can't be one example.",
                advice="If each row is one person's answers about the same examples, leave out "
                "--column id=. If the rows have examples of their own, add --column id=NAME.",
            )
        self._ask_about_sheets(free)
        needed = ["id"] if has_system else ["id", "system"]
        if lacking := [field for field in needed if not self._has(field)]:
            options = " ".join(f"--column {field}=NAME" for field in lacking)
            likely = self._likely_pattern(free) * ("system" in lacking)
            pattern = likely or "_".join(f"{{{field}}}" for field in lacking)
            raise table.ask(
                f"there is no column for the {' or the '.join(lacking)}."
                + f" The names of the columns may follow the pattern {likely}." * bool(likely),
                advice=f"Add {options}, with commas between the NAMEs if it takes several columns. "
                "If the names of the columns hold them, add a pattern such as "
                f"--column wide={pattern}."
                + to_do_without_ids(table) * ("id" in lacking)
                + f" For a single system, add --column system=. {TO_COMPARE}"
                * ("system" in lacking),
            )
        if not self.parts and not export.tool:
            summaries.refuse_tally(table, self.found, free)
        # A tool that marks no id numbers its tasks, each of which may hold one system's response.
        may_be_key = not export.tool or self.found.get("id") == export.fallbacks.get("id")
        if not self.parts and may_be_key and "id" in self.found and not self._chose("id"):
            inputs = [self.found[field] for field in INPUTS if field in self.found]
            ask_if_row_key(table, self.found, free, inputs)
        if not self.parts:
            whole = self._long_part(criteria, free)
            self.criteria = list(whole.answers.values())
            is_study = export.statuses is not None
            self.parts = [whole] if is_study else parts_of_lists(table, whole, self.cells)
        is_one_response = not any("system" in part.texts | part.fields for part in self.parts)
        if is_one_response and not accepts_the_rest(table):
            shown = [*free, *(self.found[field] for field in ["response"] if field in self.found)]
            ask_if_choices(table, shown, self.describing_and_rated()[1])

    def _likely_pattern(self, free: list[int]) -> str:
        """For the names that have several parts, since another column may be the id."""
        names = [wide.short_name(self.table, at) for at in self._may_be_rated(free, False)]
        joined = [name for name in names if len(words_in(name)) > 1]
        return wide.evident_pattern(joined, ["system", "annotator"])

    def cells_of(self, part: Part, position: int) -> Cells:
        return self.cells(position) if part.table is None else self.cells(position, part.table)

    def has_a_person_a_row(self) -> bool:
        """A form's table: the names of its columns say all that was rated, and nobody is named."""
        is_form = all(part.texts.keys() == {"id", "system"} for part in self.parts)
        return is_form and self.found.keys().isdisjoint(("id", "annotator", "criterion"))

    def describing_and_rated(self) -> tuple[list[int], list[int]]:
        """The columns that don't say what was rated or by whom, and those of the ratings."""
        parts = [part for part in self.parts if part.table is None]
        rated = [at for part in parts for at in part.answers.values()]
        named = [at for part in parts for at in part.fields.values()]
        named += [at for field, at in self.found.items() if field not in _TEXTS]
        return self.table.unused([*rated, *named, *self.joint, *self.criteria]), rated

    def without_role(self) -> list[int]:
        """With the parts of a joint id, one of which may be the dialogue."""
        parts = [position for position, field in self.joint.items() if field == "id"]
        others = [*self.describing_and_rated()[0], *parts]
        if self._chose("id") and not self.chosen["id"]:  # The user has ruled out the usual one.
            others = [at for at in others if key(self.table.names[at]) != "id"]
        return [at for at in others if at not in (*self.found.values(), *self.export.own)]

    def _chose(self, *fields: str) -> bool:
        return any(map(self.table.source.has_chosen, fields))

    def _may_be_people(self) -> bool:
        return "annotator" not in self.found and not self._chose("annotator", "wide")

    def _has(self, field: str) -> bool:
        if field == "id" and not self.found.keys().isdisjoint(INPUTS):
            return True
        if field == "id" and self.chosen.get("id") == "" and self._chose("id"):
            return True  # Each row is an example.
        return field in self.found or any(field in p.texts or field in p.fields for p in self.parts)

    def _locate(self) -> list[int]:
        """Fills in `found`, and returns the criteria that the user chose."""
        table, export = self.table, self.export
        named = {field: table.header[position] for field, position in export.fields.items()}
        hidden = [*export.own, *(export.answers or ())]
        claims = table.claims(FIELDS, named | self.chosen, ["criteria"], hidden)
        table.refuse_spilled()
        criteria = claims.pop("criteria")
        self.found: dict[str, int] = {}
        for field, positions in claims.items():
            if field not in RATING_FIELDS and field not in self.chosen:
                # A criterion may well be called `context` or `knowledge`.
                positions = [at for at in positions if not table.is_numeric(at)]
            elif field == "system" and len(wide.numbered_parts(table, positions)) > 1:
                positions = []  # A row has several responses, each with its system.
            elif len(positions) > 1:
                names = " and ".join(f"'{table.header[position]}'" for position in positions)
                raise table.ask(f"the {field} could be in {names}.", field)
            if len(positions) == 1:
                self.found[field] = positions[0]
        usual_names.correct(table, self.found, self.chosen)
        usual_names.take_dataset_as_domain(table, self.found, [*hidden, *criteria])
        table.found = {field: table.header[position] for field, position in self.found.items()}
        if rows := table.source.columns.get(ROWS):
            table.found[ROWS] = rows
        if criteria:
            table.found["criteria"] = table.name_all(criteria)
        return criteria

    def _ask_about_sheets(self, free: list[int]) -> None:
        """Annotators who rate different examples would otherwise pass for one unknown person."""
        table = self.table
        is_free = table.source.is_workbook and SHEET_COLUMN in [
            table.header[position] for position in free
        ]
        if is_free and "annotator" not in self.chosen and not self._has("annotator"):
            raise table.ask(
                f"the column '{SHEET_COLUMN}', which has each row's sheet, may name who rated.",
                advice=f"Add --column annotator={SHEET_COLUMN}. If the sheets are systems or "
                f"criteria, add --column system={SHEET_COLUMN} or criterion={SHEET_COLUMN}. "
                "Otherwise add --column annotator=.",
            )

    def _wide_parts(self, criteria: list[int], free: list[int], has_system: bool) -> list[Part]:
        table, pattern = self.table, self.table.source.columns.get("wide", "")
        if not has_system and not pattern and (parts := wide.numbered_parts(table, free)):
            return self._numbered(parts, criteria)
        system = self.found.get("system")
        is_named = system is not None and not pattern
        parts = wide.numbered_parts(table, [*free, system or 0], system) if is_named else []
        if parts and all(part.answers for part in parts):
            del self.found["system"]
            return self._numbered(parts, criteria)
        self.parts = []
        lacking = [field for field in ("id", "annotator") if not self._has(field)]
        lacking += ["system"] * (not has_system)
        if "id" in self.export.fallbacks and not pattern:
            lacking = [field for field in lacking if field != "id"]
        if not pattern and not lacking:
            return []
        rated = criteria or self._may_be_rated(self.export.answers or free, bool(pattern))
        if not (is_listed := bool(criteria and pattern)):
            rated = wide.without_means(table, rated)
        if not pattern:
            names = [wide.short_name(table, position) for position in rated]
            if not (pattern := wide.evident_pattern(names, lacking)):
                return []
            self._ask_if_unsure(pattern, names)
        table.found["wide"] = pattern
        unused = named_unused(table)
        parts = wide.parts_by_pattern(table, [at for at in rated if at not in unused], pattern)
        if not is_listed:  # A mean may also stand beside people's own names.
            people = [
                one for one in parts if not summaries.names_mean(one.texts.get("annotator", ""))
            ]
            parts = people or parts
        return parts if criteria else without_strays(table, parts, self.cells)

    def _may_be_rated(self, positions: list[int], has_pattern: bool) -> list[int]:
        if has_pattern:
            return [at for at in positions if self.cells(at).is_numeric or self.cells(at).is_words]
        named = [at for at in positions if not is_metadata(wide.short_name(self.table, at))]
        numeric = [at for at in named if self.cells(at).is_numeric]
        words = {at: self.cells(at).words for at in named if self.cells(at).is_words}
        scales = [at for at, own in words.items() if len(own) > 1 and has_points(own)]
        # In a grid of words, one column may also have a word that is no point of the scale.
        return sorted({*numeric, *(words if scales and not numeric else scales)})

    def _ask_if_unsure(self, pattern: str, names: list[str]) -> None:
        """Until the annotator is known, any part of the names could be a person."""
        is_known = "annotator" in self.found or "annotator" in self.export.fallbacks
        if not (is_known or "{annotator}" in pattern):
            rows = " Each row would then be one person's." * ("{id}" in pattern)
            raise self.table.ask(
                f"names such as {some(names[:2])} may follow the pattern {pattern}.{rows}",
                advice=f"Add --column wide={quote(pattern)}, or write the right one with {{id}}, "
                "{system}, {annotator} and {criterion}.",
                suggests={"wide": pattern},
            )

    def _numbered(self, parts: list[Part], criteria: list[int]) -> list[Part]:
        """The first part's columns stand for those of the others."""
        first = parts[0].answers
        criteria = criteria or self._choose(list(first.values()))
        names = {name for part in parts for name, at in part.answers.items() if at in criteria}
        for part in parts:
            part.answers = {name: at for name, at in part.answers.items() if name in names}
        return parts

    def _choose(self, positions: list[int], is_long: bool = False) -> list[int]:
        table = self.table
        nouns = {"system": "system", "id": "example", "annotator": "annotator"}
        cells = {position: self.cells(position) for position in positions}
        groups = {noun: self.found[field] for field, noun in nouns.items() if field in self.found}
        may_be_people = is_long and self._may_be_people()
        return choose_criteria(table, cells, groups, bool(self.export.tool), may_be_people)

    def _long_part(self, criteria: list[int], free: list[int]) -> Part:
        table, marked = self.table, self.export.answers
        if not criteria and marked is not None:
            is_study = self.export.statuses is not None
            criteria = [
                position
                for position in marked
                if position not in self.found.values()
                and (is_study or self._is_answer(position, wide.short_name(table, position)))
            ]
            table.found["criteria"] = table.name_all(criteria) if criteria else ""
        is_prefilled = criteria and not self._chose("criteria") and not self.export.tool
        if is_prefilled and marked is None and self._may_be_people():
            ask_if_people(table, {position: self.cells(position) for position in criteria})
        answers: dict[str, int] = {}
        for position in criteria or self._choose(free, is_long=True):
            name = wide.short_name(table, position).lower()
            if answers.setdefault(name, position) != position:
                raise table.source.error(None, f"two columns are named '{name}'. Rename one.")
        if len(answers) == 1 and self.export.statuses is None:
            usual_names.ask_if_question_is_criterion(table, self.found)
        return Part(answers)

    def _is_answer(self, position: int, name: str) -> bool:
        """A tool's form also has boxes for comments, and hidden fields for times."""
        cells = self.cells(position)
        if cells.rating_lists:
            return not is_metadata(name)
        return may_be_criterion(cells, name) or (cells.is_words and not is_metadata(name))

    def settle(self) -> None:
        """Record each column's role in the reading."""
        table, tool = self.table, self.export.tool
        roles = self.joint | dict.fromkeys(self.criteria, "criteria")
        roles |= {position: field for field, position in self.found.items()}
        if self.export.statuses is not None and "status" in table.header:
            roles[table.header.index("status")] = "status"
        pattern = table.found.get("wide")
        for part in [part for part in self.parts if part.table is None]:
            roles |= {position: field for field, position in part.fields.items()}
            roles |= dict.fromkeys(part.answers.values(), pattern or "criteria")
        table.settle(roles, known=range(len(table.header)) if tool else ())
        self.export.name_in_reading()
