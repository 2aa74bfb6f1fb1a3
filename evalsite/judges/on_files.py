"""A judge on files or lists, with no database: `evalsite.judge`."""

import os
import random
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Unpack

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from annotation import criteria as built_in
from annotation.shown_example import as_shown
from evalsite.corpus.choices import Choices
from evalsite.corpus.model import Response
from evalsite.corpus.reading import Reading, some
from evalsite.corpus.writing import check_destination, write_whole
from evalsite.errors import InputError
from evalsite.judgements import preference
from evalsite.judgements.columns import rating_columns
from evalsite.judgements.directions import directions, is_lower
from evalsite.judgements.judge_files import JudgeSource, beside_people, read_judges, table_of
from evalsite.judgements.judged import apart
from evalsite.judgements.question import Question
from evalsite.judgements.reading import read_ratings_of_outputs
from evalsite.judgements.registry import questions_in
from evalsite.judgements.scale import Scale
from evalsite.judgements.table import Judgement, Judgements
from evalsite.judges import downloads
from evalsite.judges.prompted import Cost, Item, PromptedJudge
from evalsite.judges.replies import MAX_TOKENS, JudgeModel, Reply
from evalsite.judges.rubrics import rubric_for
from evalsite.judges.served import ServedJudge
from evalsite.report.choices import choose
from evalsite.report.inputs import DatasetLike, File, Outputs
from evalsite.report.measuring import Measurement, MeasurementChoices
from evalsite.stats.judge_check import JudgeCheck
from generators.endpoint.response_cache import FileCache
from generators.endpoint.server import Server

LEARNT = "learnt"


class Judged(Struct, frozen=True):
    table: Judgements  # `evalsite.ratings` takes it as its `judge`
    checks: tuple[JudgeCheck, ...] = ()  # against people, if their ratings were given
    cost: Cost = Cost()  # as it was estimated beforehand


def judge(
    judge: str | os.PathLike[str] | Server,
    dataset: DatasetLike,
    outputs: Mapping[str, Outputs] | Iterable[File] | File,
    *,
    criteria: str | Sequence[str] = (),
    questions: Mapping[str, str] | None = None,
    ratings: File | Judgements | None = None,
    ratings_columns: Mapping[str, str] | None = None,
    ratings_sheet: str = "",
    ratings_header_row: int | None = None,
    other_judges: Iterable[JudgeSource] = (),
    bounds: tuple[float, float] | None = None,
    instructions: str = "",
    name: str = "",
    sample: int | None = None,
    max_new_tokens: int = MAX_TOKENS,
    out: File | None = None,
    dry_run: bool = False,
    say: Callable[[str], None] = lambda line: None,
    **choices: Unpack[MeasurementChoices],
) -> Judged:
    """Rate every response by "learnt", a checkpoint's folder or Hub name, or a `Server`.

    `ratings` are people's, which a learnt judge is fitted to and any judge is checked against.
    `questions` words a criterion for a prompted judge. `sample` limits the examples to so many:
    those that people rated, and others at random. A prompted judge's replies are kept beside `out`.
    `say` is told the cost beforehand, and what could not be read. `choices` are as for `score`.
    """
    path = None if out is None else Path(out)
    # Here these two name criteria, and no imported scores.
    lower, higher = choices.pop("lower_is_better", ()), choices.pop("higher_is_better", ())
    given = Measurement(dataset, outputs, **choices)
    if path:
        tables = [
            Path(one) for one in (ratings, *other_judges) if isinstance(one, str | os.PathLike)
        ]
        downloads.check_name(path)
        check_destination(path, [*given.files, *tables])
    items = _items(given)
    how = Choices(
        columns=ratings_columns or {},
        sheet=ratings_sheet,
        header_row=ratings_header_row,
        encoding=choices.get("encoding", ""),
    )
    people = _people(ratings, bounds, how, choices.get("readings"), items)
    asked = _questions(criteria, questions or {}, people, bounds, lower, higher)
    items = _sampled(items, sample, people)
    report = choices.get("progress") or (lambda label, share: None)
    for note in given.notes:
        say(note)

    if judge == LEARNT:
        from evalsite.judges.features import Features
        from evalsite.judges.learnt import learnt_ratings

        if not len(people):
            raise InputError("A learnt judge is fitted to people's ratings. Add --ratings FILE.")
        scales = [one for one in asked if isinstance(one, Scale)]
        if not scales or (criteria and len(scales) < len(asked)):
            raise InputError("A learnt judge gives only ratings on a scale of numbers.")
        if dry_run:
            say("A learnt judge sends no requests.")
            return Judged(table_of([], []))
        asked, cost, name = list(scales), Cost(), name or LEARNT
        others = apart(beside_people(people, read_judges(other_judges)))[1].values()
        rows = list(
            learnt_ratings(
                name,
                items,
                people,
                scales,
                lambda texts: Features().of(texts, lambda share: report(name, share)),
                list(others),
                built_in.BUILT_IN.values(),
                say,
            )
        )
    else:
        if other_judges:
            raise InputError("Only a learnt judge reads other judges' ratings.")
        name = name or (judge.model if isinstance(judge, Server) else Path(judge).resolve().name)
        prompted = _prompted(name, asked, questions or {}, people, instructions, say)
        store = _ReplyFile(path)
        with _opened(judge, max_new_tokens, say) as model:
            cost = prompted.cost(items, model.identity, store, max_new_tokens)
            say(cost.describe(judge.prices if isinstance(judge, Server) else None))
            if dry_run:
                return Judged(table_of([], []), cost=cost)
            rows = []
            for done, own in enumerate(prompted.rate(items, model, store), 1):
                rows += own
                report(name, done / len(items))
        say(prompted.tally.describe())
    return _finished(rows, asked, people, items, path, cost)


