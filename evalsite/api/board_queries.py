"""The choices that a leaderboard's routes take in their query."""

from typing import Any, Literal, NamedTuple

from django.http import StreamingHttpResponse
from ninja import Field, Schema

from evalsite.api.problems import Conflict
from evalsite.errors import FieldError, InputError
from evalsite.leaderboard import stored
from evalsite.leaderboard.addresses import FIELDS, Address, as_query
from evalsite.leaderboard.boards import Choices, find_slice
from evalsite.leaderboard.downloads import PLOT_FORMATS, plot_download
from evalsite.leaderboard.models import Suite
from evalsite.leaderboard.named_views import address_of
from evalsite.leaderboard.scope import Scope
from evalsite.leaderboard.stored_tests import NeedsJob
from evalsite.leaderboard.suites import SuiteScope, board_of
from evalsite.leaderboard.training_steps import steps_of
from evalsite.projects.access import MemberRequest
from evalsite.projects.models import Split
from evalsite.report.model import Leaderboard
from evalsite.report.scatter import STEP, scatter
from evalsite.stats.method import TESTS

Test: Any = Literal[tuple(TESTS)]
PlotFormat: Any = Literal[PLOT_FORMATS]


class Read(NamedTuple):
    scope: Any  # a `Scope` for a split, and a `SuiteScope` for a suite
    choices: Choices
    board: Leaderboard


class BoardQuery(Schema):
    view: int | None = Field(
        None, ge=1, le=2**31, description="A named view, which the rest change."
    )
    columns: list[str] = Field([], description="Only these keys. Repeat it for each.")
    systems: list[str] = Field([], description="Only these names. Repeat it for each.")
    hide: list[str] = Field([], description="Not these systems. Repeat it for each.")
    test: Test = "t"
    level: float = Field(0.05, gt=0, lt=1, description="The significance level.")
    sort: str = Field("", description="A column's key. By default, the first.")
    baseline: str = Field("", description="A system's name.")

    def open(self, request: MemberRequest, place: Split | Suite) -> tuple[Any, Choices]:
        """An unknown choice is refused. A page shows its default instead, which a script misses."""
        fields = {name for name in FIELDS if name in type(self).model_fields}
        given = as_query({name: own for name, own in request.GET.lists() if name in fields})
        address = view_named(place, self.view).changed_by(given)
        scope = scope_of(place, address)
        if not scope.all_systems:
            raise Conflict(f"No run on {scope.title} has finished yet.")
        # What a view has lost since it was saved is told in the board's notes.
        check_choices(scope, Address().changed_by(given))
        if not scope.runs:
            raise InputError("None of the chosen systems has a finished run.")
        return scope, address.choices

    def read(self, request: MemberRequest, place: Split | Suite) -> Read:
        scope, choices = self.open(request, place)
        try:
            return Read(scope, choices, board_of(scope, choices))
        except NeedsJob as missing:
            how = " POST to leaderboard/tests with the same query, and ask again once it is done."
            raise Conflict(f"{missing}{how * missing.is_possible}") from None


class View(BoardQuery):
    size: int | None = Field(None, ge=1, description="A finished run's. By default, the largest.")
    slice: str = Field("", description="Only some examples, such as domain:hotel.")


class Plot(Schema):
    x: str = Field(STEP, description="A column's key, or `step` for the training step.")
    y: str = Field("", description="A column's key. By default, the one that orders the rows.")
    format: PlotFormat = "json"

    def download(self, read: Read) -> StreamingHttpResponse:
        plot = scatter(read.board, self.x, self.y or read.board.sort, steps_of(read.scope.runs))
        return plot_download(plot, self.format)


def view_named(place: Split | Suite, view_id: int | None) -> Address:
    if not view_id:
        return Address()
    if not (view := place.views.filter(pk=view_id).first()):
        raise FieldError("view", f"This leaderboard has no view {view_id}.")
    return address_of(view)


def scope_of(place: Split | Suite, address: Address) -> Scope | SuiteScope:
    if isinstance(place, Suite):
        return SuiteScope(place, address.subset)
    return Scope(place, address.size, address.subset)


def check_choices(scope: Scope | SuiteScope, address: Address) -> None:
    subset, choices, sizes = address.subset, address.choices, []
    if isinstance(scope, Scope):
        columns, sizes = stored.scored_columns(scope), scope.sizes
        find_slice(scope, choices.slice)
    else:
        columns = [column for column in scope.columns if column.entries]
    shown = scope.subset.of(columns)
    rows = sorted({*scope.runs, *(name for column in shown for name in column.entries)})
    asked: list[tuple[str, Any, list[Any]]] = [
        ("size", [address.size], sizes),
        ("system", [*subset.systems, *subset.hide], scope.all_systems),
        ("column", subset.columns, [column.key for column in columns]),
        ("column", [choices.sort], [column.key for column in shown]),
        ("system", [choices.baseline], rows),
    ]
    for noun, wanted, known in asked:
        if unknown := [one for one in wanted if one and one not in known]:
            listed = ", ".join(map(str, known))
            raise InputError(f"There is no {noun} '{unknown[0]}'. Choose from: {listed}.")
