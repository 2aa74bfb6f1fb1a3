"""The exports of rating tools: which of their rows count, and which columns are the tool's own."""

import re
from collections.abc import Callable, Collection
from typing import Any

import msgspec
import numpy as np
from msgspec import Struct

from evalsite.corpus.columns import key, keys_of
from evalsite.corpus.json_tables import table_of_objects
from evalsite.corpus.reading import some
from evalsite.corpus.table import Table
from evalsite.judgements import exports, nested
from evalsite.judgements.cells import Cells
from evalsite.judgements.labels import Labels
from evalsite.judgements.table import VALID, Status
from evalsite.stats.samples import Mask


class Export(Struct):
    table: Table  # with only the rows that count
    tool: str = ""
    own: Collection[int] = ()  # the tool's bookkeeping, which has no role whatever its name
    answers: list[int] | None = None  # the criteria, where the tool marks them
    fields: dict[str, int] = {}  # the columns that the tool gives a role
    fallbacks: dict[str, int] = {}  # the columns to use for a field that has no other
    statuses: Labels | None = None
    # For each list that was opened, whether its items are all about the record's one example.
    lists: list[bool] = []
    wordings: dict[int, str] = {}  # each column's question, as a survey showed it

    def name_in_reading(self) -> None:
        if self.tool:
            reading = self.table.source.reading
            reading.format = f"{self.tool} ({reading.format})"
            # What may be a mistake is named first, and the tool's own bookkeeping last.
            own = {self.table.header[position] for position in self.own}
            reading.columns_left_out.sort(key=own.__contains__)


# The names by which each tool's export is known, followed by others that are looked up by name.
_SPELLINGS = [
    (["HITId", "WorkerId", "AssignmentId"], ["AssignmentStatus", "Reject", "Answer.taskAnswers"]),
    (["StartDate", "ResponseId"], ["Status"]),
    (["annotation_id", "annotator", "lead_time"], ["id"]),
]


def _respell(table: Table) -> None:
    """A script may have changed the case of the names, and rejected work must still not count."""
    keys = [key(name) for name in table.names]
    for signs, others in _SPELLINGS:
        if set(map(key, signs)) <= set(keys):
            spelt = {key(name): name for name in signs + others}
            for position, name in enumerate(table.names):
                usual = re.sub(r"(?i)^(input|answer)[._ ]", lambda m: f"{m[1].title()}.", name)
                usual = spelt.get(keys[position], usual if "HITId" in signs else name)
                if usual != name and usual not in table.header:
                    table.names[position] = table.header[position] = usual


def recognise(table: Table) -> Export:
    _respell(table)
    found = (tool(table) for tool in _TOOLS)
    return next(filter(None, found), None) or Export(table)


def _column(table: Table, name: str) -> Labels:
    position = table.header.index(name) if name in table.header else None
    return Labels(*table.coded(position)).renamed(str.lower)


def without(table: Table, rows: Mask, reason: str) -> Table:
    table.source.reading.leave_out(int(rows.sum()), reason)
    if len(rows) and rows.all():
        raise table.source.error(None, f"no rating counts: every row is left out ({reason}).")
    return table.take(np.flatnonzero(~rows)) if rows.any() else table


def _where(table: Table, test: Callable[[str], Any]) -> list[int]:
    return [position for position, name in enumerate(table.header) if test(name)]


def _study(table: Table) -> Export | None:
    """A study's own download. Its criteria lie between known columns, whatever their names."""
    keys = [key(name) for name in table.header]
    optional = set(map(key, exports.OPTIONAL))
    header = [name for name in keys if name not in optional]
    is_whole = header[4:5] + header[-3:] == ["responseid", *exports.AFTER_ANSWERS]
    if "status" not in keys:
        return None
    statuses, known = _column(table, table.header[keys.index("status")]), set(Status)
    if not is_whole and known.isdisjoint(statuses.names):
        return None
    if "responseid" not in keys and not set(statuses.names) <= known:
        return None
    statuses = statuses.renamed(lambda status: status if status in known else Status.RATED)
    if len(table) and not statuses.among(VALID).any():
        found = " or ".join(f"'{status}'" for status in statuses.names)
        raise table.source.error(None, f"no rating counts: the status of every row is {found}.")
    for status in [name for name in statuses.names if name not in VALID]:
        rows = statuses.among([status])
        table, statuses = without(table, rows, status), statuses[~rows]
    own = _where(table, lambda name: key(name) in optional or key(name) in exports.AFTER_ANSWERS)
    answers = list(range(5, len(header) - 3)) if is_whole else None
    return Export(table, "Evalsite's study", own, answers, statuses=statuses)


