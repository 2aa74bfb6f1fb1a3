"""Systems' outputs: a table with `response` and perhaps `id`, or plain text, one a line."""

from collections.abc import Iterable, Sequence
from pathlib import Path, PurePath
from shlex import quote
from typing import IO, Unpack

import msgspec

from evalsite.corpus import output_checks
from evalsite.corpus.choices import Choices
from evalsite.corpus.columns import OUTPUT_FIELDS, REFERENCE_KEYS
from evalsite.corpus.evidence import last_name
from evalsite.corpus.extra_outputs import (
    EXTRA,
    places_by_number,
    without_extra_rows,
    without_other_splits,
)
from evalsite.corpus.files import open_sources, plain_name
from evalsite.corpus.filtering import WITHOUT
from evalsite.corpus.joined_outputs import EXPORTS, SystemOutputs, joined_outputs, with_gaps
from evalsite.corpus.joining import BY_ORDER, Join
from evalsite.corpus.lists import ROWS
from evalsite.corpus.model import Example, Likelihood, Response, Usage
from evalsite.corpus.output_counts import ABSENT, require_count
from evalsite.corpus.output_files import ask_if_only_in_order, is_empty_part, pooled_files
from evalsite.corpus.output_ids import ask_if_rival_ids
from evalsite.corpus.output_texts import responses_in, to_responses
from evalsite.corpus.questions import ColumnsNeeded, asking
from evalsite.corpus.readers.listed_turns import table_of_turns
from evalsite.corpus.readers.parallel import is_named_as_references
from evalsite.corpus.reading import Reading, some
from evalsite.corpus.source import Source
from evalsite.corpus.systems import SYSTEM, systems_in
from evalsite.corpus.table import Table
from evalsite.corpus.tables import read_table

_SETTINGS = (SYSTEM, output_checks.KEEP, output_checks.MISSING, ABSENT, EXTRA, WITHOUT, ROWS)
QUESTIONED = [*OUTPUT_FIELDS, *_SETTINGS]


class _Line(msgspec.Struct, omit_defaults=True):
    id: str
    response: str
    likelihood: Likelihood | None = None
    truncated: bool = False
    cut_off: bool = False
    absent: bool = False
    usage: Usage | None = None


def system_name(path: Path | str) -> str:
    return PurePath(plain_name(PurePath(path).name)).stem


def write_outputs(
    file: IO[bytes], examples: Iterable[Example], responses: Iterable[Response]
) -> None:
    for example, response in zip(examples, responses, strict=True):
        flags = response.truncated, response.cut_off, response.absent
        line = _Line(example.id, response.text, response.likelihood, *flags, response.usage)
        file.write(msgspec.json.encode(line) + b"\n")


def read_outputs(
    path: Path | str,
    examples: Sequence[Example],
    *,
    limit: int | None = None,
    partial: bool = False,
    readings: list[Reading] | None = None,
    **choices: Unpack[Choices],
) -> list[Response]:
    """One system's response for each example. The arguments are those of `read_systems`."""
    (only,) = read_systems(
        path, examples, limit=limit, partial=partial, readings=readings, only_one=True, **choices
    ).values()
    return only.responses


def read_systems(
    path: Path | str,
    examples: Sequence[Example],
    *,
    limit: int | None = None,
    partial: bool = False,
    readings: list[Reading] | None = None,
    only_one: bool = False,
    title: str = "",
    **choices: Unpack[Choices],
) -> dict[str, SystemOutputs]:
    """Each system's outputs by its name, which is empty if the file has only one system.

    What was read is added to `readings`. With `limit`, only so many responses are needed and
    given. With `partial`, a table may also stop earlier if it shows, by ids or by its inputs,
    that it has the first examples. Errors give the file's `title`, or else its name.
    """
    with open_sources([Path(path)], **choices) as everything:
        sources = [one for one in everything if not is_empty_part(one)] or everything[:1]
        source = sources[0]
        if title and len(sources) == 1:
            source.title = source.reading.file = title
        tables = list(map(_asked_table, sources))
        with asking(source, "outputs", QUESTIONED, ["response"]):
            table = tables[0]
            if len(sources) > 1:
                table = pooled_files(sources, tables, title or Path(path).absolute().name)
            if table is None:
                responses = _from_lines(source, examples, limit)
                _check(source, responses, examples, limit, is_confirmed=False)
                systems = {"": SystemOutputs(responses, {})}
            else:
                systems = _from_table(table, examples, limit, partial, only_one)
            if len(systems) < len(sources):
                ask_if_only_in_order(source)
    source.release()
    if readings is not None:
        readings.append(source.reading)
    return systems


def _asked_table(source: Source) -> Table | None:
    with asking(source, "outputs", QUESTIONED, ["response"]):
        return table_of_outputs(source)


def table_of_outputs(source: Source) -> Table | None:
    return table_of_turns(source) if source.columns.get(ROWS) else read_table(source)


def _check(
    source: Source,
    responses: list[Response],
    examples: Sequence[Example],
    limit: int | None,
    is_confirmed: bool,
) -> None:
    """`is_confirmed` says that more than their order shows which examples they answer."""
    if not source.says_yes(output_checks.KEEP):
        texts = [response.text for response in responses]
        output_checks.check_texts(source, texts, examples)
        if not is_confirmed:
            output_checks.check_order(source, texts, examples)
    if len(responses) < min(limit or len(examples), len(examples)):
        source.reading.notes.append(
            f"It covers only the first {len(responses):,} of {len(examples):,} examples."
        )


