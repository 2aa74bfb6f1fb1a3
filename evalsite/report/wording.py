"""What the board says in words: its verdict, its legend and its notes."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence

from evalsite.corpus.reading import counted
from evalsite.judgements.question import NOT_RATED
from evalsite.report.model import (
    BEATS_ALL,
    BOLD_LEGEND,
    TIES_BEST,
    VERSUS_MARKS,
    Comparison,
    Heading,
    Row,
    correction,
    percent,
)
from evalsite.report.ranking import Ranking
from evalsite.stats.additive import THESE_ANNOTATORS
from evalsite.stats.column import Column
from evalsite.stats.method import Method
from evalsite.stats.samples import noise


def listed(items: Iterable[str]) -> str:
    *rest, last = items
    return f"{', '.join(rest)} and {last}" if rest else last


def cuts(truncated: int, cut_off: int) -> str:
    shortened = f"The oldest context was dropped from {counted(truncated, 'input')}, to fit."
    unended = f"The token limit cut {counted(cut_off, 'response')} short."
    return " ".join(text for text, count in [(shortened, truncated), (unended, cut_off)] if count)


def legend(headings: Sequence[Heading], method: Method, baseline: str, slices: int) -> str:
    """Only the tests that were really used are named."""
    tests = dict.fromkeys(test for h in headings for test in h.test.split("; ") if test)
    unranked = "".join(f" {h.label} is shown, and not ranked." for h in headings if not h.ranked)
    if not tests:
        return f"{BOLD_LEGEND}No differences were tested.{unranked}"
    versus = ""
    if baseline:
        better, worse = VERSUS_MARKS["better"], VERSUS_MARKS["worse"]
        versus = f"{better} Significantly better than {baseline}; {worse} significantly worse. "
    return (
        f"{BOLD_LEGEND}{BEATS_ALL} Significantly better than every other system. "
        f"{TIES_BEST} Not significantly different from the best. {versus}"
        "All pairs are tested, two-sided, "
        f"at the {percent(method.level)} level with {correction(slices)} and the "
        f"dialogue as the unit ({'; '.join(tests)}).{unranked}"
    )


def summary(ranking: Ranking, names: Sequence[str], comparisons: Sequence[Comparison]) -> str:
    """What the data supports about the first row, in the column that orders the rows."""
    column, top = ranking.column, names[0]
    opening = f"On {column.label}{_scope(ranking)},"
    if left := ranking.analyses[0].contenders:
        # A board may be published, so it must not name a system that its reader has hidden.
        named = sorted(name for name in left if name in ranking.cells)
        if hidden := len(left) - len(named):
            named.append(f"{counted(hidden, 'system')} not shown here")
        return f"{opening} the best system is {'one of ' * (len(left) > 1)}{listed(named)}."
    own = [c for c in comparisons if c.metric == column.key and c.a == top and c.test]
    if not own and any(c.metric == column.key and c.a == top for c in comparisons):
        if column.kind == "suite":  # Its note gives the reason.
            return f"{opening} {top} comes first, but that can't be tested."
        return f"{opening} {top} comes first, but there are too few dialogues to test that."
    if own and ranking.powerless:
        return f"On {column.label}, there are too few {_scarce(ranking)} to tell any systems apart."
    sides: dict[str, list[str]] = {"worse": [], "": [], "better": []}
    equals = [top]
    for pair in own:
        is_equal = pair.difference == 0 and ranking.cells[pair.b].best
        (equals if is_equal else sides[pair.verdict(column.higher_is_better)]).append(pair.b)
    verbs = {"worse": "loses to", "": "can't be told apart from", "better": "beats"}
    verdicts = {side: f"{verbs[side]} {_some(others)}" for side, others in sides.items() if others}
    if 1 < len(sides["better"]) == len(ranking.cells) - 1:
        verdicts["better"] = "beats every other scored system"
    sentence = f"{top} {', and '.join(verdicts.values())}." if verdicts else ""
    if len(equals) > 1:
        # The others' verdicts may differ from the first row's, so the rest speaks of it alone.
        tied = listed(equals) if len(equals) <= 8 else f"{top} and {len(equals) - 1} others"
        return f"{opening} {tied} tie for the best score. {sentence}".strip()
    return sentence and f"{opening} {sentence}"


def _scarce(ranking: Ranking) -> str:
    """What a powerless column lacks."""
    drawn = any(pair.least_p == 1 / (ranking.samples + 1) for pair in ranking.tested)
    return "samples" if drawn and ranking.method.samples else "dialogues"


def _powerless_pairs(ranking: Ranking) -> int:
    """Those whose least p-value misses the step at which Holm's method stopped."""
    level = ranking.method.level
    left = [pair for _, pair, adjusted in ranking.pairs if adjusted > level]
    needed = level / ranking.chances / max(1, len(left))
    return sum(pair.least_p > needed for pair in left if pair.value)


