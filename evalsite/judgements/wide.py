"""Wide tables, whose column names hold an example, a system or an annotator.

A pattern such as `{id}_{system}` says what the names hold. Each part of a table gives one
judgement in every row, and a long table is a single part.
"""

import re
from collections import defaultdict
from collections.abc import Collection

from msgspec import Struct

from evalsite.corpus.columns import KNOWN_KEYS, key, words_in
from evalsite.corpus.reading import some
from evalsite.corpus.systems import holds_texts
from evalsite.corpus.table import Table
from evalsite.judgements.directions import is_rank, names_faults
from evalsite.judgements.metadata import is_quality
from evalsite.judgements.summaries import names_mean

PLACES = ("id", "system", "annotator", "criterion")
UNNAMED = "rating"

_SYSTEM_KEYS = ("system", "sys", "sysid", "model", "systemname", "modelname", "systemid", "modelid")
_PLACE = re.compile(r"\{(\w*)\}")
_SCALE = re.compile(r"[(\[]?\d+[-–]\d+[)\]]|\d+[)\]]")
_GRID = re.compile(r"(?:\D*\d+(?P<mark>[:.)] | - ))?.+ \[(?P<row>[^][]+)\]")
_PEOPLE = "rater|annotator|annot|ann|judge|worker|coder|grader|reviewer|evaluator"
_PERSON = re.compile(rf"(?i)(.+?[ _./-])?(?:{_PEOPLE})[ _]?\d+([ _./-].+)?")
# A place on the screen after a name or before it, as in `fluency2`, `model_a`, `left.system`
# and `summary 1.model`.
_SLOTS = [
    re.compile(r"(?P<name>.*\D)[ _]?(?P<slot>\d{1,2})"),
    re.compile(r"(?i)(?P<name>.+)[ _.](?P<slot>[a-h]|left|right)"),
    re.compile(r"(?i)(?P<slot>[a-h]|left|right|\d{1,2})[ _.](?P<name>.+)"),
    re.compile(r"(?P<slot>[^\d.]+\d{1,2})\.(?P<name>.+)"),
]


class Part(Struct):
    answers: dict[str, int]  # each criterion's column
    texts: dict[str, str] = {}  # the fields that the columns' names give
    fields: dict[str, int] = {}  # the fields whose columns are this part's own
    table: Table | None = None  # where its columns are, if they were made from the file's


def short_name(table: Table, position: int) -> str:
    """Without the prefix that a tool gives to all its columns."""
    name = table.names[position] or table.header[position]
    return re.sub(
        r"^(Answer|Input|meta|scores|ratings|result|data)\.|\.(label|responses)$", "", name
    )


def parts_by_pattern(table: Table, positions: Collection[int], pattern: str) -> list[Part]:
    pieces = _PLACE.split(pattern)
    places = pieces[1::2]
    if not places or len(set(places)) < len(places) or not set(places) <= set(PLACES):
        known = ", ".join(f"{{{place}}}" for place in PLACES)
        raise table.source.ask(f"the pattern '{pattern}' needs some of {known}, each once.")
    names = {position: short_name(table, position)[:200] for position in positions}
    # `kg_copy_fluency` can be cut in two ways. The right one gives the fewest different names.
    cuts = (_cut(names, pieces, longest) for longest in reversed(places))
    cut = min(cuts, key=_variety)
    spelt_out = _criterion_in(pieces[::2])
    parts: dict[tuple[str, ...], Part] = {}
    for position, texts in cut.items():
        criterion = texts.pop("criterion", spelt_out).lower()
        part = parts.setdefault(tuple(texts.values()), Part({}, texts))
        if part.answers.setdefault(criterion, position) != position:
            raise table.source.error(
                None, f"two columns are named '{names[position]}'. Rename one."
            )
    if not parts:
        raise table.source.ask(f"no column of ratings has a name like '{pattern}'.")
    ids = [part.texts.get("id", "") for part in parts.values()]
    if all(map(_PERSON.fullmatch, ids)):
        raise table.source.ask(
            f"in the pattern '{pattern}', {{id}} would be {some(ids, 2)}, which name people.",
            "Write {annotator} for it, and add --column id=NAME.",
        )
    return list(parts.values())


def wordings_by_id(parts: list[Part], wordings: dict[int, str]) -> dict[str, str]:
    """All that a survey's questions say about each example that its columns name."""
    found: defaultdict[str, str] = defaultdict(str)
    for part in parts:
        if wordings and "id" in part.texts:
            found[part.texts["id"]] += "".join(wordings.get(at, "") for at in part.answers.values())
    return dict(found)


def _criterion_in(literals: list[str]) -> str:
    """A pattern such as `rank_{system}` spells out its one criterion."""
    names = (" ".join(words_in(text)) for text in literals)
    return next(
        (one for one in names if is_quality(one) or is_rank(one) or names_faults(one)), UNNAMED
    )


def _cut(names: dict[int, str], pieces: list[str], longest: str) -> dict[int, dict[str, str]]:
    """The texts for the pattern's places in each name that fits it. `longest` takes what it can."""
    regex = "".join(
        f"(?P<{piece}>.+{'?' * (piece != longest)})" if at % 2 else re.escape(piece)
        for at, piece in enumerate(pieces)
    )
    return {
        position: {place: text.strip() for place, text in found.groupdict().items()}
        for position, name in names.items()
        if (found := re.fullmatch(regex, name))
    }


