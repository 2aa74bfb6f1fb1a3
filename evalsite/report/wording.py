"""What the board says in words: its verdict, its legend and its notes."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence

from evalsite.report.columns import NOT_RATED, Column
from evalsite.report.model import (
    BEATS_ALL,
    BOLD_LEGEND,
    TIES_BEST,
    VERSUS_MARKS,
    Comparison,
    Heading,
    Row,
    percent,
)
from evalsite.report.ranking import Ranking
from evalsite.stats.annotators import MIN_ANNOTATORS
from evalsite.stats.comparing import MIN_DIALOGUES
from evalsite.stats.method import Method
from evalsite.stats.samples import noise
from evalsite.stats.sequential import LEVEL, Standing


def listed(items: Iterable[str]) -> str:
    *rest, last = items
    return f"{', '.join(rest)} and {last}" if rest else last


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def cuts(truncated: int, cut_off: int) -> str:
    shortened = f"The oldest context was dropped from {counted(truncated, 'input')}, to fit."
    unended = f"The token limit cut {counted(cut_off, 'response')} short."
    return " ".join(text for text, count in [(shortened, truncated), (unended, cut_off)] if count)


def legend(headings: Sequence[Heading], method: Method, baseline: str = "") -> str:
    """Only the tests that were really used are named."""
    tests = dict.fromkeys(test for h in headings for test in h.test.split("; ") if test)
    if not tests:
        return f"{BOLD_LEGEND}No differences were tested."
    versus = ""
    if baseline:
        better, worse = VERSUS_MARKS["better"], VERSUS_MARKS["worse"]
        versus = f"{better} Significantly better than {baseline}; {worse} significantly worse. "
    return (
        f"{BOLD_LEGEND}{BEATS_ALL} Significantly better than every other system. "
        f"{TIES_BEST} Not significantly different from the best. {versus}"
        "All pairs are tested, two-sided, "
        f"at the {percent(method.level)} level with Holm's correction per column and the dialogue "
        f"as the unit ({'; '.join(tests)})."
    )


def summary(ranking: Ranking, comparisons: Sequence[Comparison]) -> str:
    """What the data supports about the first system in the column that orders the rows."""
    if (standing := ranking.column.standing) and standing.contenders and standing.dropped:
        left = standing.contenders
        verdict = f"is {left[0]}" if len(left) == 1 else f"is one of {listed(left)}"
        return f"On {ranking.column.label}{_scope(ranking)}, the best system {verdict}."
    top = min(ranking.order, key=ranking.order.__getitem__)
    sign = 1 if ranking.column.higher_is_better else -1
    own = [c for c in comparisons if c.metric == ranking.column.key and c.a == top and c.test]
    beaten = [c.b for c in own if c.significant and sign * (c.difference or 0) > 0]
    tied = [c.b for c in own if not c.significant]
    if own and ranking.powerless:
        return f"On {ranking.column.label}, there are too few dialogues to tell any systems apart."
    verdicts = []
    if tied:
        verdicts.append(f"can't be told apart from {_some(tied)}")
    if beaten:
        everyone = len(beaten) == len(ranking.cells) - 1 > 1
        verdicts.append(f"beats {'every other scored system' if everyone else _some(beaten)}")
    if not verdicts:
        return ""
    return f"On {ranking.column.label}{_scope(ranking)}, {top} {', and '.join(verdicts)}."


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
        for ranking in rankings:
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
    limited = ranking.column.kind == "rating" and not all(p.annotators for p in ranking.tested)
    return ", for these annotators" if limited else ""


def cautions(columns: Sequence[Ranking], rows: Sequence[Row]) -> list[str]:
    found = [f"{row.name}: {row.note}" for row in rows if row.note]
    if empty := [f"{row.empty:,} from {row.name}" for row in rows if row.empty]:
        found.append(f"Empty responses are kept and scored: {', '.join(empty)}.")
    # A remark that holds for several columns is made once.
    remarks: dict[str, list[Column]] = {}
    for ranking in columns:
        for remark in (*_on_systems(ranking, rows), *_on_coverage(ranking), *_on_tests(ranking)):
            remarks.setdefault(remark, []).append(ranking.column)
    criteria = Counter(ranking.column.study for ranking in columns if ranking.column.study)
    for remark, own in remarks.items():
        whole = {s for s, n in Counter(c.study for c in own).items() if criteria[s] == n > 1}
        labels = (f"All criteria ({c.study})" if c.study in whole else c.label for c in own)
        everywhere = len(own) == len(columns)
        found.append(remark if everywhere else f"{listed(dict.fromkeys(labels))}: {remark}")
    return found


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
    nothing = "No ratings yet." if ranking.column.kind == "rating" else "No system has a score."
    return " ".join(dict.fromkeys(filter(None, ranking.missing.values()))) or nothing


def _some(names: Sequence[str]) -> str:
    return listed(names) if len(names) <= 5 else f"{len(names)} others"


def _on_systems(ranking: Ranking, rows: Sequence[Row]) -> Iterator[str]:
    lacking: dict[str, list[str]] = {}
    noted: dict[str, list[str]] = {}
    for row in rows:
        cell = ranking.cell(row.name)
        if cell.missing and row.kind == "reference" and ranking.column.kind == "metric":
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
    if ranking.column.standing:
        yield from _on_looks(ranking.column.standing)
    elif ranking.common is not None:
        opening = (
            "The systems were not all rated on the same examples, so each pair is compared on "
            "those rated for both."
        )
        shown = f"Means on the {ranking.common:,} examples common to all are shown too"
        if not ranking.common:
            yield f"{opening} None is common to all, so read the ranks rather than the means."
        elif ranking.ordered_by_common:
            yield f"{opening} {shown}, and decide the order and which is best."
        else:
            yield f"{opening} {shown}. They are few, so the paired differences decide the order."


def _on_looks(standing: Standing) -> Iterator[str]:
    if not standing.examples:
        yield "This adaptive study has not reached its first look, so it has no verdicts yet."
        return
    yield (
        f"This adaptive study's means and verdicts are those of its latest look, after "
        f"{standing.examples:,} examples. Intervals and p-values allow for all its looks."
    )
    if dropped := [f"{name} after {count:,}" for name, count in standing.dropped.items()]:
        yield (
            f"Dropped as worse than the best, and compared only on the examples until then: "
            f"{listed(dropped)}. The best system runs a risk of at most {percent(LEVEL)} of that."
        )


def _on_tests(ranking: Ranking) -> Iterator[str]:
    if ranking.slices > 1:
        yield (
            f"This is one of {ranking.slices:,} slices. Verdicts and adjusted p-values allow for "
            "all of them, by Bonferroni's correction; intervals do not."
        )
    tested = ranking.tested
    untested = [pair for _, pair, _ in ranking.pairs if not pair.test]
    if any(pair.dialogues == 1 for pair in untested):
        yield "One dialogue gives no interval and no p-value."
    if any(pair.dialogues == 0 for pair in untested):
        yield "Systems with no example in common are not compared."
    if any(pair.few_dialogues for pair in tested):
        yield (f"With fewer than {MIN_DIALOGUES} dialogues to go on, the permutation test is used.")
    if any(p.no_variance and p.value and not p.few_dialogues for p in tested):
        yield "Where a difference has no variance, the permutation test is used."
    if tested and ranking.powerless:
        yield "There are too few dialogues for any difference to be significant."
    if ranking.resampled:
        yield f"Resampling drew up to {ranking.samples:,} samples, with seed {ranking.method.seed}."
        if ranking.samples < ranking.samples_needed:
            yield (
                f"Correcting for {ranking.pair_count:,} pairs needs {ranking.samples_needed:,} "
                "samples. With fewer, real differences can go undetected."
            )
    if ranking.column.kind == "rating" and not all(pair.annotators for pair in tested):
        yield (
            f"Where a system has fewer than {MIN_ANNOTATORS} known annotators, its intervals and "
            "verdicts hold for these annotators only."
        )
    if (found := ranking.column.agreement) and found.reason:
        yield f"Agreement is undefined. {found.reason}"
