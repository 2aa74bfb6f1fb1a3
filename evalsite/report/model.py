"""The leaderboard as a plain value. Pages and writers show it, and compute nothing."""

from collections.abc import Container
from typing import Literal, NamedTuple

from msgspec import Struct
from msgspec.structs import replace

from evalsite.report.formats import render, render_fragment
from evalsite.stats.agreement import Agreement
from evalsite.stats.column import Kind as ColumnKind
from evalsite.stats.judge_check import JudgeCheck
from evalsite.stats.method import Method

NOTHING = "–"
BEATS_ALL = "*"
TIES_BEST = "†"
VERSUS_MARKS = {"better": "△", "worse": "▽", "": ""}
BOLD_LEGEND = "Bold: the best score. "

# A cheap baseline, the dataset's own reference as people rated it, or else a contender.
Kind = Literal["baseline", "reference", ""]


class Source(NamedTuple):
    """How a board speaks of a kind of column."""

    title: str
    absent: str  # of a system that has no numbers in it
    nothing_yet: str  # of the column, where no system has any
    on_reference: str = ""  # why the dataset's reference has none, if that is as it should be
    caveat: str = ""  # what every board with such a column says
    group: str = "Metrics"  # over its columns on a page


SOURCES: dict[ColumnKind, Source] = {
    "metric": Source(
        "Automatic metrics",
        "Not scored.",
        "No system has a score.",
        "The reference is not scored against itself.",
    ),
    "rating": Source("Human ratings", "Not rated.", "No ratings yet.", group="People"),
    "judge": Source(
        "A judge's ratings",
        "Not judged.",
        "The judge has rated nothing yet.",
        "Judges don't rate the reference.",
        "These are a model's ratings, not people's. Their verdicts hold for that model only.",
        "Judges",
    ),
    "suite": Source(
        "Overall",
        "It has no mean.",
        "No system has every score.",
        "The reference is not scored against itself.",
        group="Overall",
    ),
}


def group_title(kind: ColumnKind, study: str, split: str) -> str:
    """What stands over a run of columns."""
    if split:
        return split
    if study and kind == "judge":  # A study is often named after its people.
        return f"{SOURCES[kind].group} of the study “{study}”"
    return ": ".join(filter(None, [SOURCES[kind].group, study]))


def place_of(kind: ColumnKind) -> int:
    """People lead a board and metrics end it. Judges come between."""
    return {"rating": 0, "metric": 2}.get(kind, 1)


def number(value: float | None, decimals: int, otherwise: str = NOTHING) -> str:
    return otherwise if value is None else f"{value:z.{decimals}f}"


def interval(low: float | None, high: float | None, decimals: int) -> str:
    return "" if low is None else f"[{number(low, decimals)}, {number(high, decimals)}]"


def signed(value: float | None, decimals: int) -> str:
    return NOTHING if value is None else f"{value:+z.{decimals}f}"


def percent(share: float) -> str:
    return f"{100 * share:g}%"


def correction(slices: int) -> str:
    over_slices = f" (and Bonferroni's over {slices:,} slices)" if slices > 1 else ""
    return f"Holm's correction per column{over_slices}"


def probability(p: float | None) -> str:
    if p is None:
        return NOTHING
    return "<0.001" if p < 0.001 else f"{p:.3f}"


class System(Struct, frozen=True):
    name: str
    empty: int = 0  # responses with no text
    note: str = ""
    kind: Kind = ""
    family: str = ""  # shared by systems that differ only in a seed; by default read from the name
    decoding: str = ""  # in words, for a model that was run here


class Heading(Struct, frozen=True):
    key: str
    title: str
    kind: ColumnKind
    study: str
    label: str  # the title, with the study or the split
    higher_is_better: bool
    decimals: int
    signature: str
    test: str  # the tests that were really used, in words
    detectable: float | None  # the smallest difference that is found four times in five
    common: int | None  # the examples rated for every system, where coverage differs
    powerless: bool = False  # with so few dialogues or samples, no difference could be significant
    examples: int = 0
    dialogues: int = 0
    samples: int = 0  # the most that a resampling test drew
    ranked: bool = True
    # Spearman's ρ of this metric with people, per response, by the criterion's key.
    agreement: dict[str, float] = {}
    split: str = ""  # in a suite

    @property
    def group_title(self) -> str:
        return group_title(self.kind, self.study, self.split)

    @property
    def arrow(self) -> str:
        return ("↑" if self.higher_is_better else "↓") if self.ranked else ""

    @property
    def detectable_text(self) -> str:
        return number(self.detectable, self.decimals)


class Versus(Struct, frozen=True):
    """A score less that of the baseline which the reader chose."""

    difference: float | None
    p_adjusted: float | None
    verdict: Literal["better", "worse", ""]


