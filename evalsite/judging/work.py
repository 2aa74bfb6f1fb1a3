"""A judge's job. Each one works out all the judge's ratings, and pays only for what is new."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack
from dataclasses import replace as changed
from pathlib import Path
from typing import Unpack

import numpy as np
from msgspec.structs import replace

from annotation import matching
from annotation.models import Study
from annotation.table import study_table
from evalsite.corpus.choices import Choices
from evalsite.corpus.model import Example
from evalsite.corpus.questions import asking
from evalsite.corpus.reading import some
from evalsite.endpoints.models import Endpoint
from evalsite.errors import InputError
from evalsite.jobs.attempt import Attempt
from evalsite.jobs.isolation import ModelProcess
from evalsite.jobs.model_process import report
from evalsite.judgements.definitions import in_words_of
from evalsite.judgements.joining import joined
from evalsite.judgements.judge_files import as_judges, check_answers, in_spelling_of
from evalsite.judgements.layout import QUESTIONED
from evalsite.judgements.reading import read_rated_tables
from evalsite.judgements.scale import Scale
from evalsite.judgements.table import Judgement, Judgements
from evalsite.judges.learnt import learnt_ratings
from evalsite.judges.prompted import PromptedJudge
from evalsite.judges.prompts import Prompt
from evalsite.judges.replies import JudgeModel, Reply
from evalsite.judges.served import ServedJudge
from evalsite.judging import hosted, sampling, storing
from evalsite.judging.models import Judge
from evalsite.projects import uploads
from evalsite.projects.questions import readings_result
from evalsite.runs.checkpoint_files import opened
from evalsite.runs.models import Run
from evalsite.stats.samples import Floats

AT_ONCE = 4000  # responses in one call to a model process
PROMPTS_AT_ONCE = 64  # Few, since a checkpoint's process must answer within minutes.


def run_judge(attempt: Attempt, runs: Sequence[int] = (), **choices: Unpack[Choices]) -> None:
    """`runs` are those whose cost the user saw. A later one is not paid for unasked."""
    judge = attempt.job.judges.get()
    if judge.kind == Judge.Kind.IMPORTED:
        _import(attempt, judge, choices)
    elif judge.is_prompted:
        _ask(attempt, judge, [run for run in sampling.runs_to_rate(judge) if run.pk in runs])
    else:
        # Two jobs may overlap. The one that ends last must not store the shorter list of runs.
        # One that waited for a run has nothing to do if an earlier job has rated that too.
        rated = judge.rated_runs if attempt.job.after_id else None
        while (wanted := sampling.runs_to_rate(judge)) and rated != sorted(r.pk for r in wanted):
            _learn(attempt, judge, wanted)
            rated = sorted(run.pk for run in wanted)


class CheckpointProcess:
    """A checkpoint as a judge, in a process that starts when a request is new."""

    def __init__(self, judge: Judge) -> None:
        if judge.checkpoint is None:
            raise InputError(f"The checkpoint of {judge} has been deleted.")
        self._checkpoint, self._most = judge.checkpoint, judge.max_new_tokens
        self.identity = f"{self._checkpoint.home} {self._most}"
        self.processes = ExitStack()
        self._started: tuple[ModelProcess, Path] | None = None

    def ask(self, prompts: Sequence[Prompt], keep: Callable[[int, Reply], None]) -> None:
        if not self._started:
            folder = self.processes.enter_context(opened(self._checkpoint))
            self._started = self.processes.enter_context(ModelProcess()), folder
        process, folder = self._started
        for start in range(0, len(prompts), PROMPTS_AT_ONCE):
            part = prompts[start : start + PROMPTS_AT_ONCE]
            for number, reply in enumerate(process.call(hosted.replies, folder, self._most, part)):
                keep(start + number, reply)


def model_of(judge: Judge) -> ServedJudge | CheckpointProcess:
    """Nothing is loaded or sent yet."""
    if judge.kind == Judge.Kind.CHECKPOINT:
        return CheckpointProcess(judge)
    if judge.endpoint_id is None:
        raise InputError(f"The endpoint of {judge} has been deleted.")
    server = Endpoint.for_use(judge.endpoint_id, judge.study.project).server
    return ServedJudge(changed(server, model=judge.served_model), judge.max_new_tokens)


def prompted(judge: Judge) -> PromptedJudge:
    return PromptedJudge(judge.name, judge.rubrics, judge.instructions)


def _examples(judge: Judge) -> list[tuple[int, Example]]:
    examples = judge.study.split.read_examples()
    return [(position, examples[position]) for position in sampling.positions_to_rate(judge)]


def _with_dialogues(study: Study, rows: Iterator[Judgement]) -> Iterator[Judgement]:
    """An imported study may know dialogues that its dataset doesn't."""
    known = dict(study.items.values_list("example_id", "dialogue_id"))
    return (replace(row, dialogue=known.get(row.unit, row.dialogue)) for row in rows)