def _variety(cut: dict[int, dict[str, str]]) -> tuple[int, int]:
    """Of two cuts that are as good, the one that keeps more systems apart comes first."""
    texts = {pair for own in cut.values() for pair in own.items()}
    return len(texts), -sum(place == "system" for place, _ in texts)


def evident_pattern(names: Collection[str], lacking: Collection[str]) -> str:
    """The pattern that all the names follow, if only one reading gives the `lacking` fields."""
    wanted = set(lacking) - {"annotator"}
    if len(names) < 2:
        return ""
    if not wanted:
        return _pattern_of_people(names) if "annotator" in lacking else ""
    if "system" in wanted and (pattern := _pattern_of_grids(names, "id" in wanted)):
        return pattern
    optional = {"criterion", *{"annotator"}.intersection(lacking)}
    for separator in "/_-.: ":
        pieces = [name.split(separator) for name in names]
        if len(sizes := set(map(len, pieces))) > 1 or sizes == {1}:
            continue
        places = [_place(set(texts), wanted) for texts in zip(*pieces, strict=True)]
        if len(set(places)) == len(places) and set(places) - optional == wanted:
            return separator.join(f"{{{place}}}" for place in places)
    return ""


def _pattern_of_grids(names: Collection[str], needs_id: bool) -> str:
    """Google Forms names a grid's cell as `Conversation 1: Is it fluent? [base]`."""
    cells = [*filter(None, map(_GRID.fullmatch, names))]
    if len(cells) < len(names) or all(is_quality(cell["row"]) for cell in cells):
        return ""
    if not needs_id:
        return "{criterion} [{system}]"
    marks = {cell["mark"] for cell in cells}
    return f"{{id}}{mark}{{criterion}} [{{system}}]" if (mark := marks.pop()) and not marks else ""


def _pattern_of_people(names: Collection[str]) -> str:
    """Such as `rater1`, `fluency_rater1` or `labels.rater_1.fluency`."""
    people = [*filter(None, map(_PERSON.fullmatch, names))]
    starts, ends = ({one[group] or "" for one in people} for group in (1, 2))
    if len(people) < len(names) or (len(ends) > 1 and len(starts) > 1):
        return ""
    start, end = min(starts), min(ends)
    if (not start and len(starts) > 1) or (not end and len(ends) > 1):
        return ""
    if end and len(starts) == 1:
        return f"{start}{{annotator}}{end[0]}{{criterion}}"
    return f"{{criterion}}{start[-1]}{{annotator}}{end}" if start else "{annotator}"


def without_means(table: Table, positions: list[int]) -> list[int]:
    """Beside columns such as `rater1`, a mean that names no rater is the mean of them all."""
    names = {position: short_name(table, position) for position in positions}
    people = {position for position in positions if _PERSON.fullmatch(names[position])}
    return [at for at in positions if not people or at in people or not names_mean(names[at])]


def _place(texts: set[str], wanted: set[str]) -> str:
    if all(is_quality(text) or is_rank(text) for text in texts):
        return "criterion"
    # The end of `Fluency (1-5)` is its scale, and names no example and no system.
    if all(map(_SCALE.fullmatch, texts)):
        return ""
    if all(map(_PERSON.fullmatch, texts)):
        return "annotator"
    is_numbered = all(re.search(r"\d", text) for text in texts)
    if "id" in wanted and (is_numbered or "system" not in wanted):
        return "id" if len(texts) > 1 else ""
    return "system"


def numbered_parts(
    table: Table, positions: Collection[int], system: int | None = None
) -> list[Part]:
    """A row may hold several responses, as `system1`, `fluency1`, `system2` and `fluency2`.

    Each part's `answers` are all its other columns, criteria or not. `system` is the column that
    the user has named for one of the responses.
    """
    slots: dict[str, dict[str, int]] = {}
    for position in positions:
        name = short_name(table, position)
        if found := next(filter(None, (slot.fullmatch(name) for slot in _SLOTS)), None):
            slots.setdefault(found["slot"].lower(), {})[found["name"].strip(" _.").lower()] = (
                position
            )
    chosen = {name for columns in slots.values() for name, at in columns.items() if at == system}
    parts = []
    for columns in slots.values():
        named = [name for name in columns if key(name) in _SYSTEM_KEYS]
        # Beside `sysid`, a column `sys` may hold the system's response.
        systems = sorted(named, key=lambda name: (table.is_prose(columns[name]), len(key(name))))
        systems = [name for name in systems if not holds_texts(table, columns[name])]
        if system is not None:
            systems = [name for name in named if name in chosen]
        if systems:
            fields = {"system": columns.pop(systems[0])}
            for name in [name for name in columns if key(name) in KNOWN_KEYS - {"label"}]:
                position = columns.pop(name)
                if words_in(name)[-1] in ("response", "output", "text"):
                    fields["response"] = position
            parts.append(Part(columns, {}, fields))
    return parts if len(parts) > 1 else []