class Cell(Struct, frozen=True):
    key: str
    decimals: int = 2
    value: float | None = None
    low: float | None = None
    high: float | None = None
    rank: tuple[int, int] | None = None
    n: int = 0
    common: float | None = None  # the value on the heading's common examples
    best: bool = False
    mark: str = ""
    group: str = ""  # a letter, where the column holds scores that can't all be compared
    signature: str = ""
    missing: str = ""  # why there is no value
    note: str = ""
    versus: Versus | None = None
    win_rate: float | None = None  # of a preference, from 0 to 100

    @property
    def text(self) -> str:
        return number(self.value, self.decimals)

    @property
    def interval_text(self) -> str:
        return interval(self.low, self.high, self.decimals)

    @property
    def rank_text(self) -> str:
        ranks = "–".join(map(str, dict.fromkeys(self.rank or ())))
        return f"{ranks} ({self.group})".strip() if self.group else ranks

    @property
    def common_text(self) -> str:
        return number(self.common, self.decimals, "")

    @property
    def win_rate_text(self) -> str:
        return "" if self.win_rate is None else f"wins {self.win_rate:.1f}%"

    @property
    def marks(self) -> str:
        return self.mark + VERSUS_MARKS[self.versus.verdict if self.versus else ""]

    @property
    def versus_text(self) -> str:
        if self.versus is None:
            return ""
        return signed(self.versus.difference, self.decimals) + VERSUS_MARKS[self.versus.verdict]


class Row(Struct, frozen=True):
    name: str
    cells: tuple[Cell, ...]
    empty: int = 0
    note: str = ""
    kind: Kind = ""
    decoding: str = ""


class Comparison(Struct, frozen=True, gc=False):
    """`a` less `b`, on the examples that both have unless unpaired. `a` is the higher row."""

    metric: str
    label: str
    decimals: int
    a: str
    b: str
    difference: float | None
    low: float | None
    high: float | None
    p: float | None
    p_adjusted: float | None
    significant: bool
    n: int
    test: str
    win_rate: float | None = None  # of a preference: that of `a`, in the `n` times that they met

    @property
    def difference_text(self) -> str:
        return signed(self.difference, self.decimals)

    def seen_from(self, name: str) -> "Comparison":
        """The same comparison, with `name` as `a`."""
        if name == self.a:
            return self
        difference, low, high = (
            None if x is None else 0.0 - x for x in (self.difference, self.high, self.low)
        )
        wins = None if self.win_rate is None else 100 - self.win_rate
        return replace(
            self, a=self.b, b=self.a, difference=difference, low=low, high=high, win_rate=wins
        )

    def verdict(self, higher_is_better: bool) -> Literal["better", "worse", ""]:
        """What `a` is, where the difference is significant."""
        if not (self.significant and self.difference):
            return ""
        return "better" if (self.difference > 0) == higher_is_better else "worse"

    @property
    def interval_text(self) -> str:
        return interval(self.low, self.high, self.decimals)

    @property
    def p_text(self) -> str:
        return probability(self.p)

    @property
    def p_adjusted_text(self) -> str:
        return probability(self.p_adjusted)


class Spread(Struct, frozen=True):
    """One column's scores over systems that differ only in their seed."""

    family: str
    key: str
    label: str
    decimals: int
    systems: tuple[str, ...]
    mean: float
    deviation: float  # the sample standard deviation
    lowest: float
    highest: float

    @property
    def text(self) -> str:
        return f"{number(self.mean, self.decimals)} ± {number(self.deviation, self.decimals)}"

    @property
    def range_text(self) -> str:
        return f"{number(self.lowest, self.decimals)} to {number(self.highest, self.decimals)}"


class Leaderboard(Struct, frozen=True):
    """Published snapshots store this, so a new field, here or in its parts, needs a default."""

    title: str
    method: Method
    sort: str  # the key of the column that orders the rows
    headings: tuple[Heading, ...]
    rows: tuple[Row, ...]
    comparisons: tuple[Comparison, ...]
    agreement: tuple[Agreement, ...]
    left_out: dict[str, str]
    summary: str
    legend: str
    notes: tuple[str, ...]
    cautions: tuple[str, ...]  # those of the notes that change how a number is to be read
    baseline: str = ""  # the system that the reader measures the others against
    upsets: tuple[str, ...] = ()  # those of the cautions that say where a cheap baseline wins
    spreads: tuple[Spread, ...] = ()
    slices: int = 1  # Where this board is one of several slices, its tests allow for them all.
    judges: tuple[JudgeCheck, ...] = ()
    selection: tuple[str, ...] = ()  # those of the cautions that say what the reader has hidden
    splits: tuple[str, ...] = ()  # of a suite

    @property
    def correction(self) -> str:
        return correction(self.slices)

    @property
    def signatures(self) -> dict[str, str]:
        return {heading.key: heading.signature for heading in self.headings}

    def cell(self, system: str, key: str) -> Cell:
        return {(row.name, cell.key): cell for row in self.rows for cell in row.cells}[system, key]

    @property
    def sort_index(self) -> int:
        return [heading.key for heading in self.headings].index(self.sort)

    def verdicts(
        self, heading: Heading, among: Container[str] | None = None
    ) -> dict[tuple[str, str], Comparison]:
        """A column's comparisons by (a, b), in both directions; of all systems, or just some."""
        own = [pair for pair in self.comparisons if pair.metric == heading.key]
        if among is not None:
            own = [pair for pair in own if pair.a in among and pair.b in among]
        return {(one.a, one.b): one for pair in own for one in (pair, pair.seen_from(pair.b))}

    def export(self, format: str) -> bytes:
        return render(self, format)

    def __repr__(self) -> str:
        return self.export("table").decode()

    def _repr_html_(self) -> str:
        return render_fragment(self)
