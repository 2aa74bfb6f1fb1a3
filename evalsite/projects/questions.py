"""A job's question about how to read a file, its answer, and what was read in the end."""

from base64 import b64encode
from collections.abc import Iterable, Mapping
from typing import Any

import msgspec

from evalsite.corpus.choices import FileChoices
from evalsite.corpus.columns import names_in
from evalsite.corpus.extra_outputs import EXTRA
from evalsite.corpus.output_checks import KEEP
from evalsite.corpus.output_counts import ABSENT
from evalsite.corpus.questions import ColumnsNeeded
from evalsite.corpus.reading import Reading
from evalsite.errors import FieldError, InputError
from evalsite.jobs import lifecycle
from evalsite.jobs.models import Job, State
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

_ASKED = [
    "file",
    "problem",
    "about",
    "header",
    "preview",
    "fields",
    "required",
    "found",
    "decides",
    "header_row",
]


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
    field, so its answer decides only those that were changed, or that the question was about.
    """
    question = job.result["question"]
    given = answer.get("columns", {})
    if unknown := given.keys() - set(question["fields"]):
        fields = ", ".join(question["fields"])
        raise InputError(f"There is no field '{min(unknown)}'. Choose from: {fields}.")
    earlier = earlier_answer(job)
    decided = {*question.get("decides", ()), *_decided_by(earlier)}
    columns = {UNUSED: "", **given} if UNUSED in question.get("decides", ()) else given
    answer = {**earlier, **answer}
    preview = unanswered_preview(question, answer, columns)
    found = question["found"] if is_asked_about(preview, question) else preview.found
    never = never_implied(kind_of(question), preview.header)
    decided.update(_changed(given, found, never) if is_form else given)
    if columns and preview.header:
        columns = dict.fromkeys(set(question["fields"]) - set(never), "") | found | columns
    for field, name in columns.items():
        if not name and field in question["required"]:
            raise FieldError(field, "Choose a column.")
        if name and field not in (*SETTINGS, KEEP, ABSENT, EXTRA) and not preview.has_column(name):
            raise FieldError(field, f"The file has no column '{name}'.")
    directions = _directions(job, columns)
    columns = {name: columns[name] for name in columns if name not in DIRECTIONS}
    prefilled = [field for field in columns if field not in decided]
    answer |= {"columns": columns, "header": preview.header, "prefilled": prefilled}
    answers = job.arguments.get("answers", {}) | {question["file"]: answer}
    lifecycle.retry(job, **_storable({"answers": answers, **directions}))


def _decided_by(answer: FileChoices) -> set[str]:
    return answer.get("columns", {}).keys() - set(answer.get("prefilled", ()))


def _changed(sent: Mapping[str, str], found: Mapping[str, str], never: list[str]) -> list[str]:
    """A form sends a field that is `never` implied as empty only if the user has chosen that."""
    # Until the reader has found the criteria, the form ticks those that its preview finds.
    before = {"criteria": sent.get("criteria", "")} | dict.fromkeys(never) | dict(found)
    return [field for field, name in sent.items() if name != before.get(field, "")]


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


def asked_alike(job: Job) -> list[Job]:
    """Each file of outputs has a job of its own. These have the same columns and question."""
    if job.kind != "outputs" or not job.result["question"]["header"]:
        return []
    runs = job.run.split.runs.all()
    waiting = job.project.jobs.filter(kind=job.kind, state=State.FAILED, run__in=runs)
    return [
        other
        for other in waiting.exclude(pk=job.pk).order_by("pk")
        if other.result.get("question") and _gist(other) == _gist(job)
    ]


def _gist(job: Job) -> tuple[object, ...]:
    question = job.result["question"]
    problem = question["problem"].removeprefix(question["file"])
    return question["header"], problem, earlier_answer(job).get("columns")
