"""The datasheet of a study of dialogues: what the site knows of it, and blanks for the rest."""

from collections import Counter
from collections.abc import Iterator
from statistics import median

from django.db.models import Max, Min

from annotation.datasheet_parts import Entry, blanks, count_raters, markdown
from annotation.dialogues import results
from annotation.dialogues.answers import SIDE_BY_SIDE, criteria_of
from annotation.dialogues.design import Kind
from annotation.dialogues.live import EXTRA_TURNS
from annotation.dialogues.models import DialogueStudy, Task
from evalsite.corpus.reading import counted
from evalsite.judgements.table import Status
from evalsite.report.wording import listed

SEEN = {
    Kind.LIVE: "Any topic and goal, and the replies, with no system's name. Replies were held back "
    "to the pace of the slowest system.",
    Kind.STORED: "The whole dialogue, with no system's name.",
}
SEEN_BY_WRITERS = (
    "The topic and the dialogue so far. Only the user saw the goal, and only the wizard the facts. "
    "Judges saw the whole dialogue."
)


def datasheet(study: DialogueStudy) -> str:
    """It names no person, and holds no link or completion code."""
    criteria = [*criteria_of(study), *[SIDE_BY_SIDE] * study.design.side_by_side]
    return markdown(
        study,
        systems=_systems(study),
        sample=_sample(study),
        raters=_raters(study),
        design=_design(study),
        board=results.study_board(study),
        questions=[one.as_question() for one in criteria],
        criteria=criteria,
    )


def _systems(study: DialogueStudy) -> Iterator[Entry]:
    yield "Systems", ", ".join(study.system_names()) or "None: people wrote both sides."
    if study.kind == Kind.STORED:
        yield from blanks("Input")
    else:
        topics = study.topics.exclude(title="").count()
        about = f", on {counted(topics, 'topic')}" if topics else ""
        yield "Input", f"Messages that people wrote in this study{about}."
    yield "Output and task", "All the assistant's turns in a dialogue, as text."


def _sample(study: DialogueStudy) -> Iterator[Entry]:
    progress, each = results.progress(study), "topic" if study.collects else "system"
    yield "Planned", f"{counted(study.design.dialogues, 'dialogue')} for each {each}."
    if study.collects:
        progress = {"In all": sum(map(Counter, progress.values()), Counter())}
    lines = (
        f"{name}: {listed([f'{n:,} {state}' for state, n in counts.items() if n] or ['none'])}."
        for name, counts in progress.items()
    )
    yield "Dialogues", "\n".join(lines)
    if study.kind == Kind.STORED:
        yield "Selection", "At random from each split."
    elif study.kind == Kind.LIVE:
        yield "Selection", "The system that had talked least, on the topic that it had had least."
    else:
        yield "Selection", "Each new dialogue went to the topic that had fewest."


def _raters(study: DialogueStudy) -> Iterator[Entry]:
    active = study.annotators.filter(tasks__state=Task.State.DONE).distinct()
    yield "Number", count_raters(list(active))
    yield from blanks("Who they are, and their pay", "Recruitment", "Training")
    yield from blanks("Other characteristics")


def _design(study: DialogueStudy) -> Iterator[Entry]:
    yield "Collection", " ".join(_collection(study))
    yield "Checks", "No attention checks."
    # Two sides of one conversation are two ratings, and a preference between them is a third.
    statuses = Counter(s for table, _ in results.tables(study) for s in table.status.tolist())
    reasons = {
        Status.EXCLUDED: "by excluded raters",
        Status.SPARE: "beyond what the design asks for",
    }
    left = [f"{statuses[status]:,} {why}" for status, why in reasons.items() if statuses[status]]
    yield "Ratings", f"{statuses[Status.RATED]:,} count. Left out: {listed(left or ['none'])}."
    if study.annotators.filter(excluded=True).exists():
        yield from blanks("Why raters were excluded")
    yield "What raters saw", SEEN.get(Kind(study.kind), SEEN_BY_WRITERS)
    yield "Instructions", study.instructions or "Only the page's own."
    yield "Time", _time(study)
    yield "Feedback", "Raters could comment on each dialogue."
    yield from blanks("Conditions, such as the place and device")


def _collection(study: DialogueStudy) -> Iterator[str]:
    design, turns = study.design, counted(study.design.turns, "turn")
    if study.kind == Kind.STORED:
        yield f"On Evalsite, by {counted(design.raters, 'rater')} for each dialogue."
    elif study.kind == Kind.LIVE:
        whom = "two systems side by side" if design.side_by_side else "one system"
        yield f"On Evalsite, each rater talked to {whom} for {turns}, and up to {EXTRA_TURNS} more."
        yield "They then rated the whole conversation."
    else:
        if study.kind == Kind.PAIRS:
            yield f"On Evalsite, two people wrote each dialogue together, in up to {turns}."
        else:
            yield f"On Evalsite, dialogues of {turns} were written in a relay, a message at a time."
            yield f"A person wrote {'once' if design.one_turn_each else 'in one role'} in each."
        if design.raters:
            judges = counted(design.raters, "judge")
            yield f"Each had {judges}, and was kept if most found it coherent."
        else:
            yield "Nobody judged them."


def _time(study: DialogueStudy) -> str:
    done = Task.objects.filter(item__study=study, state=Task.State.DONE)
    times = done.values_list("created_at", "active_at")
    if not (seconds := [(end - start).total_seconds() for start, end in times]):
        return ""
    days = done.aggregate(first=Min("created_at"), last=Max("active_at"))
    return (
        f"The median task took {median(seconds):,.0f} s, with any pauses and waits. People worked "
        f"from {days['first']:%Y-%m-%d} to {days['last']:%Y-%m-%d}."
    )
