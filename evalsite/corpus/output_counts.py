"""Outputs that are too few or too many for their examples, and what may mend that."""

from collections import Counter
from collections.abc import Mapping, Sequence

from evalsite.corpus.extra_outputs import EXTRA, TO_LEAVE_OUT, may_be_row_numbers
from evalsite.corpus.model import Example
from evalsite.corpus.reading import counted, some
from evalsite.corpus.source import Source
from evalsite.corpus.systems import SYSTEM
from evalsite.corpus.table import Table

ABSENT = "absent"  # The setting that lets a system lack any of the examples.
TO_NAME_SYSTEMS = (
    "If a column tells several systems or samples apart, add --output-column system=NAME."
)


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
    raise source.error(None, f"{problem} {to_keep_last_replies(examples, given)}".strip())


def to_keep_last_replies(examples: Sequence[Example], outputs: int) -> str:
    """Advice for outputs that are as many as the dialogues, and fewer than the examples."""
    is_likely = outputs == len({example.dialogue.id for example in examples}) < len(examples)
    advice = (
        "If each answers a chat log's last turn, add --column replies=last. On the site, import "
        "the dataset again with 'Always show a preview'."
    )
    return advice * is_likely


def refuse_gaps(
    table: Table,
    roles: Mapping[int, str],
    examples: Sequence[Example],
    places: list[int],
    unknown: list[str],
    size: int,
) -> None:
    """`places` has each row's example, and the first `size` examples each need one row."""
    times = Counter(place for place in places if 0 <= place < len(examples))
    faults = {
        "Missing": [examples[place].id for place in range(size) if place not in times],
        "Not in this split": list(dict.fromkeys(unknown)),
        "Repeated": [examples[place].id for place in times if times[place] > 1],
    }
    problem = (
        f"{counted(len(places), 'output')} for {counted(len(examples), 'example')}. "
        + "".join(f"{kind}: {some(ids, quote='')}. " for kind, ids in faults.items() if ids)
        + "Give one output for each id, and check the split."
    )
    if 2 * len(faults["Repeated"]) > len(times) and table.unused(roles):
        named = [table.header[at] for at, role in roles.items() if role == SYSTEM]
        advice = TO_NAME_SYSTEMS.replace("NAME", ",".join([*named, "NAME"]))
        others = some([table.header[at] for at in table.unused(roles)])
        problem += f" Another column may tell several systems apart: {others}."
        raise table.ask(problem, advice=advice)
    if times and not unknown and not faults["Repeated"]:
        advice = f"To score it on the examples that it has, add --output-column {ABSENT}=yes."
        raise table.source.ask(problem, advice)
    may_be_extra = unknown and not table.source.says_yes(EXTRA)
    if may_be_extra and not faults["Missing"] and not faults["Repeated"]:
        raise table.source.ask(problem, TO_LEAVE_OUT)
    raise table.source.error(None, problem)
