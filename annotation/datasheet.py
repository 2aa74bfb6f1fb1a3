"""A study's datasheet: what the site knows of it, and blanks for the rest."""

from collections.abc import Iterator
from statistics import median

from django.db.models import Max, Min

from annotation import comparisons, quality
from annotation.datasheet_parts import Entry, blanks, count_raters, markdown
from annotation.models import Study
from annotation.results import study_board
from evalsite.corpus.reading import counted
from evalsite.report.model import Leaderboard
from evalsite.report.wording import listed


def datasheet(study: Study) -> str:
    """It names no annotator, and holds no link or completion code."""
    board, work = study_board(study), quality.survey(study)
    return markdown(
        study,
        systems=_systems(study),
        sample=_sample(study, board),
        raters=_raters(study, work),
        design=_design(study, work),
        board=board,
        questions=study.questions,
        criteria=study.design.criteria,
    )


def _systems(study: Study) -> Iterator[Entry]:
    yield "Systems", ", ".join(study.system_names().values())
    yield "Input", f"The dialogues of {study.split}, with any acts and knowledge that they have."
    yield "Output and task", "The system's next turn in the dialogue, as text."


def _sample(study: Study, board: Leaderboard) -> Iterator[Entry]:
    design, rated = study.design, max((one.examples for one in board.headings), default=0)
    yield "Examples", f"{rated:,} rated, of {design.examples:,} in the study."
    how = "equally from each domain" if design.balanced else "from those that all the runs cover"
    yield "Selection", "" if study.is_imported else f"At random, {how}, with seed {design.seed}."


def _raters(study: Study, work: list[quality.Work]) -> Iterator[Entry]:
    active = [one.annotator for one in work if one.ratings]
    yield "Number", count_raters(active) if active or not study.is_imported else ""
    yield from blanks("Who they are, and their pay", "Recruitment")
    lessons = counted(study.lessons.count(), "lesson")
    training = f"A tutorial of {lessons}, each repeated until right." if study.lessons else ""
    yield "Training", training
    yield from blanks("Other characteristics")


def _design(study: Study, work: list[quality.Work]) -> Iterator[Entry]:
    if study.is_imported:
        yield from blanks("Collection", "Checks", "What raters saw", "Time", "Conditions")
    else:
        yield "Collection", " ".join(_collection(study))
        yield "Checks", _checks(study, work)
    counts = quality.tally(study)
    reasons = {
        "excluded": "by excluded raters",
        "skipped": "on examples that were then skipped",
        "unfinished": "on examples that were not finished",
        "spare": "beyond what the design asks for",
        "late": "on examples that were worked on after the close",
    }
    left = [f"{counts[name]:,} {why}" for name, why in reasons.items() if counts[name]]
    yield "Ratings", f"{counts['rated']:,} count. Left out: {listed(left or ['none'])}."
    if counts["empty"]:
        yield "Decided by rule, and not shown", f"{counts['empty']:,}, as empty or identical."
    if counts["excluded"]:
        yield from blanks("Why raters were excluded")
    if study.is_imported:
        return
    yield (
        "What raters saw",
        "The conversation, acts and facts, and responses in random order with no system's name.",
    )
    yield "Instructions", study.instructions or "Only the page's own."
    yield "Time", _time(study, work)
    skips = counted(sum(one.skips for one in work), "skip")
    yield "Feedback", f"Raters could comment, and skip an example with a reason ({skips})."
    yield from blanks("Conditions, such as the place and device")


def _collection(study: Study) -> Iterator[str]:
    design, systems = study.design, study.systems.count()
    yield f"On Evalsite's rating page, by {counted(design.overlap, 'rater')} for each example."
    if design.compares > 2:
        yield f"Up to {min(design.compares, systems)} responses were ranked, in balanced places."
    elif design.compares:
        pairs = counted(comparisons.groups_per_example(design, systems), "pair")
        how = "by the answers so far" if design.adaptive_pairs else "evenly"
        yield f"Each example had up to {pairs} of systems, chosen {how}, on balanced sides."
    else:
        shown = "side by side" if study.options.side_by_side else "one at a time"
        yield f"One rater saw all of an example's responses, {shown}."
    if design.adaptive_on:
        yield f"Systems were dropped at planned looks, by {design.adaptive_on}."


def _checks(study: Study, work: list[quality.Work]) -> str:
    checks, failed = sum(one.checks for one in work), sum(one.failed for one in work)
    if not (checks or study.options.check_every):
        return "No attention checks."
    every = study.options.check_every
    rate = f"One example in {every} hid an attention check. " if every else ""
    failing = counted(sum(bool(one.failed) for one in work), "rater")
    unchecked = counted(sum(bool(one.ratings and not one.checks) for one in work), "rater")
    return (
        f"{rate}Of {checks:,} answered, {failed:,} were failed, by {failing}; {unchecked} met none."
    )


def _time(study: Study, work: list[quality.Work]) -> str:
    if not (timed := [one for one in work if one.seconds]):
        return "No limit."
    joined = study.annotators.aggregate(first=Min("created_at"), last=Max("created_at"))
    return (
        f"No limit. Raters were active for {sum(one.seconds for one in timed) / 60:,.1f} minutes "
        f"in all, and the median rater took {median(one.pace for one in timed):.1f} s a rating. "
        f"They joined from {joined['first']:%Y-%m-%d} to {joined['last']:%Y-%m-%d}."
    )