def _ask(attempt: Attempt, judge: Judge, runs: list[Run]) -> None:
    examples, asker, model = _examples(judge), prompted(judge), model_of(judge)
    attempt.begin(f"Rating {len(runs):,} runs on {len(examples):,} examples")

    def rows(model: JudgeModel) -> Iterator[Judgement]:
        rated = asker.rate(sampling.items(runs, examples), model, storing.StoredReplies(judge))
        for done, own in enumerate(rated, 1):
            attempt.progress(done / len(examples))
            if judge.endpoint_id:  # A long job must stop too when the project loses its access.
                Endpoint.for_use(judge.endpoint_id, judge.study.project)
            yield from own

    positions = {example.id: position for position, example in examples}
    with model.processes if isinstance(model, CheckpointProcess) else ExitStack():
        given = _with_dialogues(judge.study, rows(model))
        storing.store(attempt, judge, given, positions, asker.tally.describe)


def _learn(attempt: Attempt, judge: Judge, runs: list[Run]) -> None:
    study, examples = judge.study, _examples(judge)
    attempt.begin(f"Reading the responses of {len(runs):,} runs to {len(examples):,} examples")
    ids = {run.variant.name: str(run.pk) for run in study.runs()}
    people = study_table(study).counted()
    people = replace(people, system=people.system.renamed(lambda name: ids.get(name, "")))
    by_id = {str(run.pk): run for run in runs}
    # Another learnt judge was fitted to these ratings, and would pass them on.
    others = [one for one in storing.counting(study) if one.kind != Judge.Kind.LEARNT]
    scales = [question for question in study.questions if isinstance(question, Scale)]

    def describe(responses: Sequence[tuple[Example, str]]) -> Floats:
        parts = []
        with ModelProcess() as process:
            for start in range(0, len(responses), AT_ONCE):
                part = responses[start : start + AT_ONCE]

                def show(share: float, start: int = start, size: int = len(part)) -> None:
                    attempt.progress((start + share * size) / len(responses))

                parts.append(np.array(process.call(hosted.features, part, report, on_report=show)))
        return np.concatenate(parts)

    items = list(sampling.items(runs, examples))
    tables = [storing.judge_table(one, by_id) for one in others]
    left_out: list[str] = []
    rows = learnt_ratings(
        judge.name, items, people, scales, describe, tables, study.design.criteria, left_out.append
    )
    fitted = f"It was fitted to {int(people.by_person.sum()):,} ratings"
    fitted += f", and reads those of {some([str(one) for one in others])}." if others else "."
    positions = {example.id: position for position, example in examples}
    given = _with_dialogues(study, rows)
    storing.store(attempt, judge, given, positions, lambda: " ".join([fitted, *left_out]))


def _import(attempt: Attempt, judge: Judge, choices: Choices) -> None:
    study, split = judge.study, judge.study.split
    if judge.edition:
        return
    attempt.begin("Reading the ratings")
    with uploads.reading_uploads(attempt) as (path,):
        bounded = all(one.bounds for one in study.questions if isinstance(one, Scale))
        tables = read_rated_tables(path, has_bounds=bounded, **choices)
        # The file is kept through these errors. Another column or a missing run may mend them.
        with asking(tables[0].table.source, "ratings", QUESTIONED, [], always=True):
            tables = [matching.with_example_ids(one, split) for one in tables]
            ratings = _checked(joined([one.judgements for one in tables]).counted(), study)
            matched = matching.match_systems(split, ratings.systems())
            places = matching.match_examples(split, ratings, matched)
        for one in tables:
            with asking(one.table.source, "ratings", QUESTIONED, [], always=True):
                matching.check_texts(one, split, matched, places)
    # The file names a variant, and means the run that the study has of it.
    own = sampling.runs_by_name(study)
    ids = {name: str(own[run.variant.name].pk) for name, run in matched.items() if run}
    wanted, examples = set(sampling.population(study)), split.read_examples()
    kept = ratings.unit.among({name for name, place in places.items() if place[0] in wanted})
    kept &= ratings.system.among(ids) & ratings.opponent.among({"", *ids})
    rows = (
        replace(
            row,
            unit=places[row.unit][1],
            dialogue=examples[places[row.unit][0]].dialogue_id,
            system=ids[row.system],
            opponent=ids.get(row.opponent, ""),
        )
        for row in sorted(ratings[kept], key=lambda row: places[row.unit][0])
    )
    note = f"It has {int(kept.sum()):,} ratings." + (not kept.all()) * (
        f" Left out: {int((~kept).sum()):,} of the reference, or of examples that the study's "
        "sample doesn't stand for."
    )
    positions = {own_id: position for position, own_id, _ in places.values()}
    storing.store(attempt, judge, _with_dialogues(study, rows), positions, lambda: note)
    with attempt.commit(result=readings_result(one.table.source.reading for one in tables)):
        uploads.discard(attempt.job.uploads.all())


def _checked(table: Judgements, study: Study) -> Judgements:
    """This refuses now what would otherwise break the leaderboard."""
    if len(raters := [name for name in table.rater.distinct() if name]) > 1:
        raise InputError(f"The file has several judges: {some(raters)}. Add a file for each.")
    keys = [question.key for question in study.questions]
    table = in_spelling_of(as_judges(table, ""), keys, [])
    table = in_words_of(table, study.questions)
    table = replace(table, answers={k: v for k, v in table.answers.items() if k in keys})
    for question in study.questions:
        if question.key in table.answers:
            check_answers(question, table)
    return table