def _mturk(table: Table) -> Export | None:
    if not {"HITId", "WorkerId", "AssignmentId"} <= set(table.header):
        return None
    rejected = _column(table, "AssignmentStatus").among(["rejected"])
    table = without(table, rejected | ~_column(table, "Reject").among([""]), "rejected")
    own = _where(table, lambda name: not name.startswith(("Input.", "Answer.")))
    if "Answer.taskAnswers" in table.header:
        own.append(table.header.index("Answer.taskAnswers"))
        _add_task_answers(table, own[-1])
    own += _add_chosen_buttons(table)
    answers = [at for at in _where(table, lambda name: name.startswith("Answer.")) if at not in own]
    worker = {"annotator": table.header.index("WorkerId")}
    return Export(table, "Mechanical Turk's results", own, answers or None, worker)


def _add_task_answers(table: Table, position: int) -> None:
    """A form of Crowd HTML Elements may put all its answers into one cell, as JSON."""
    rows = []
    for number, cell in zip(table.numbers, table.texts(position), strict=True):
        try:
            (answers,) = msgspec.json.decode(cell or "[{}]", type=tuple[dict[str, Any]])
        except (msgspec.DecodeError, RecursionError) as error:
            raise table.source.json_error(number, error) from None
        rows.append({"Answer": answers})
    inner = table_of_objects(table.source, table.numbers, rows)
    for at, name in enumerate(inner.header):
        table.add(name, inner.cells(at))


def _add_chosen_buttons(table: Table) -> list[int]:
    """Radio buttons give a column each, such as `Answer.fluency.3`. Returns those columns."""
    groups: dict[str, dict[str, int]] = {}
    for position, name in enumerate(table.header):
        button = re.fullmatch(r"(Answer\.[^.]+)\.(.+)", name)
        if button and set(_column(table, name).names) <= {"true", "false", ""}:
            groups.setdefault(button[1], {})[button[2]] = position
    replaced: list[int] = []
    for name, buttons in groups.items():
        pressed = np.array([_column(table, f"{name}.{one}").among(["true"]) for one in buttons])
        if len(buttons) > 1 and pressed.sum(axis=0).max() <= 1:
            chosen = np.where(pressed.any(axis=0), pressed.argmax(axis=0), -1)
            table.add(name, np.array([*buttons, ""], object)[chosen].tolist())
            replaced += buttons.values()
    return replaced


def _toloka(table: Table) -> Export | None:
    if "ASSIGNMENT:worker_id" not in table.header:
        return None
    statuses = _column(table, "ASSIGNMENT:status")
    table = without(table, statuses.among(["rejected", "skipped", "expired"]), "not accepted")
    for name in [name for name in table.header if name.startswith("GOLDEN:")]:
        table = without(table, ~_column(table, name).among([""]), "control tasks")
    for position, name in enumerate(table.header):
        usual = re.sub("^INPUT:", "Input.", re.sub("^OUTPUT:", "Answer.", name))
        table.names[position] = table.header[position] = usual
    own = _where(table, lambda name: not name.startswith(("Input.", "Answer.")))
    answers = _where(table, lambda name: name.startswith("Answer."))
    worker = {"annotator": table.header.index("ASSIGNMENT:worker_id")}
    return Export(table, "Toloka's results", own, answers or None, worker)


