"""From files or lists to the metrics' columns: what `score` and `correlate` have in common."""

from collections import Counter
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from functools import partial
from os import PathLike
from pathlib import Path
from shlex import quote
from typing import TypedDict, Unpack

import numpy as np
from msgspec.structs import replace

from evalsite.corpus.choices import Choices
from evalsite.corpus.filtering import WITHOUT
from evalsite.corpus.joined_outputs import SystemOutputs
from evalsite.corpus.lists import ROWS
from evalsite.corpus.model import DEFAULT_SPLIT, Response
from evalsite.corpus.outputs import read_systems
from evalsite.corpus.readers.repeated_examples import OF_OTHER_SYSTEM
from evalsite.corpus.reading import Reading
from evalsite.corpus.scores import Scores, read_scores
from evalsite.corpus.systems import SYSTEM
from evalsite.errors import InputError
from evalsite.metrics.measuring import Scorer
from evalsite.metrics.options import GivenOptions, ScoringOptions, read_options
from evalsite.metrics.registry import DEFAULT_METRICS, METRICS, metric_names
from evalsite.report.columns import metric_column
from evalsite.report.imported import check_directions, imported_columns, imported_key
from evalsite.report.inputs import (
    DatasetLike,
    File,
    Outputs,
    as_dataset,
    as_responses,
    as_systems,
    by_name,
)
from evalsite.report.model import System
from evalsite.report.wording import cuts
from evalsite.stats.column import Column
from evalsite.stats.samples import Codes, codes


class MeasurementChoices(TypedDict, total=False):
    split: str  # By default `test`, or the only one that the dataset has.
    # Only the first examples. A file whose ids show that it has just those does the same, unless
    # `partial_outputs` is false.
    limit: int | None
    partial_outputs: bool
    metrics: str | Sequence[str]
    metric_options: GivenOptions  # such as {"bleurt.model": "a/folder"}
    lowercase: bool
    tokenizer: str
    stem: bool
    bleurt_model: str
    # Tables of each response's scores from another tool, and which way some of those scores run.
    scores: File | Iterable[File]
    higher_is_better: Sequence[str]
    lower_is_better: Sequence[str]
    # How to read the dataset and the outputs.
    columns: Mapping[str, str] | None
    sheet: str
    header_row: int | None
    output_columns: Mapping[str, str] | None
    output_sheet: str
    output_header_row: int | None
    encoding: str
    split_seed: int | None
    # It is called with a system's name and the share of it that is scored.
    progress: Callable[[str, float], None] | None
    readings: list[Reading] | None  # What was read from each file is added to it.


