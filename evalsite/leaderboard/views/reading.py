"""What every page of a board shares: the scope and the choices in its address."""

from dataclasses import dataclass
from typing import Any, ClassVar, Generic, TypeVar

from django.http import HttpResponse, QueryDict
from django.shortcuts import render
from django.urls import reverse
from django.utils.functional import cached_property
from msgspec.structs import replace

from evalsite.leaderboard import stored
from evalsite.leaderboard.addresses import FIELDS, Address, as_query
from evalsite.leaderboard.boards import Choices, Slice, build_board, find_slice
from evalsite.leaderboard.models import NamedView
from evalsite.leaderboard.named_views import address_of
from evalsite.leaderboard.scope import Scope
from evalsite.leaderboard.slow_tests import latest_job
from evalsite.leaderboard.stored_tests import NeedsJob
from evalsite.leaderboard.suites import SuiteScope, build_suite_board
from evalsite.projects.access import MemberRequest
from evalsite.report.model import Leaderboard, group_title, percent
from evalsite.stats.column import Column
from evalsite.stats.method import TESTS

SECTIONS = {
    "leaderboard": "Table",
    "significance": "Significance",
    "plot": "Plot",
    "slices": "Slices",
    "compare": "Head to head",
    "examples": "Examples",
    "ablations": "Ablations",
    "correlations": "Metrics and people",
}
LEVELS = (0.1, 0.05, 0.01, 0.001)

AnyScope = TypeVar("AnyScope", Scope, SuiteScope)


def one_of(request: MemberRequest, name: str, known: Any, otherwise: str = "") -> str:
    value = request.GET.get(name, "")
    return value if value in known else otherwise


@dataclass
class BoardReading(Generic[AnyScope]):
    """A request for a split's board or a suite's."""

    request: MemberRequest
    scope: AnyScope
    address: Address
    view: NamedView | None = None
    waiting: NeedsJob | None = None  # The t-test then stands in for the test that was asked for.

    sections: ClassVar[tuple[str, ...]] = tuple(SECTIONS)

    @property
    def choices(self) -> Choices:
        return replace(self.address.choices, test="t") if self.waiting else self.address.choices

    @cached_property
    def board(self) -> Leaderboard:
        raise NotImplementedError

    def all_columns(self) -> list[Column]:
        raise NotImplementedError

    @property
    def place(self) -> dict[str, list[str]]:
        return {name: [str(row.pk)] for name, row in self.scope.place.items()}

    @property
    def is_changed(self) -> bool:
        """Whether it differs from the named view that it started from."""
        return self.view is not None and address_of(self.view) != self.address

    @cached_property
    def query(self) -> QueryDict:
        """What a link must pass on, for the reader to stay on this board."""
        if self.view is None:
            return as_query(self.place | self.address.query())
        given = {name: own for name, own in self.request.GET.lists() if name in FIELDS}
        return as_query(self.place | {"view": [str(self.view.pk)]} | given)

    @property
    def carried(self) -> list[tuple[str, list[str]]]:
        """What a form must pass on, for the reader to stay on this page."""
        own = {n: v for n, v in self.request.GET.lists() if n not in (*FIELDS, "view", "page")}
        return list((own | dict(self.query.lists())).items())

    @property
    def pinned(self) -> dict[str, list[str]]:
        return {}

    @property
    def exact(self) -> str:
        """For what must be the very board that is shown, whatever finishes in the meantime."""
        shown = {"test": ["t"]} if self.waiting else {}
        return as_query(dict(self.query.lists()) | self.pinned | shown).urlencode()

    @property
    def asked(self) -> str:
        """As `exact`, with the test that was asked for even if it still needs its job."""
        return as_query(dict(self.query.lists()) | self.pinned).urlencode()

    @cached_property
    def elsewhere(self) -> dict[str, str]:
        """The choices that mean something on another split, and on a suite."""
        kept = {n: own for n, own in self.address.query().items() if n not in ("size", "slice")}
        # A suite's columns have other keys than a split's.
        general = {name: own for name, own in kept.items() if name not in ("columns", "sort")}
        return {
            kind: as_query(kept if kind in self.scope.place else general).urlencode()
            for kind in ("split", "suite")
        }

    def column_groups(self) -> dict[str, list[tuple[Column, bool]]]:
        """All the columns that could be chosen, each with whether it is."""
        groups: dict[str, list[tuple[Column, bool]]] = {}
        for column in self.all_columns():
            own = groups.setdefault(group_title(column.kind, column.study, column.split), [])
            own.append((column, bool(self.address.subset.of([column]))))
        return groups

    def page(self, template: str, status: int = 200, **context: Any) -> HttpResponse:
        request, scope, project = self.request, self.scope, self.request.project
        assert request.resolver_match
        section, query = str(request.resolver_match.url_name), self.query.urlencode()
        levels = sorted({*LEVELS, self.choices.level})
        shared = {
            "reading": self,
            "scope": scope,
            "query": query,
            "exact": self.exact,
            "section": section,
            "section_title": SECTIONS.get(section, "Leaderboard"),
            "here": reverse(
                section if section in self.sections else "leaderboard", args=[project.pk]
            ),
            "sections": [
                (name, SECTIONS[name], f"{reverse(name, args=[project.pk])}?{query}")
                for name in self.sections
            ],
            "splits": project.splits().exclude(runs=None),
            "systems": [(name, scope.subset.shows(name)) for name in scope.all_systems],
            "tests": TESTS,
            "levels": {str(level): percent(level) for level in levels},
            "level": percent(self.choices.level),
            "confidence": percent(1 - self.choices.level),
            "live": any(run.current_job.is_open for run in scope.unfinished),
        }
        return render(request, f"leaderboard/{template}.html", shared | context, status=status)


class Reading(BoardReading[Scope]):
    @cached_property
    def board(self) -> Leaderboard:
        return build_board(self.scope, self.choices)

    @cached_property
    def part(self) -> Slice | None:
        return find_slice(self.scope, self.choices.slice)

    def all_columns(self) -> list[Column]:
        return stored.scored_columns(self.scope)

    @cached_property
    def columns(self) -> list[Column]:
        return self.scope.subset.of(self.all_columns())

    @cached_property
    def column(self) -> Column | None:
        """The one that orders the table is the one that the other pages look into."""
        return stored.leading_column(self.scope, self.choices.sort)

    @property
    def pinned(self) -> dict[str, list[str]]:
        return {"size": [str(self.scope.size)]}

    def page(self, template: str, status: int = 200, **context: Any) -> HttpResponse:
        if self.waiting:
            by = context.get("dimension", "")
            context["test_job"] = latest_job(self.scope, self.address.choices, by)
        return super().page(template, status, **context)


class SuiteReading(BoardReading[SuiteScope]):
    sections = ("leaderboard", "significance", "plot")

    @cached_property
    def board(self) -> Leaderboard:
        return build_suite_board(self.scope, self.choices)

    def all_columns(self) -> list[Column]:
        return [column for column in self.scope.columns if column.entries]


AnyReading = Reading | SuiteReading
