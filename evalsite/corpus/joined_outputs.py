"""A system's responses in the examples' order, with what its table records beside them."""

from math import nan
from typing import Any, NamedTuple

import msgspec

from evalsite.corpus import output_checks
from evalsite.corpus.joining import Join
from evalsite.corpus.model import Likelihood, Response, Usage
from evalsite.corpus.reading import counted
from evalsite.corpus.scores import MOST_SCORES, Scores, is_setting, numeric_columns, score_name
from evalsite.corpus.table import Table

# What `write_outputs` records beside each text.
_LIKELIHOOD = [f"likelihood.{name}" for name in Likelihood.__struct_fields__]
_USAGE = [f"usage.{name}" for name in Usage.__struct_fields__]
_FLAGS = ["truncated", "cut_off", "absent"]
# A column that only one tool writes. That tool's other columns need no question.
EXPORTS = {"custom_id", "filtered_resps"}


class SystemOutputs(NamedTuple):
    responses: list[Response]  # one for each of the first examples
    scores: Scores  # from the file's numeric columns


def joined_outputs(join: Join, responses: list[Response], has_scores: bool) -> SystemOutputs:
    """In the examples' order, with what was recorded of them. Their roles are added to `join`."""
    table, scores = join.table, {}
    if not table.source.says_yes(output_checks.KEEP):
        output_checks.check_columns(join, [responses[row].text for row in join.rows])
    own_columns = _LIKELIHOOD + _USAGE + _FLAGS
    recorded = {at: name for at, name in enumerate(table.header) if name in own_columns}
    join.roles |= {at: name.partition(".")[0] for at, name in recorded.items()}
    if has_scores:
        for at, values in _score_columns(table, table.unused(join.roles)).items():
            if is_setting(values):
                note = f"'{table.header[at]}' is the same in every row, so it is no score."
                table.source.reading.notes.append(note)
            else:
                scores[score_name(table, at)] = [values[row] for row in join.rows]
                join.roles[at] = "scores"
    if recorded and table.source.is_json:
        responses = _with_records(table, responses, recorded)
        if absent := sum(response.absent for response in responses):
            table.source.reading.notes.append(
                f"It is marked absent on {counted(absent, 'example')}."
            )
    return SystemOutputs([responses[row] for row in join.rows], scores)


def _score_columns(table: Table, unused: list[int]) -> dict[int, list[float]]:
    """A tool's export has many other numbers. lm-evaluation-harness lists its own in `metrics`."""
    if not EXPORTS.isdisjoint(table.header):
        listed = table.cells(table.header.index("metrics"), 1) if "metrics" in table.header else []
        names = [name for own in listed if isinstance(own, list) for name in own]
        unused = [at for at in unused if table.header[at] in names]
    if len(found := numeric_columns(table, unused)) <= MOST_SCORES:
        return found
    table.source.reading.notes.append(
        f"Over {MOST_SCORES} columns hold numbers, so none is a score."
    )
    return {}


def with_gaps(join: Join, outputs: SystemOutputs) -> SystemOutputs:
    """An example that has no row is marked absent, so that it is not scored."""
    own, places = {place: at for at, place in enumerate(join.covered)}, range(join.needed)
    if gaps := len(places) - len(own):
        join.table.source.reading.notes.append(f"There is no row for {counted(gaps, 'example')}.")
    absent = Response("", absent=True)
    return SystemOutputs(
        [outputs.responses[own[place]] if place in own else absent for place in places],
        {
            name: [values[own[place]] if place in own else nan for place in places]
            for name, values in outputs.scores.items()
        },
    )


def _with_records(
    table: Table, responses: list[Response], recorded: dict[int, str]
) -> list[Response]:
    columns = {name: table.cells(position) for position, name in recorded.items()}
    return [
        _measured(table, row, response, {name: cells[row] for name, cells in columns.items()})
        for row, response in enumerate(responses)
    ]


def _measured(table: Table, row: int, response: Response, record: dict[str, Any]) -> Response:
    parts = {n.partition(".")[2]: record[n] for n in _LIKELIHOOD if record.get(n) is not None}
    likelihood = None
    if parts:
        try:
            likelihood = msgspec.convert(parts, Likelihood, strict=False)
        except msgspec.ValidationError as error:
            raise table.source.error(table.numbers[row], f"in 'likelihood': {error}.") from None
        if not (0 <= likelihood.loss < float("inf") and likelihood.tokens >= 0):
            raise table.source.error(table.numbers[row], "'loss' and 'tokens' must be 0 or more.")
    truncated, cut_off, absent = (record.get(flag) is True for flag in _FLAGS)
    absent = absent or response.absent
    parts = {n.partition(".")[2]: record[n] for n in _USAGE if record.get(n) is not None}
    try:
        usage = msgspec.convert(parts, Usage, strict=False) if parts else None
    except msgspec.ValidationError as error:
        raise table.source.error(table.numbers[row], f"in 'usage': {error}.") from None
    return Response(response.text, likelihood, truncated, (), cut_off, usage, absent)