class Measurement:
    """Reads and checks all the inputs at once. The slow part is `columns`."""

    def __init__(
        self,
        dataset: DatasetLike,
        outputs: Mapping[str, Outputs] | Iterable[File] | File,
        **choices: Unpack[MeasurementChoices],
    ) -> None:
        if unknown := choices.keys() - MeasurementChoices.__annotations__.keys():
            raise TypeError(f"unexpected keyword argument '{min(unknown)}'")
        self._choices = choices
        self.limit, self.notes = choices.get("limit"), list[str]()
        if self.limit is not None and self.limit < 1:
            raise InputError(f"The limit must be 1 or more, not {self.limit}.")
        sources, tables = as_systems(outputs), choices.get("scores", ())
        tables = [tables] if isinstance(tables, str | PathLike) else list(tables)
        # In a dataset's list, a string is a reference and no file.
        listed = (
            [one for one in dataset if isinstance(one, PathLike)]
            if isinstance(dataset, list)
            else []
        )
        given = [dataset, *listed, *sources.values(), *tables]
        self.files = [Path(one) for one in given if isinstance(one, str | PathLike)]
        self._readings: list[Reading] = []
        holds_outputs = _is_among(dataset, sources.values())
        for_dataset, for_outputs = _file_choices(choices, holds_outputs and len(sources) == 1)
        files = [str(one) for one in sources.values() if isinstance(one, str | PathLike)]
        self._read_dataset(dataset, {**for_dataset, "outputs": files})
        self._read_outputs(sources, for_outputs)
        if holds_outputs and len(self._readings) == 2:
            _refuse_scoring_a_column_against_itself(first := self._readings[0], self._readings[1])
            used = self._readings[1].roles
            first.columns_left_out = [name for name in first.columns_left_out if name not in used]
        if not holds_outputs and len(self.dataset.readings) == 1:
            _refuse_leaving_out_a_system(dataset, *self._readings)
        self._read_scores(tables)
        if (readings := choices.get("readings")) is not None:
            readings += self._readings
        self._cut_to_shortest()
        self.scored = self.examples[: self.limit]
        self.systems = [_system(name, own) for name, own in self.responses.items()]
        self._choose_metrics()

    def _read_dataset(self, dataset: DatasetLike, choices: Choices) -> None:
        given = self._choices
        self.dataset = as_dataset(dataset, given.get("split_seed"), choices)
        if not (split := given.get("split")):
            split, *others = self.dataset.splits
            split = DEFAULT_SPLIT if others else split
        try:
            self.examples = self.dataset.examples(split)
        except InputError as error:
            raise InputError(f"{error} Choose one with --split.") from None
        if not self.examples:
            raise InputError(f"The split '{split}' has no system turns to score.")
        self._readings += self.dataset.readings

    def _read_outputs(self, sources: Mapping[str, Outputs], choices: Choices) -> None:
        names = Counter(path.name for path in set(self.files))
        repeated = {name for name, times in names.items() if times > 1}
        files: dict[str, dict[str, SystemOutputs]] = {}
        for name, source in sources.items():
            if isinstance(source, str | PathLike):
                files[str(name)] = read_systems(
                    Path(source),
                    self.examples,
                    title=str(source) if Path(source).name in repeated else "",
                    limit=self.limit,
                    partial=True,
                    readings=self._readings,
                    **choices,
                )
            else:
                responses = as_responses(name, source, self.examples, self.limit)
                files[str(name)] = {"": SystemOutputs(responses, {})}
        systems = by_name(files)
        self.responses = {name: own.responses for name, own in systems.items()}
        self.imported: dict[str, Scores] = {name: own.scores for name, own in systems.items()}

    def _read_scores(self, tables: list[File]) -> None:
        encoding = self._choices.get("encoding", "")
        for path in map(Path, tables):
            found = read_scores(
                path, self.examples, self.imported, readings=self._readings, encoding=encoding
            )
            for system, scores in found.items():
                if twice := scores.keys() & self.imported[system].keys():
                    raise InputError(
                        f"{path.name} gives '{min(twice)}' for {system}, and so does another file."
                    )
                self.imported[system] |= scores

    def _cut_to_shortest(self) -> None:
        """Systems are compared on the same examples, so the shortest file decides for all."""
        short = min(self.responses, key=lambda name: len(self.responses[name]))
        size, total = len(self.responses[short]), len(self.examples)
        if size == len(self.examples[: self.limit]):
            return
        if not self._choices.get("partial_outputs", True):
            raise InputError(
                f"'{short}' has outputs for only the first {size:,} of {total:,} examples. "
                f"Complete it, or add --limit {size}."
            )
        self.limit = size
        self.responses = {name: own[:size] for name, own in self.responses.items()}
        self.notes.append(
            f"Only the first {size:,} of {total:,} examples are scored: a file ends there."
        )

    def _choose_metrics(self) -> None:
        """Imported scores are always shown. They may be named too, so that the gate tests them."""
        given = self._choices
        names = sorted({name for own in self.imported.values() for name in own})
        typed = given.get("metrics", DEFAULT_METRICS)
        listed = [one.strip() for one in (typed.split(",") if isinstance(typed, str) else typed)]
        taken = METRICS.names() if names else []
        imported = {imported_key(name, taken).casefold() for name in names}
        computed = [one for one in listed if one.casefold() not in imported]
        self.metrics = metric_names(computed) if any(computed) or not names else []
        self.keys = [*self.metrics, *(imported_key(name, self.metrics) for name in names)]
        self.directions = check_directions(
            given.get("higher_is_better", ()), given.get("lower_is_better", ()), names
        )
        own = {"bleurt.model": model} if (model := given.get("bleurt_model")) else {}
        self.options = ScoringOptions(
            given.get("lowercase", False),
            given.get("tokenizer", ""),
            given.get("stem", False),
            own | read_options(given.get("metric_options", ()), self.metrics),
        )

    def empty(self) -> dict[str, Codes]:
        """The positions of each system's empty responses."""
        return {
            name: np.flatnonzero([not response.text.strip() for response in own])
            for name, own in self.responses.items()
        }

    def columns(self, only: Collection[int] | None = None) -> list[Column]:
        """Call it once: each system's text is let go as its rows arrive.

        With `only`, the responses at other positions are scored as if they were empty.
        """
        scorer, progress = (
            Scorer(self.examples, self.metrics, self.options),
            self._choices.get("progress"),
        )
        results = {}
        for name in list(self.responses):
            given = self.responses.pop(name)
            if only is not None:
                given = [
                    one if at in only else replace(one, text="") for at, one in enumerate(given)
                ]
            results[name] = scorer.measure(given, partial(progress, name) if progress else None)
        dialogues = codes(example.dialogue_id for example in self.scored)
        computed = [
            metric_column(metric, {name: own[metric] for name, own in results.items()}, dialogues)
            for metric in self.metrics
        ]
        return computed + imported_columns(self.imported, dialogues, self.metrics, self.directions)