def _argilla(table: Table) -> Export | None:
    """A record has a list of answers to each question, and lists of their authors and statuses."""
    answers = _where(table, lambda name: f"{name}.users" in table.header)
    if not answers or not all(table.header[at].endswith(".responses") for at in answers):
        return None
    endings = r"_server_id|status|id|.*\.(responses\.(users|status)|suggestion(\..*)?)"
    own = _where(table, lambda name: re.fullmatch(endings, name))
    record = {"id": table.header.index("id")} if "id" in table.header else {}
    return Export(table, "Argilla's records", own, answers, fallbacks=record)


_LABEL_STUDIO = keys_of("id annotation_id created_at updated_at lead_time agreement")
_CHOICE = re.compile(r'\[?\{"(selected|choices)": ?\[?"([^"\\]*)"\]?\}\]?')
# For each type of question that can be read, the key of its answer.
_ANSWER_KEYS = {
    "rating": "rating",
    "choices": "choices",
    "number": "number",
    "pairwise": "selected",
}


def _label_studio(table: Table) -> Export | None:
    """Its `id` numbers the tasks, and a task usually holds one system's response."""
    has_data = any(name.partition(".")[0] == "data" for name in table.header)
    if has_data and any(re.fullmatch(r"annotations(\.0\.result.*)?", n) for n in table.header):
        table = _label_studio_json(table)
    elif not {"annotation_id", "annotator", "lead_time"} <= set(table.header):
        return None
    own = _where(table, lambda name: key(name) in _LABEL_STUDIO)
    answers = _where(table, lambda name: name.startswith("result.")) or None
    task = {"id": table.header.index("id")} if "id" in table.header else {}
    return Export(table, "Label Studio's export", own, answers, fallbacks=task)


def plain_choice(cell: str) -> str:
    """Label Studio writes a choice, and the side that was selected in a pair, as JSON."""
    if not (found := _CHOICE.fullmatch(cell)):
        return cell
    # A side that was selected and then taken back is `none`.
    return "" if found.groups() == ("selected", "none") else found[2]


class _Result(Struct):
    from_name: str = ""
    type: str = ""
    value: dict[str, Any] = {}


class _Annotation(Struct):
    completed_by: int | str | dict[str, Any] | None = None
    was_cancelled: bool = False
    result: list[_Result] = []


class _Task(Struct):
    id: int | str
    data: dict[str, Any]
    annotations: list[_Annotation] = []


def _label_studio_json(table: Table) -> Table:
    """The full JSON export, with a row for each annotation."""
    numbers, rows, source = [], [], table.source
    unread: dict[str, None] = {}
    for number, task in source.records(_Task):
        for annotation in task.annotations:
            if annotation.was_cancelled:
                source.reading.leave_out(1, "skipped")
                continue
            who = annotation.completed_by
            given = {}
            for one in annotation.result:
                if (name := _ANSWER_KEYS.get(one.type, "")) in one.value:
                    given[one.from_name] = msgspec.json.encode({name: one.value[name]}).decode()
                else:
                    unread[f"'{one.from_name}' ({one.type})"] = None
            annotator = who.get("id") if isinstance(who, dict) else who
            rows.append({"id": task.id, "annotator": annotator, "data": task.data, "result": given})
            numbers.append(number)
    if unread:
        source.reading.notes.append(
            f"Answers of other types are left out: {some([*unread], quote='')}."
        )
    return table_of_objects(source, numbers, rows)


_QUALTRICS = keys_of(
    "startdate enddate status ipaddress progress durationinseconds finished recordeddate "
    "responseid recipientlastname recipientfirstname recipientemail externalreference "
    "locationlatitude locationlongitude distributionchannel userlanguage qrecaptchascore"
)
# Its numbers, and its words, for previews, tests and spam.
_NOT_REAL = ("1", "2", "8", "9", "17", "survey preview", "survey test", "spam")


def _qualtrics(table: Table) -> Export | None:
    if not {"StartDate", "ResponseId"} <= set(table.header):
        return None
    ids = _column(table, "ResponseId")
    titles = table.take(np.flatnonzero(ids.among(["response id"]))[:1])
    wordings = {at: "".join(titles.texts(at)) for at in range(len(table.header))}
    headings = [name for name in ids.names if name == "response id" or "importid" in name]
    table = without(table, ids.among(headings), "further headings")
    table = without(table, _column(table, "Status").among(_NOT_REAL), "previews, tests or spam")
    own = _where(table, lambda name: key(name) in _QUALTRICS)
    person = {"annotator": table.header.index("ResponseId")}
    return Export(table, "Qualtrics' export", own, fallbacks=person, wordings=wordings)