def against_baseline(ranking: Ranking, rows: Sequence[Row], baseline: str) -> str:
    """What the data supports about the reader's baseline, in the column that orders the rows."""
    sides: dict[str, list[str]] = {"better": [], "": [], "worse": []}
    for row in rows:
        for cell in row.cells:
            if (
                cell.key == ranking.column.key
                and cell.versus
                and cell.versus.p_adjusted is not None
            ):
                sides[cell.versus.verdict].append(row.name)
    verbs = {"better": "loses to", "": "can't be told apart from", "worse": "beats"}
    verdicts = [f"{verbs[side]} {_some(names)}" for side, names in sides.items() if names]
    return f"The chosen baseline ({baseline}) {'; '.join(verdicts)}." if verdicts else ""


def upsets(rankings: Sequence[Ranking], rows: Sequence[Row]) -> list[str]:
    """Where a cheap baseline has a better score than every contender that it is compared with."""
    found = []
    contenders = [row.name for row in rows if not row.kind]
    for name in (row.name for row in rows if row.kind == "baseline"):
        won = []
        for ranking in (one for one in rankings if one.column.ranked):
            group, merit = ranking.order.get(name, (None, 0.0))
            rivals = [ranking.order[other] for other in contenders if other in ranking.order]
            merits = [theirs for their_group, theirs in rivals if their_group == group]
            if merits and merit < min(merits) - noise(merit, min(merits)):
                won.append(ranking.column.label)
        if won:
            found.append(
                f"The cheap baseline {name} scores better on {listed(won)} than every system "
                "that is not a baseline."
            )
    return found


def _scope(ranking: Ranking) -> str:
    limited = any(pair.name.endswith(THESE_ANNOTATORS) for pair in ranking.tested)
    return THESE_ANNOTATORS if limited else ""


def cautions(columns: Sequence[Ranking], rows: Sequence[Row]) -> list[str]:
    found = [f"{row.name}: {row.note}" for row in rows if row.note]
    if empty := [f"{row.empty:,} from {row.name}" for row in rows if row.empty]:
        found.append(f"Empty responses are kept and scored: {', '.join(empty)}.")
    # A remark that holds for several columns is made once.
    remarks: dict[str, list[Column]] = {}
    for ranking in columns:
        own_remarks = (*_on_systems(ranking, rows), *_on_coverage(ranking), *_on_tests(ranking))
        for remark in dict.fromkeys(own_remarks):
            remarks.setdefault(remark, []).append(ranking.column)
    groups = Counter(_group(ranking.column) for ranking in columns if ranking.column.place)
    for remark, own in remarks.items():
        whole = {group for group, n in Counter(map(_group, own)).items() if groups[group] == n > 1}
        short = labels_of(own, [ranking.column for ranking in columns])
        labels = (
            _group(c) if _group(c) in whole else label for c, label in zip(own, short, strict=True)
        )
        everywhere = len(own) == len(columns)
        found.append(remark if everywhere else f"{listed(dict.fromkeys(labels))}: {remark}")
    return found