def _file_choices(given: MeasurementChoices, is_one_file: bool) -> tuple[Choices, Choices]:
    """For the dataset and for the outputs. What is said of one table holds for both its uses."""
    own, other = dict(given.get("columns") or {}), dict(given.get("output_columns") or {})
    sheets = given.get("sheet", ""), given.get("output_sheet", "")
    rows = given.get("header_row"), given.get("output_header_row")
    if is_one_file:
        fields = (SYSTEM, "dialogue_id", WITHOUT, ROWS)
        shared = {field: name for field, name in (own | other).items() if field in fields}
        shared |= {"id": own["id"]} if own.get("id") == "" else {}
        own, other = shared | own, shared | other
        sheets, rows = (sheets[0], sheets[1] or sheets[0]), (rows[0], rows[rows[1] is not None])
    encoding = given.get("encoding", "")
    return (
        Choices(columns=own, sheet=sheets[0], header_row=rows[0], encoding=encoding),
        Choices(columns=other, sheet=sheets[1], header_row=rows[1], encoding=encoding),
    )


def _is_among(dataset: DatasetLike, sources: Iterable[Outputs]) -> bool:
    files = [Path(one).resolve() for one in sources if isinstance(one, str | PathLike)]
    return isinstance(dataset, str | PathLike) and Path(dataset).resolve() in files


def _refuse_leaving_out_a_system(dataset: DatasetLike, first: Reading, *outputs: Reading) -> None:
    """With `score runs/*.json`, the first system's file would serve only as the dataset."""
    columns = {*first.roles, *first.columns_left_out}
    is_one_run = isinstance(dataset, str | PathLike) and OF_OTHER_SYSTEM not in first.rows_left_out
    for other in outputs if is_one_run else ():
        lost = [name for name in first.columns_left_out if other.roles.get(name) == "response"]
        if lost and columns == {*other.roles, *other.columns_left_out}:
            path = quote(str(dataset))
            raise InputError(
                f"{dataset} is read as the dataset, but it has outputs in '{lost[0]}' like the "
                f"other files. To score those too, name it twice, as in: score {path} {path} … "
                "To leave them out, first make a dataset of it with evalsite export."
            )


def _refuse_scoring_a_column_against_itself(dataset: Reading, outputs: Reading) -> None:
    """One table may hold both references and outputs, and `response` is a name for either."""
    for column, role in dataset.roles.items():
        if role == "reference" and outputs.roles.get(column) == "response":
            raise InputError(
                f"'{column}' would be scored against itself. Add --column reference=NAME and "
                "--output-column response=NAME."
            )


def _system(name: str, responses: Sequence[Response]) -> System:
    empty = sum(not response.text.strip() and not response.absent for response in responses)
    truncated = sum(response.truncated for response in responses)
    return System(name, empty, cuts(truncated, sum(response.cut_off for response in responses)))