def _crowdflower(table: Table) -> Export | None:
    """CrowdFlower, later Figure Eight and Appen."""
    if not {"_unit_id", "_worker_id"} <= set(table.header):
        return None
    table = without(table, _column(table, "_tainted").among(["true"]), "tainted")
    table = without(table, _column(table, "_golden").among(["true"]), "test questions")
    own = _where(table, lambda name: name.startswith("_") or name.endswith("_gold"))
    worker, unit = map(table.header.index, ["_worker_id", "_unit_id"])
    return Export(table, "CrowdFlower's report", own, None, {"annotator": worker}, {"id": unit})


def _unieval(table: Table) -> Export | None:
    """Topical-Chat and its like. There `source` is the dialogue, and `context` the knowledge."""
    scores = _where(table, lambda name: name.startswith("scores."))
    if not scores or not {"source", "system_output"} <= set(table.header):
        return None
    names = {"context": "source", "knowledge": "context"}
    fields = {f: table.header.index(name) for f, name in names.items() if name in table.header}
    return Export(table, "UniEval's layout", (), scores, fields)


_OUTCOMES = {"winner_model_a": "model_a", "winner_model_b": "model_b", "winner_tie": "tie"}


def _arena(table: Table) -> Export | None:
    """Chatbot Arena's battles, where each outcome has a column of ones and zeros."""
    if "winner" in table.header or not {"model_a", "model_b", *_OUTCOMES} <= set(table.header):
        return None
    columns = [_column(table, name) for name in _OUTCOMES]
    marked = np.array([one.among(["1", "1.0", "true"]) for one in columns])
    blank = np.array([one.among(["0", "0.0", "false", ""]) for one in columns])
    if len(odd := np.flatnonzero((marked.sum(axis=0) > 1) | ~(marked | blank).all(axis=0))):
        raise table.source.error(table.numbers[odd[0]], "one outcome must be 1, and the others 0.")
    chosen = np.where(marked.any(axis=0), marked.argmax(axis=0), -1)
    table.add("winner", np.array([*_OUTCOMES.values(), ""], object)[chosen].tolist())
    return Export(table, "Chatbot Arena's battles", _where(table, _OUTCOMES.__contains__))


def _wmt(table: Table) -> Export | None:
    """WMT's rankings, as Appraise writes them in pairs. The lower rank wins, and -1 is none."""
    header, ranks = set(table.header), ["system1rank", "system2rank"]
    if "winner" in header or not {"system1Id", "system2Id", *ranks} <= header:
        return None
    if "system3Id" in header:
        raise table.source.error(
            None, "it ranks several systems in a row. Give a row to each pair."
        )
    if len(_column(table, "srclang").names) + len(_column(table, "trglang").names) > 2:
        raise table.source.error(None, "it has several pairs of languages. Give each a file.")
    positions = list(map(table.header.index, ranks))
    first, second = (Cells(table, position, ["-1"]).answers() for position in positions)
    if first.dtype != float or second.dtype != float:
        raise table.source.error(None, "the ranks must be numbers.")
    outcomes = [first < second, first > second, first == second]
    table.add("winner", np.select(outcomes, ["left", "right", "tie"], "").tolist())
    table.source.reading.notes.append("The system with the lower rank is the winner.")
    return Export(table, "WMT's rankings", range(len(header)))


def _nested(table: Table) -> Export | None:
    if (found := nested.opened(table)) is None:
        return None
    return Export(found.table, own=found.repeated, fields=found.fields, lists=found.are_ratings)


_TOOLS = [
    _mturk,
    _toloka,
    _argilla,
    _label_studio,
    _qualtrics,
    _crowdflower,
    _unieval,
    _arena,
    _wmt,
    _study,
    _nested,
]