def locate_outputs(table: Table) -> tuple[dict[str, int], list[int]]:
    """Each field's column, and all the columns of responses."""
    given = table.source.columns
    chosen = {field: name for field, name in given.items() if field not in _SETTINGS}
    if unknown := given.keys() - QUESTIONED:
        problem = f"'{min(unknown)}' is not a field. Choose from: {', '.join(QUESTIONED)}."
        raise table.source.error(None, problem)
    if not len(table) and not table.blank_numbers:
        raise table.source.error(None, "it has a header and no outputs. Was the run cut short?")
    if not chosen.get("response") and not any(table.names) and _is_from_pipeline(table):
        raise table.source.error(
            None,
            "it holds the lists that a Hugging Face pipeline returns. Save one text for each "
            'example, as result[0]["generated_text"] with return_full_text=False.',
        )
    if len(table.header) == 1 and table.source.reading.header_row == 0:
        chosen = {"response": table.header[0], **chosen}
    responses = table.claims(OUTPUT_FIELDS, chosen, ["response"])["response"]
    if not responses or (len(responses) > 1 and "response" not in chosen):
        table.refuse_spilled()
        raise _ask_for_responses(table, responses)
    found = table.locate(OUTPUT_FIELDS, [], chosen | {"response": table.name_all(responses[:1])})
    table.found["response"] = table.name_all(responses)
    if given.get(SYSTEM):
        table.found[SYSTEM] = given[SYSTEM]
    return found, responses


def _ask_for_responses(table: Table, claims: list[int]) -> ColumnsNeeded:
    advice = output_checks.TO_CHOOSE
    if claims:
        names = " and ".join(f"'{table.header[position]}'" for position in claims)
        return table.ask(f"the response could be in {names}.", advice=advice)
    named = output_checks.named_as_outputs(table, range(len(table.header)))
    likely = table.name_all([at for at in named if last_name(table, at) not in REFERENCE_KEYS])
    return table.ask(
        "there is no column for the response.",
        advice=advice + f" By their names, that may be response={quote(likely)}." * bool(likely),
        suggests={"response": likely} if likely else {},
    )


def _is_from_pipeline(table: Table) -> bool:
    first = table.cells(0, 1)
    return any(isinstance(cell, dict) and "generated_text" in cell for cell in first)


def _from_lines(source: Source, examples: Sequence[Example], limit: int | None) -> list[Response]:
    lines = list(source.lines())
    source.reading.format, source.reading.unit = "plain text, one output a line", "line"
    if is_named_as_references(source):
        source.reading.notes.append(
            "It is scored as a system. For several references, give their folder as the dataset."
        )
    return _by_order(source, to_responses(source, range(1, len(lines) + 1), lines), examples, limit)


def _by_order(
    source: Source, responses: list[Response], examples: Sequence[Example], limit: int | None
) -> list[Response]:
    """Empty lines at the end are an editor's, unless the examples need them."""
    if source.says_yes(EXTRA):
        responses = [responses[at] for at in places_by_number(source, len(responses), examples)]
    filled = max((at for at, response in enumerate(responses, 1) if response.text), default=0)
    sizes = [size for size in (len(examples), limit) if size and filled <= size <= len(responses)]
    if sizes and not source.is_json:
        responses = responses[: sizes[0]]
    require_count(source, len(responses), examples, limit)
    source.reading.rows, source.reading.join = len(responses), BY_ORDER
    return responses[:limit]


def _from_table(
    table: Table, examples: Sequence[Example], limit: int | None, partial: bool, only_one: bool
) -> dict[str, SystemOutputs]:
    source, notes, title = table.source, table.source.reading.notes, table.source.title
    found, columns = locate_outputs(table)
    ask_if_rival_ids(table, found, examples)
    if len(table.header) == 1:
        table.settle({0: "response"})
        rows = dict.fromkeys(table.blank_numbers, Response(""))
        rows.update(zip(table.numbers, responses_in(table, 0), strict=True))
        responses = _by_order(source, [rows[number] for number in sorted(rows)], examples, limit)
        _check(source, responses, examples, limit, is_confirmed=False)
        return {"": SystemOutputs(responses, {})}
    parts, naming = systems_in(table, found, columns, len(examples))
    if only_one and len(parts) > 1:
        raise source.ask(
            f"it holds the outputs of several systems ({some([one.name for one in parts], 3)}), "
            "where one is expected. Save a file for each, or upload it on the site with no name."
        )
    roles = dict.fromkeys(columns, "response") | dict.fromkeys(naming, SYSTEM)
    systems, taken, used = {}, dict(roles), 0
    for name, own, position in parts:
        earlier, left_out = len(notes), dict(source.reading.rows_left_out)
        source.title = f"{title} ({name})" if len(parts) > 1 else title
        own = without_extra_rows(without_other_splits(own, examples), found.get("id"), examples)
        responses = responses_in(own, position)
        join = Join(own, found | {"response": position}, taken, examples, limit, partial)
        # Beside several columns of outputs, a column of numbers can't be every system's score.
        outputs = joined_outputs(join, responses, has_scores=len(columns) == 1)
        if source.says_yes(ABSENT):
            _check(source, outputs.responses, join.answered, limit, join.is_confirmed)
            outputs = with_gaps(join, outputs)
        else:
            _check(source, outputs.responses, examples, limit, join.is_confirmed)
        if position != columns[0]:  # Another column of the same rows has counted them.
            source.reading.rows_left_out = left_out
        else:
            used += len(own)
        systems[name if len(parts) > 1 else ""], roles = outputs, roles | join.roles
        notes[earlier:] = [f"{name}: {n}" if len(parts) > 1 else n for n in notes[earlier:]]
    source.title, source.reading.join = title, join.how
    is_export = not EXPORTS.isdisjoint(table.header)
    owners = [] if table.owners is None else [table.owners]
    table.settle(roles, known=range(len(table.header)) if is_export else owners)
    source.reading.rows = used
    return systems
