"""A zip of a board's inputs, with the commands that give its numbers again."""

import io
import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any, TypeVar

import msgspec
import numpy as np
from msgspec import Struct
from msgspec.structs import replace
from zipstream import ZIP_DEFLATED, ZipStream

from evalsite.corpus import native
from evalsite.corpus.model import Dialogue, Example, Response
from evalsite.corpus.outputs import write_outputs
from evalsite.corpus.writing import write_whole
from evalsite.judgements import exports
from evalsite.judgements.columns import rating_columns
from evalsite.judgements.definitions import with_definitions
from evalsite.judgements.directions import contradicted, is_rank, names_faults
from evalsite.judgements.labels import Labels
from evalsite.judgements.question import Question
from evalsite.judgements.scale import Scale
from evalsite.judgements.table import Judgements
from evalsite.metrics.model_files import is_path
from evalsite.metrics.options import ScoringOptions
from evalsite.report.bundle_commands import ratings_command, score_command, script
from evalsite.report.formats import render_pieces
from evalsite.report.imported import is_imported
from evalsite.report.measuring import Measurement
from evalsite.report.model import Leaderboard
from evalsite.report.per_response import per_response
from evalsite.report.suite_files import SplitFiles, StudyFiles, SuiteFile
from evalsite.report.tables import visible
from evalsite.stats.column import Column
from evalsite.stats.method import TESTS, Method

T = TypeVar("T")

UNSAFE = re.compile(r'[\x00-\x1f\x7f/\\:*?"<>|]|^[. ]|[. ]$')
PIECE = 2000  # lines
LONGEST_NAME = 200  # bytes
README = """{title}

leaderboard.json is the board, and methods.txt says how it was made. To compute it again, install
Evalsite and run `sh commands.sh` in this folder. Each command writes the numbers of some of the
board's columns into a file results-N.json.
"""


class Scored(Struct, frozen=True):
    """The callables are first called while the archive is read, and one at a time."""

    split: str
    dialogues: Callable[[], Iterable[Dialogue]]
    examples: Callable[[], Iterable[Example]]  # those that have responses
    outputs: Mapping[str, Callable[[], Iterable[Response]]]
    options: ScoringOptions
    limit: int | None = None
    columns: Sequence[Column] = ()  # The imported ones among them go into a table of their own.

    @classmethod
    def of(cls, given: Measurement) -> "Scored":
        split = given.scored[0].dialogue.split
        outputs = {name: own.copy for name, own in given.responses.items()}
        dialogues = given.dataset.splits[split].copy
        return cls(split, dialogues, given.scored.copy, outputs, given.options, given.limit)


class Rated(Struct, frozen=True):
    name: str
    table: Judgements
    questions: Sequence[Question]
    z_scores: bool = False

    def columns(self) -> list[Column]:
        return rating_columns(self.table, self.questions, study=self.name, z_scores=self.z_scores)


class SplitInputs(Struct, frozen=True):
    name: str
    scored: Scored | None
    studies: Sequence[Rated]


def board_bundle(
    board: Leaderboard,
    scored: Scored | None,
    studies: Sequence[Rated],
    method: Method | None = None,
) -> Iterable[bytes]:
    """`method` is for the commands, where the board could not afford it."""
    bundle, commands = _Bundle(), []
    if scored:
        metrics = [heading.key for heading in board.headings if heading.kind == "metric"]
        files = bundle.add_scored(scored, metrics)
        commands += [score_command(files)] if metrics else []
        stems = _stems(scored.outputs).items()  # `score` names a system after its file.
        bundle.remarks += [f"The system {n} is {stem} here." for n, stem in stems if n != stem]
    commands += map(ratings_command, bundle.add_studies(studies))
    return bundle.finish(board, commands, method)


def suite_bundle(
    board: Leaderboard, splits: Sequence[SplitInputs], method: Method | None = None
) -> Iterable[bytes]:
    """Each split has a folder, which is laid out as that split's own bundle."""
    bundle, described = _Bundle(), []
    stems = _stems(split.name for split in splits)
    for split in splits:
        folder, files = f"splits/{stems[split.name]}/", SplitFiles()
        if scored := split.scored:
            files = bundle.add_scored(scored, [column.key for column in scored.columns], folder)
        studies = bundle.add_studies(split.studies, folder)
        if scored or studies:
            described.append(replace(files, name=split.name, studies=studies))
    metrics = list(dict.fromkeys(key for split in described for key in split.metrics))
    suite = SuiteFile(title=board.title, metrics=metrics, splits=described)
    bundle.archive.add(msgspec.json.format(msgspec.json.encode(suite)) + b"\n", "suite.json")
    return bundle.finish(board, [["suite", "suite.json"]], method)


def save_bundle(path: Path, pieces: Iterable[bytes]) -> None:
    with write_whole(path) as file:
        file.writelines(pieces)


