"""A paper's paragraph on its evaluation, from what the board really did."""

from collections.abc import Iterator, Sequence
from importlib.metadata import version

from evalsite.corpus.reading import counted
from evalsite.judgements.judged import CORRECTED
from evalsite.judgements.preference import SIGNATURE as STRENGTH
from evalsite.report import judge_tables
from evalsite.report.model import Heading, Leaderboard, percent
from evalsite.report.tables import visible
from evalsite.report.wording import labels_of, listed


def write(board: Leaderboard) -> bytes:
    return f"{paragraph(board)}\n".encode()


def paragraph(board: Leaderboard) -> str:
    if not board.headings:
        return visible(" ".join(["No system has a score yet.", *board.notes]))
    sentences = [*_systems(board), *_metrics(board), *_suite(board), *_ratings(board)]
    sentences += [*judge_tables.methods(board.judges), *_tests(board)]
    sentences += [caution for caution in board.cautions if caution not in board.upsets]
    sentences.append(f"All figures were computed with Evalsite {version('evalsite')}.")
    return visible(" ".join(sentences))


def _extent(headings: Sequence[Heading]) -> str:
    widest = max(headings, key=lambda heading: heading.examples)
    examples = counted(widest.examples, "example")
    if widest.dialogues == widest.examples:
        return f"{examples}, each counted as a dialogue of its own"
    return f"{examples} from {counted(widest.dialogues, 'dialogue')}"


def _systems(board: Leaderboard) -> Iterator[str]:
    kinds = [row.kind for row in board.rows]
    data = listed(board.splits) if board.splits else board.title
    sentence = f"We evaluated {counted(len(kinds) - kinds.count('reference'), 'system')}"
    if cheap := [row.name for row in board.rows if row.kind == "baseline"]:
        sentence += f", including the baseline{'s' * (len(cheap) > 1)} {listed(cheap)}"
        sentence += "," * bool(data)
    yield f"{sentence} on {data}." if data else f"{sentence}."
    if "reference" in kinds:
        yield "The dataset's references were rated as a further system."
    decodings: dict[str, list[str]] = {}
    for row in board.rows:
        if row.decoding:
            decodings.setdefault(row.decoding, []).append(row.name)
    for decoding, names in decodings.items():
        yield f"We ran {listed(names)} with {decoding}."


def _metrics(board: Leaderboard) -> Iterator[str]:
    splits: dict[str, list[Heading]] = {}
    for heading in board.headings:
        if heading.kind == "metric":
            splits.setdefault(heading.split, []).append(heading)
    alike: dict[str, list[str]] = {}  # the splits that have the same metrics
    for split, metrics in splits.items():
        named = listed(f"{heading.title} ({heading.signature})" for heading in metrics)
        extent = _extent(metrics)
        alike.setdefault(named, []).append(f"{split} ({extent})" if split else extent)
    for named, extents in alike.items():
        yield f"On {listed(extents)}, we computed {named}."


def _suite(board: Leaderboard) -> Iterator[str]:
    if overall := [heading for heading in board.headings if heading.kind == "suite"]:
        yield (
            f"We report the {'; the '.join(heading.signature for heading in overall)}. Splits have "
            "equal weights, and a system that lacks a score has no mean. Tests treat the splits as "
            "fixed and independent. A mean's variance is from the splits' own, with "
            "Satterthwaite's degrees of freedom. A mean rank's interval and tests come from "
            "drawing each split's scores from their joint t distribution, and ranking them again."
        )


def _ratings(board: Leaderboard) -> Iterator[str]:
    studies: dict[tuple[str, str], list[Heading]] = {}
    for heading in board.headings:
        if heading.kind == "rating":
            studies.setdefault((heading.split, heading.study), []).append(heading)
    agreement = {one.key: one for one in board.agreement}
    for (split, study), criteria in studies.items():
        found = [(h, agreement[h.key]) for h in criteria if h.key in agreement]
        annotators = max((one.annotators for _, one in found), default=0)
        who = f" by {counted(annotators, 'annotator')}" if annotators else ""
        where = f"In the study “{study}”{f' on {split}' * bool(split)}, responses"
        verb = "compared in pairs" if all(map(_is_preference, criteria)) else "rated"
        yield (
            f"{where if study else 'Responses'} to {_extent(criteria)}, were {verb}{who} for "
            f"{listed(map(_scale, criteria))}."
        )
        alphas = [
            f"{one.alpha_text} for {_criterion(heading)} ({one.level}; {one.responses:,} "
            f"{'pairs' if _is_preference(heading) else 'responses'})"
            for heading, one in found
            if one.alpha is not None
        ]
        if alphas:
            yield f"Krippendorff's α was {listed(alphas)}."
    # The column of a preference has a note that says what its scores are.
    if not all(_is_preference(one) for criteria in studies.values() for one in criteria):
        yield "A system's score is the mean, over its responses, of each response's mean rating."


def _is_preference(heading: Heading) -> bool:
    return STRENGTH in heading.signature


def _criterion(heading: Heading) -> str:
    """What people rated. No judge has a part in their ratings, or in their agreement."""
    return heading.title.replace(CORRECTED, "")


def _scale(heading: Heading) -> str:
    scale = heading.signature.partition("|scale:")[2]
    return f"{_criterion(heading)} ({scale})" if scale else _criterion(heading)


def _tests(board: Leaderboard) -> Iterator[str]:
    level = board.method.level
    if any(cell.low is not None for row in board.rows for cell in row.cells):
        has_metrics = any(heading.kind == "metric" for heading in board.headings)
        wilson = ", in Wilson's form for metrics that run from 0 to 100" if has_metrics else ""
        yield (
            f"Intervals are at {percent(1 - level)}, from Student's t and the standard error of "
            f"leaving out one dialogue at a time (the jackknife){wilson}."
        )
    tests: dict[str, list[Heading]] = {}
    for heading in board.headings:
        if heading.test:
            tests.setdefault(heading.test.replace("; ", " or the "), []).append(heading)
    if not tests:
        yield "No differences were tested."
        return
    used = "; ".join(
        f"{listed(dict.fromkeys(labels_of(own, board.headings)))} by the {test}"
        for test, own in tests.items()
    )
    yield (
        f"We tested all pairs of systems, two-sided and with the dialogue as the unit, on {used}. "
        f"P-values have {board.correction}, and the level is {percent(level)}. "
        "A rank is a range, from one more than the number of significantly better systems to the "
        "total less the significantly worse."
    )
    if board.spreads:
        yield "Spreads are sample standard deviations over seeds; each test is of two single runs."