def _items(given: Measurement) -> list[Item]:
    systems = given.responses.items()
    return [
        (example, {name: as_shown(own[i].text) for name, own in systems if not own[i].absent})
        for i, example in enumerate(given.scored)
    ]


def _people(
    ratings: File | Judgements | None,
    bounds: tuple[float, float] | None,
    how: Choices,
    readings: list[Reading] | None,
    items: Sequence[Item],
) -> Judgements:
    """Their ratings of these outputs, under the outputs' names."""
    if ratings is None:
        return Judgements.of([])
    if not isinstance(ratings, Judgements):
        ratings = read_ratings_of_outputs(
            Path(ratings), has_bounds=bool(bounds), readings=readings, **how
        )
    people = replace(apart(ratings)[0].counted(), standing=None)
    names = {name for _, own in items for name in own}
    spelt = {name.casefold(): name for name in names}

    def respelt(name: str) -> str:
        return name if name in names else spelt.get(name.casefold(), name)

    system, opponent = people.system.renamed(respelt), people.opponent.renamed(respelt)
    people = replace(people, system=system, opponent=opponent)
    if not (people.unit.among({e.id for e, _ in items}) & people.system.among(names)).any():
        raise InputError(
            f"People rated none of these responses. The ratings are of {some(people.systems())}, "
            f"on ids such as {some(people.unit.distinct()[:1])}, and the outputs are of "
            f"{some(sorted(names))}, on ids such as '{items[0][0].id}'."
        )
    return people


def _questions(
    criteria: str | Sequence[str],
    worded: Mapping[str, str],
    people: Judgements,
    bounds: tuple[float, float] | None,
    lower_is_better: Sequence[str],
    higher_is_better: Sequence[str],
) -> list[Question]:
    """By default those that are worded, or else people's, or else a new study's."""
    typed = criteria.split(",") if isinstance(criteria, str) else criteria
    keys = [key.strip().lower() for key in typed if key.strip()] or [key.lower() for key in worded]
    if len(people):
        implied = questions_in(people, bounds, "", lower_is_better, str, higher_is_better)
        known = {one.key: one for one in implied}
        for one in known.values():
            one.check(people)
        chosen = [choose("criterion in the ratings", key, list(known)) for key in keys]
        found: list[Question] = [known[key] for key in dict.fromkeys(chosen or known)]
    else:
        lower, higher = directions(lower_is_better, higher_is_better)
        found = [
            preference.Preference(key)
            if key == preference.KEY
            else Scale(key, "", bounds, "", not is_lower(key, lower, higher))
            for key in dict.fromkeys(keys or [one.key for one in built_in.DEFAULT])
        ]
    if len(found) > 1 and any(isinstance(one, preference.Preference) for one in found):
        raise InputError("Preferences have a table of their own. Ask for the other criteria apart.")
    if unused := {key.lower() for key in worded} - {one.key for one in found}:
        raise InputError(
            f"There is a question for '{min(unused)}', which is not among the criteria."
        )
    return found


