"""A study's ratings as one tidy table, which `evalsite ratings` reads."""

import csv
import io
import json
from collections.abc import Iterator, Sequence
from itertools import chain, islice
from typing import Any

from django.db.models import Q

from annotation.base_models import pseudonym
from annotation.models import Study, Task
from annotation.table import study_table
from evalsite.judgements import exports
from evalsite.judgements.definitions import with_definitions
from evalsite.judgements.table import VALID, Status
from evalsite.report.tables import UNPRINTABLE, visible
from evalsite.report.writers.csv import as_text


class Export:
    """`everything` adds what doesn't count, such as spare ratings, attention checks and skips."""

    def __init__(self, study: Study, *, real_names: bool = False, everything: bool = False) -> None:
        table, self.keys = study_table(study), [question.key for question in study.questions]
        table = with_definitions(table, study.questions)
        self.table = table if everything else table[table.status.among(VALID)]
        self.header = exports.header(self.table, self.keys) + exports.OF_TASKS * everything
        self.everything = everything
        self.names = (
            {one.pseudonym: one.name for one in study.annotators.all()} if real_names else {}
        )
        # The skip's reason and the check's result, by example and annotator.
        self.tasks: dict[tuple[str, str], tuple[str, str]] = {}
        self.skips: list[dict[str, str]] = []
        if everything:
            self._read_tasks(study)

    def _read_tasks(self, study: Study) -> None:
        tasks = study.tasks.filter(Q(state=Task.State.SKIPPED) | Q(check_passed__isnull=False))
        fields = ["item__example_id", "item__dialogue_id", "annotator__number", "state"]
        found = tasks.order_by("item__number", "pk").values_list(
            *fields, "skip_reason", "check_passed"
        )
        for example, dialogue, number, state, reason, passed in found:
            who, is_skipped = pseudonym(number), state == Task.State.SKIPPED
            result = "" if passed is None else "yes" if passed else "no"
            self.tasks[example, who] = reason * is_skipped, result
            if is_skipped:
                about = {"id": example, "dialogue_id": dialogue, "annotator": who}
                self.skips.append(about | {"status": Status.SKIPPED})

    def __len__(self) -> int:
        return len(self.table) + len(self.skips)

    def rows(self, start: int = 0, stop: int | None = None) -> Iterator[list[Any]]:
        """A skip has a row of its own, with no system, after all the answers."""
        size, stop = len(self.table), len(self) if stop is None else stop
        own = [name for name in self.header if name not in exports.OF_TASKS]
        skips = self.skips[max(0, start - size) : max(0, stop - size)]
        answers: Iterator[tuple[Any, ...]] = exports.rows(self.table[start:stop], self.keys)
        if self.table.has_preferences:  # A part with only checks in it would lack their columns.
            answers = islice(exports.rows(self.table, self.keys), start, stop)
        who = own.index("annotator")
        for cells in map(list, chain(answers, (map(skip.get, own) for skip in skips))):
            if self.everything:
                cells += self.tasks.get((cells[0], cells[who]), ("", ""))
            cells[who] = self.names.get(cells[who], cells[who])
            yield cells


def as_csv(study: Study, **choices: bool) -> Iterator[bytes]:
    export = Export(study, **choices)
    return csv_pieces(chain([export.header], export.rows()))


def csv_pieces(lines: Iterator[Sequence[Any]]) -> Iterator[bytes]:
    yield b"\xef\xbb\xbf"  # Without a byte order mark, Excel misreads UTF-8.
    while batch := list(islice(lines, 2000)):
        buffer = io.StringIO()
        csv.writer(buffer).writerows(map(_cell, row) for row in batch)
        yield buffer.getvalue().encode()


def _cell(value: Any) -> Any:
    if isinstance(value, str):
        return as_text(
            "\n".join(map(visible, value.split("\n"))) if "\n" in value else visible(value)
        )
    if isinstance(value, list):
        text = json.dumps(value, ensure_ascii=False)
        return UNPRINTABLE.sub(lambda found: f"\\u{ord(found[0]):04x}", text)
    return value