def labels_of(some: Sequence[Column | Heading], board: Sequence[Column | Heading]) -> list[str]:
    """In a suite, a title alone stands for its columns on every split."""
    chosen, everywhere = (Counter(one.title for one in own if one.split) for own in (some, board))
    whole = {title for title, count in chosen.items() if everywhere[title] == count > 1}
    return [one.title if one.split and one.title in whole else one.label for one in some]


def _group(column: Column) -> str:
    return f"All {'metrics' if column.kind == 'metric' else 'criteria'} ({column.place})"


def asides(headings: Sequence[Heading], left_out: Sequence[Ranking]) -> list[str]:
    absent: dict[str, list[str]] = {}
    for ranking in left_out:
        absent.setdefault(why_left_out(ranking), []).append(ranking.column.label)
    found = [f"Left out: {listed(labels)}. {reason}" for reason, labels in absent.items()]
    if sizes := [f"{h.label} {h.detectable_text}" for h in headings if h.detectable is not None]:
        found.append(
            "The smallest difference that these examples would show four times in five: "
            f"{', '.join(sizes)}."
        )
    return found


def why_left_out(ranking: Ranking) -> str:
    return " ".join(sorted({*ranking.missing.values()} - {""})) or ranking.source.nothing_yet


def _some(names: Sequence[str]) -> str:
    return listed(names) if len(names) <= 5 else f"{len(names)} others"


def _on_systems(ranking: Ranking, rows: Sequence[Row]) -> Iterator[str]:
    lacking: dict[str, list[str]] = {}
    noted: dict[str, list[str]] = {}
    for row in rows:
        cell = ranking.cell(row.name)
        if cell.missing and row.kind == "reference" and ranking.source.on_reference:
            continue
        if cell.missing:
            lacking.setdefault(cell.missing, []).append(row.name)
        elif cell.note:
            noted.setdefault(cell.note, []).append(row.name)
    for reason, names in lacking.items():
        if reason == NOT_RATED:
            yield f"{listed(names)} {'was' if len(names) == 1 else 'were'} not rated."
        else:
            yield f"No score for {listed(names)}. {reason}"
    for note, names in noted.items():
        yield note if len(names) == len(rows) > 1 else f"For {listed(names)}: {note}"


def _on_coverage(ranking: Ranking) -> Iterator[str]:
    groups, total = ranking.groups, len(ranking.column.dialogues)
    if len({group.signature for group in groups}) > 1:
        yield (
            "These scores have different signatures, so only those that share a letter are "
            "compared or ranked against each other."
        )
    for group in groups:
        if group.size < total:
            rest = " Only runs of that length are compared with it." if len(groups) > 1 else ""
            yield (
                f"The score of {listed(group.names)} is on the first {group.size:,} of "
                f"{total:,} examples.{rest}"
            )
    for analysis in ranking.analyses:
        yield from analysis.remarks


def _on_tests(ranking: Ranking) -> Iterator[str]:
    if ranking.source.caveat:
        yield ranking.source.caveat
    if ranking.slices > 1:
        yield (
            f"This is one of {ranking.slices:,} slices. Verdicts and adjusted p-values allow for "
            "all of them, by Bonferroni's correction; intervals do not."
        )
    if ranking.tested and ranking.powerless:
        yield f"There are too few {_scarce(ranking)} for any difference to be significant."
    elif count := _powerless_pairs(ranking):
        yield (
            f"In {count:,} of {len(ranking.tested):,} pairs there are too few {_scarce(ranking)} "
            "for any difference to be significant."
        )
    elif (size := ranking.detectable) and not ranking.is_possible(size):
        yield "There are too few dialogues to show any difference on this scale reliably."
    if ranking.resampled:
        yield f"Resampling drew up to {ranking.samples:,} samples, with seed {ranking.method.seed}."
        if ranking.samples < ranking.samples_needed:
            yield (
                f"Correcting for {ranking.pair_count:,} pairs needs {ranking.samples_needed:,} "
                "samples. With fewer, real differences can go undetected."
            )
    if (found := ranking.column.agreement) and found.reason:
        yield f"Agreement is undefined. {found.reason}"
