"""A job's question about how to read a file, its answer, and what was read in the end."""

from base64 import b64encode
from collections.abc import Iterable, Mapping
from typing import Any

import msgspec

from evalsite.corpus.choices import FileChoices
from evalsite.corpus.columns import names_in
from evalsite.corpus.extra_outputs import EXTRA
from evalsite.corpus.joining import ABSENT
from evalsite.corpus.output_checks import KEEP
from evalsite.corpus.questions import ColumnsNeeded
from evalsite.corpus.readers import flat_columns
from evalsite.corpus.reading import Reading
from evalsite.errors import FieldError, InputError
from evalsite.jobs import lifecycle
from evalsite.jobs.models import Job
from evalsite.judgements import layout
from evalsite.judgements.directions import DIRECTIONS
from evalsite.judgements.unexplained import UNUSED
from evalsite.projects.previews import (
    SETTINGS,
    is_asked_about,
    kind_of,
    never_implied,
    unanswered_preview,
)

Question = dict[str, Any]

_DECIDED_BY_USER = {
    "dataset": flat_columns.DECIDED_BY_USER,
    "outputs": ("dialogue_id", "id"),
    "ratings": layout.DECIDED_BY_USER,
}
# To change one of these decides it, even in answer to another question.
_DECIDED_BY_CHANGE = ("reference", "dialogue_id")
_ASKED = ["file", "problem", "about", "header", "preview", "fields", "required", "found", "decides"]


def question_result(needed: ColumnsNeeded) -> dict[str, Question]:
    """For the `result` of the job that asks."""
    question = {name: getattr(needed, name) for name in _ASKED}
    return _storable({"question": question | {"sample": b64encode(needed.sample).decode()}})


def readings_result(readings: Iterable[Reading]) -> dict[str, Any]:
    """For the `result` of a job that has read its files."""
    return _storable({"readings": list(readings)})


def readings_of(job: Job) -> list[Reading]:
    return msgspec.convert(job.result.get("readings", []), list[Reading])


def _storable(value: Any) -> Any:
    """PostgreSQL's JSON can't hold a NUL."""
    if isinstance(value, str):
        return value.replace("\0", "\ufffd")
    if isinstance(value, list):
        return list(map(_storable, value))
    if isinstance(value, dict):
        return {_storable(name): _storable(item) for name, item in value.items()}
    return _storable(msgspec.to_builtins(value)) if isinstance(value, Reading) else value


def earlier_answer(job: Job) -> FileChoices:
    """What the user has already said of the file in question."""
    return job.arguments.get("answers", {}).get(job.result["question"]["file"], {})


def answer_question(job: Job, answer: FileChoices, *, is_form: bool = False) -> None:
    """A field that is left out keeps the column that was found. An empty name means none.

    The job goes on, and asks again if the answer turns out to be wrong. A form sends every
    field, so its answer decides only those that the question was about.
    """
    question = job.result["question"]
    columns = answer.get("columns", {})
    if unknown := columns.keys() - set(question["fields"]):
        fields = ", ".join(question["fields"])
        raise InputError(f"There is no field '{min(unknown)}'. Choose from: {fields}.")
    earlier = earlier_answer(job)
    decided = {*question.get("decides", ()), *(() if is_form else columns)}
    if UNUSED in decided:
        columns = {UNUSED: "", **columns}
    answer = {**earlier, **answer}
    preview = unanswered_preview(question, answer, columns)
    found = question["found"] if is_asked_about(preview, question) else preview.found
    if columns and preview.header:
        kept = set(never_implied(kind_of(question), preview.header))
        columns = dict.fromkeys(set(question["fields"]) - kept, "") | found | columns
    decided.update(one for one in _DECIDED_BY_CHANGE if columns.get(one, "") != found.get(one, ""))
    for field, name in columns.items():
        if not name and field in question["required"]:
            raise FieldError(field, "Choose a column.")
        if name and field not in (*SETTINGS, KEEP, ABSENT, EXTRA) and not preview.has_column(name):
            raise FieldError(field, f"The file has no column '{name}'.")
    directions = _directions(job, columns)
    columns = {name: columns[name] for name in columns if name not in DIRECTIONS}
    answer |= {"columns": columns, "header": preview.header}
    own = never_implied(kind := kind_of(question), preview.header)
    decided.update(one for one in own if not columns.get(one) or columns[one] != found.get(one))
    prefilled = earlier.get("prefilled", _DECIDED_BY_USER[kind])
    answer["prefilled"] = [field for field in prefilled if field not in decided]
    answers = job.arguments.get("answers", {}) | {question["file"]: answer}
    lifecycle.retry(job, **_storable({"answers": answers, **directions}))


def _directions(job: Job, columns: Mapping[str, str]) -> dict[str, list[str]]:
    """These are about the whole import and no one file, so they are the job's own arguments."""
    typed = {name: names_in(columns[name]) for name in DIRECTIONS if name in columns}
    if typed.keys() & job.result["question"].get("decides", ()):
        return typed
    # Any other question's form doesn't show what was said at the upload, so that stays.
    named = {key.lower() for keys in typed.values() for key in keys}
    return {
        name: [*(key for key in job.arguments.get(name, ()) if key.lower() not in named), *keys]
        for name, keys in typed.items()
        if named
    }
