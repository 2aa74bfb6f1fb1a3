"""A zip of a board's inputs, with the commands that give its numbers again."""

import io
import re
import shlex
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import partial
from itertools import islice
from pathlib import Path
from typing import TypeVar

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
from evalsite.judgements.definitions import with_definitions
from evalsite.judgements.labels import Labels
from evalsite.judgements.question import Question
from evalsite.judgements.registry import is_rank
from evalsite.judgements.scale import Scale
from evalsite.judgements.table import Judgements
from evalsite.metrics.model_files import is_path
from evalsite.metrics.options import ScoringOptions
from evalsite.report.formats import render_pieces
from evalsite.report.imported import is_imported
from evalsite.report.model import Leaderboard
from evalsite.report.per_response import per_response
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


class Rated(Struct, frozen=True):
    name: str
    table: Judgements
    questions: Sequence[Question]
    z_scores: bool = False


def bundle(
    board: Leaderboard,
    scored: Scored | None,
    studies: Sequence[Rated],
    method: Method | None = None,
) -> Iterable[bytes]:
    """`method` is for the commands, where the board could not afford it."""
    archive = ZipStream(compress_type=ZIP_DEFLATED, compress_level=1)
    commands, remarks = [], []
    if scored:
        stems = _stems(scored.outputs)
        archive.add(
            (native.encode(one) + b"\n" for one in _later(scored.dialogues)), "dataset.jsonl"
        )
        for name, responses in scored.outputs.items():
            archive.add(_outputs(scored, responses), f"outputs/{stems[name]}.jsonl")
        remarks += [f"The system {n} is {stem} here." for n, stem in stems.items() if n != stem]
        if metrics := [heading.key for heading in board.headings if heading.kind == "metric"]:
            imported = list(filter(is_imported, scored.columns))
            commands.append(_score_command(scored, metrics, stems.values(), imported))
            remarks += [
                f"{key} is {value}, which is not in this bundle: ask the authors for it. The "
                "metric's signature has a hash of its files."
                for key, value in scored.options.only_for(metrics).metric_options.items()
                if is_path(value)
            ]
            if imported:
                archive.add(_later(partial(_imported, scored, imported, stems)), "scores.jsonl")
    stems = _stems(study.name for study in studies)
    for study in studies:
        path = f"ratings/{stems[study.name]}.jsonl"
        archive.add(_later(partial(_ratings, study)), path)
        commands += _ratings_commands(study, path)
    method = method or board.method
    if method.test != board.method.test:
        remarks.append(
            f"The commands use the {TESTS[method.test]}. It was too slow for the site, so "
            f"leaderboard.json and methods.txt are by the {TESTS[board.method.test]}."
        )
    testing = ["--test", method.test, "--level", str(method.level), "--seed", str(method.seed)]
    testing += ["--samples", str(method.samples)] if method.samples else []
    lines = (
        shlex.join(["evalsite", *command, *testing, "--out", f"results-{number}.json"])
        for number, command in enumerate(commands, 1)
    )
    archive.add("\n".join(["set -e", *lines, ""]), "commands.sh")
    readme = README.format(title=visible(board.title or "Leaderboard"))
    archive.add("\n".join([readme, *map(visible, remarks), ""]), "README.txt")
    archive.add(_later(partial(render_pieces, board, "json")), "leaderboard.json")
    archive.add(board.export("methods"), "methods.txt")
    return archive


def save_bundle(
    path: Path, board: Leaderboard, scored: Scored | None, studies: Sequence[Rated]
) -> None:
    with write_whole(path) as file:
        file.writelines(bundle(board, scored, studies))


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


def _score_command(
    scored: Scored, metrics: list[str], stems: Iterable[str], imported: list[Column]
) -> list[str]:
    options = scored.options.only_for(metrics)
    return [
        *("score", "dataset.jsonl", *(f"outputs/{stem}.jsonl" for stem in stems)),
        "--output-column=keep=yes",  # The board scored these very texts, whatever they hold.
        *("--split", scored.split, "--metrics", ",".join(metrics)),
        *(["--limit", str(scored.limit)] if scored.limit else []),
        *(["--tokenizer", options.tokenizer] if options.tokenizer else []),
        *(f"--metric-option={assignment}" for assignment in options.assignments()),
        *["--scores=scores.jsonl"] * bool(imported),
        *(
            f"--{'higher' if one.higher_is_better else 'lower'}-is-better={one.key}"
            for one in imported
        ),
        *["--lowercase"] * options.lowercase,
        *["--stem"] * options.stem,
    ]


def _ratings(study: Rated) -> Iterator[bytes]:
    # A bundle is meant for readers outside the project, so comments and times stay out of it.
    size, keys = len(study.table), [question.key for question in study.questions]
    table = replace(study.table, comment=Labels.filled("", size), seconds=np.full(size, np.nan))
    table = with_definitions(table, study.questions)
    header, rows = exports.header(table, keys), exports.rows(table, keys)
    encode = msgspec.json.Encoder().encode_lines
    while batch := list(islice(rows, PIECE)):
        yield encode(dict(zip(header, row, strict=True)) for row in batch)


def _ratings_commands(study: Rated, path: str) -> Iterator[list[str]]:
    """One for each kind of scale, since the command takes only one."""
    scales: dict[tuple[tuple[float, float] | None, str], list[Scale]] = {}
    for question in study.questions:
        if isinstance(question, Scale):
            scales.setdefault((question.bounds, question.level), []).append(question)
        else:
            yield ["ratings", path, "--column", f"criteria={question.key}"]
    for (bounds, level), criteria in scales.items():
        keys = [criterion.key for criterion in criteria]
        # A key with a comma can't be listed, and only a file whose columns were all taken has one.
        listable = not any("," in key for key in keys)
        yield [
            *("ratings", path),
            *(["--column", f"criteria={','.join(keys)}"] if listable else []),
            *(["--bounds", *map(str, bounds)] if bounds else []),
            *(["--scale", level] if level else []),
            *(f"--lower-is-better={one.key}" for one in criteria if not one.higher_is_better),
            *(
                f"--higher-is-better={q.key}"
                for q in criteria
                if q.higher_is_better and is_rank(q.key)
            ),
            *["--z-scores"] * study.z_scores,
        ]