def _sampled(items: list[Item], size: int | None, people: Judgements) -> list[Item]:
    if size is None:
        return items
    rated = set(people.unit.distinct())
    others = [example.id for example, _ in items if example.id not in rated]
    random.Random(0).shuffle(others)  # A larger sample then holds a smaller one.
    kept = rated.union(others[: max(0, size - (len(items) - len(others)))])
    return [item for item in items if item[0].id in kept]


def _prompted(
    name: str,
    asked: Sequence[Question],
    worded: Mapping[str, str],
    people: Judgements,
    instructions: str,
    say: Callable[[str], None],
) -> PromptedJudge:
    texts, rubrics = {key.lower(): text for key, text in worded.items()}, []
    for question in asked:
        if not (rubric := rubric_for(question, texts.get(question.key, ""), people)):
            raise InputError(f"A judge can't answer '{question.key}'. Leave it out of --criteria.")
        rubrics.append(rubric)
        say(f"{rubric.title}: {rubric.question} ({rubric.choices})")
    return PromptedJudge(name, rubrics, instructions)


@contextmanager
def _opened(
    judge: str | os.PathLike[str] | Server, max_tokens: int, say: Callable[[str], None]
) -> Iterator[JudgeModel]:
    if isinstance(judge, Server):
        yield ServedJudge(judge, max_tokens)
        return
    from generators.opening import open_model

    with open_model(os.fspath(judge), say) as opened:
        if opened.generator != "huggingface" or opened.folder is None:
            raise InputError(
                f"'{judge}' can't judge. Give learnt, a Hugging Face model that follows "
                "instructions, or a served model with --endpoint."
            )
        from evalsite.judges.checkpoint import CheckpointJudge

        yield CheckpointJudge(opened.folder, max_tokens)


class _ReplyFile:
    """It stays after the run, so that a further system or criterion pays only for itself."""

    def __init__(self, out: Path | None) -> None:
        home = out.parent if out and (out.is_file() or not out.exists()) else Path()
        self._file = FileCache(home / f".{out.name}.answers") if out else None
        self._replies = self._file.answers if self._file else {}

    def get(self, requests: Sequence[str]) -> dict[str, Reply]:
        known = (request for request in requests if request in self._replies)
        return {one: msgspec.json.decode(self._replies[one].text, type=Reply) for one in known}

    def put(self, request: str, reply: Reply) -> None:
        self._replies[request] = kept = Response(msgspec.json.encode(reply).decode())
        if self._file:
            self._file.put(request, kept)


def _finished(
    rows: list[Judgement],
    asked: Sequence[Question],
    people: Judgements,
    items: Sequence[Item],
    out: Path | None,
    cost: Cost,
) -> Judged:
    if not rows:
        raise InputError("There is nothing to rate: no criterion applies to these responses.")
    table = table_of(rows, [question.key for question in asked])
    if out:
        with write_whole(out) as file:
            file.writelines(downloads.pieces(table, out.suffix))
    if not len(people):
        return Judged(table, cost=cost)
    lengths = {(e.id, system): len(text) for e, own in items for system, text in own.items()}
    # The dataset says which examples share a dialogue, whatever the ratings call it.
    dialogues = {example.id: example.dialogue_id for example, _ in items}
    people = replace(people, dialogue=people.unit.renamed(lambda unit: dialogues.get(unit, "")))
    columns = rating_columns(beside_people(people, [table]), asked, lengths=lengths)
    return Judged(table, tuple(column.check for column in columns if column.check), cost)