class _Bundle:
    """Each `add_` method gives back the options with which its files are to be read."""

    def __init__(self) -> None:
        self.archive = ZipStream(compress_type=ZIP_DEFLATED, compress_level=1)
        self.remarks: list[str] = []

    def add_scored(self, scored: Scored, metrics: list[str], folder: str = "") -> SplitFiles:
        stems, dataset = _stems(scored.outputs), f"{folder}dataset.jsonl"
        self.archive.add((native.encode(one) + b"\n" for one in _later(scored.dialogues)), dataset)
        outputs = {name: f"{folder}outputs/{stem}.jsonl" for name, stem in stems.items()}
        for name, responses in scored.outputs.items():
            self.archive.add(_outputs(scored, responses), outputs[name])
        imported, scores = list(filter(is_imported, scored.columns)), f"{folder}scores.jsonl"
        if imported:
            names = {name: name for name in stems} if folder else stems
            self.archive.add(_later(partial(_imported, scored, imported, names)), scores)
        options = scored.options.only_for(metrics)
        self.remarks += [
            f"{key} is {value}, which is not in this bundle: ask the authors for it. The "
            "metric's signature has a hash of its files."
            for key, value in options.metric_options.items()
            if is_path(value)
        ]
        return SplitFiles(
            dataset=dataset,
            outputs=outputs,
            output_columns={"keep": "yes"},  # The board scored these very texts.
            split=scored.split,
            limit=scored.limit,
            metrics=metrics,
            metric_options=dict(options.metric_options),
            lowercase=options.lowercase,
            tokenizer=options.tokenizer,
            stem=options.stem,
            scores=[scores] if imported else [],
            higher_is_better=[one.key for one in imported if one.higher_is_better],
            lower_is_better=[one.key for one in imported if not one.higher_is_better],
        )

    def add_studies(self, studies: Sequence[Rated], folder: str = "") -> list[StudyFiles]:
        stems, found = _stems(study.name for study in studies), list[StudyFiles]()
        for study in studies:
            path = f"{folder}ratings/{stems[study.name]}.jsonl"
            self.archive.add(_later(partial(_ratings, study)), path)
            found += _study_files(study, path)
        return found

    def finish(
        self, board: Leaderboard, commands: Sequence[list[str]], method: Method | None
    ) -> Iterable[bytes]:
        method = method or board.method
        if method.test != board.method.test:
            self.remarks.append(
                f"The commands use the {TESTS[method.test]}. It was too slow for the site, so "
                f"leaderboard.json and methods.txt are by the {TESTS[board.method.test]}."
            )
        readme = README.format(title=visible(board.title or "Leaderboard"))
        remarks = map(visible, dict.fromkeys(self.remarks))
        self.archive.add(script(commands, method), "commands.sh")
        self.archive.add("\n".join([readme, *remarks, ""]), "README.txt")
        self.archive.add(_later(partial(render_pieces, board, "json")), "leaderboard.json")
        self.archive.add(board.export("methods"), "methods.txt")
        return self.archive


def _later(make: Callable[[], Iterable[T]]) -> Iterator[T]:
    yield from make()


def _stems(names: Iterable[str]) -> dict[str, str]:
    """Names that are safe for files, and distinct even where letter case counts for nothing."""
    stems: dict[str, str] = {}
    for name in names:
        base = UNSAFE.sub("_", name).encode()[:LONGEST_NAME].decode(errors="ignore")
        taken = {stem.casefold() for stem in stems.values()}
        choices = (f"{base} ({n})" if n > 1 else base for n in range(1, len(taken) + 2))
        stems[name] = next(stem for stem in choices if stem.casefold() not in taken)
    return stems


def _outputs(scored: Scored, responses: Callable[[], Iterable[Response]]) -> Iterator[bytes]:
    yield from output_pieces(scored.examples(), responses())


def output_pieces(examples: Iterable[Example], responses: Iterable[Response]) -> Iterator[bytes]:
    """A file of outputs, a little at a time, for as many examples as both have."""
    pairs = zip(examples, responses, strict=False)
    while batch := list(islice(pairs, PIECE)):
        file = io.BytesIO()
        write_outputs(file, *zip(*batch, strict=True))
        yield file.getvalue()


def _imported(scored: Scored, columns: list[Column], stems: dict[str, str]) -> Iterator[bytes]:
    renamed = [
        replace(one, entries={stems[name]: entry for name, entry in one.entries.items()})
        for one in columns
    ]
    return per_response(renamed, [one.id for one in scored.examples()], stems.values(), "jsonl")


def _ratings(study: Rated) -> Iterator[bytes]:
    # A bundle is meant for readers outside the project, so comments and times stay out of it.
    size, keys = len(study.table), [question.key for question in study.questions]
    table = replace(study.table, comment=Labels.filled("", size), seconds=np.full(size, np.nan))
    table = with_definitions(table, study.questions)
    header, rows = exports.header(table, keys), exports.rows(table, keys)
    encode = msgspec.json.Encoder().encode_lines
    while batch := list(islice(rows, PIECE)):
        yield encode(dict(zip(header, row, strict=True)) for row in batch)


def _study_files(study: Rated, path: str) -> Iterator[StudyFiles]:
    """One for each kind of scale, since a table is read with only one."""
    plain = StudyFiles(name=study.name, ratings=path)
    scales: dict[tuple[tuple[float, float] | None, Any], list[Scale]] = {}
    for question in study.questions:
        if isinstance(question, Scale):
            scales.setdefault((question.bounds, question.level), []).append(question)
        else:
            yield replace(plain, columns={"criteria": question.key})
    for (bounds, level), criteria in scales.items():
        keys = [criterion.key for criterion in criteria]
        # A key with a comma can't be listed, and only a file whose columns were all taken has one.
        listable = not any("," in key for key in keys)
        doubted = [key for key in keys if is_rank(key) or names_faults(key)]
        doubted += contradicted(study.table, criteria)
        yield replace(
            plain,
            columns={"criteria": ",".join(keys)} if listable else {},
            bounds=bounds,
            scale=level,
            lower_is_better=[one.key for one in criteria if not one.higher_is_better],
            higher_is_better=[
                one.key for one in criteria if one.higher_is_better and one.key in doubted
            ],
            z_scores=study.z_scores,
        )
