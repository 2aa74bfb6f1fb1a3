"""A suite's leaderboard from files, with no database: `evalsite.suite`."""

from collections.abc import Callable, Sequence
from pathlib import Path

from msgspec.structs import replace

from evalsite.corpus.reading import Reading
from evalsite.corpus.writing import check_destination
from evalsite.errors import InputError
from evalsite.judgements.judge_files import in_spelling_of
from evalsite.report.board import rank_columns
from evalsite.report.bundle import Rated, Scored, SplitInputs, save_bundle, suite_bundle
from evalsite.report.choices import File, choose
from evalsite.report.inputs import named
from evalsite.report.measuring import Measurement
from evalsite.report.model import Leaderboard, System
from evalsite.report.rated import read_study
from evalsite.report.suite_files import SplitFiles, StudyFiles, find_files, read_suite
from evalsite.report.suites import (
    arrange_suite,
    fingerprints,
    joined_systems,
    overlap,
    rated_on,
    suite_columns,
)
from evalsite.stats.method import Method


def suite(
    file: File,
    *,
    test: str = "t",
    level: float = 0.05,
    seed: int = 0,
    samples: int | None = None,
    sort: str = "",
    baseline: str = "",
    bundle: File | None = None,
    inputs: Callable[[list[Path]], object] | None = None,
    progress: Callable[[str, float], None] | None = None,
    readings: list[Reading] | None = None,
) -> Leaderboard:
    """Put several splits' metrics, ratings and judges in one table, with means over the splits.

    `file` is TOML or JSON, and names each split's files. `inputs` is called with all of those
    before the slow part. The other arguments are as for `score`.
    """
    method, path = Method(test, level, seed, samples), Path(file)
    described = read_suite(path)
    splits = [
        _Split(one, path.parent, described.metrics, progress, readings) for one in described.splits
    ]
    files = [path, *(one for split in splits for one in split.files)]
    if inputs:
        inputs(files)
    if bundle:
        check_destination(Path(bundle), files)
    systems = joined_systems({split.name: split.systems for split in splits})
    rated = [column for split in splits for column in rated_on(split.name, split.rated_columns)]
    others = {name for column in rated for name in column.entries} - {one.name for one in systems}
    references = [System(name, kind="reference") for name in others if name.lower() == "reference"]
    baseline = choose("system", baseline, [*(one.name for one in systems), *sorted(others)])

    measured = {split.name: split.measurement for split in splits if split.measurement}
    # Scoring lets go of the responses, so a bundle takes them first.
    kept = {name: Scored.of(one) for name, one in measured.items()} if bundle else {}
    metrics = {name: one.columns() for name, one in measured.items()}
    shared = overlap({name: fingerprints(one.scored) for name, one in measured.items()})
    columns = [*suite_columns(metrics, [one.name for one in systems], shared), *rated]
    board = arrange_suite(
        rank_columns(columns, method),
        [*systems, *references],
        [split.name for split in splits],
        method,
        sort=choose("column", sort, [column.key for column in columns]),
        baseline=baseline,
        title=described.title,
        cautions=[f"{name}: {note}" for name, one in measured.items() for note in one.notes],
    )
    if bundle:
        scored = {name: replace(one, columns=metrics[name]) for name, one in kept.items()}
        parts = [SplitInputs(one.name, scored.get(one.name), one.studies) for one in splits]
        save_bundle(Path(bundle), suite_bundle(board, parts))
    return board


class _Split:
    """One split's inputs, read and checked."""

    def __init__(
        self,
        given: SplitFiles,
        folder: Path,
        metrics: Sequence[str],
        progress: Callable[[str, float], None] | None,
        readings: list[Reading] | None,
    ) -> None:
        self.name, self.folder, self.readings = given.name.strip(), folder, readings
        self.files: list[Path] = []
        self.measurement, self.systems = None, list[System]()
        try:
            if given.dataset:
                options = given.options("dataset", "outputs", "studies")
                options.setdefault("metrics", metrics)
                options |= {"scores": find_files(folder, given.scores), "progress": progress}
                dataset, outputs = find_files(folder, given.dataset), self._outputs(given)
                self.measurement = Measurement(dataset, outputs, readings=readings, **options)
                self.files, self.systems = self.measurement.files, self.measurement.systems
            self.studies = list(map(self._study, given.studies))
            self.rated_columns = [column for one in self.studies for column in one.columns()]
        except InputError as error:
            raise InputError(f"{self.name}: {error}") from None

    def _outputs(self, given: SplitFiles) -> dict[str, Path]:
        if isinstance(given.outputs, dict):
            return {name: self.folder / path for name, path in given.outputs.items()}
        return named(find_files(self.folder, given.outputs))

    def _study(self, given: StudyFiles) -> Rated:
        path, judges = self.folder / given.ratings, find_files(self.folder, given.judge)
        self.files += [path, *judges]
        options = given.options("ratings", "judge", "z_scores")
        table, questions = read_study(path, judges, readings=self.readings, **options)
        table = in_spelling_of(table, [], [system.name for system in self.systems])
        return Rated(given.name or path.stem, table, questions, given.z_scores)
