"""What the datasheets of both kinds of study share: their Markdown, and some of their entries.

The sections are in the order of the Human Evaluation Datasheet (Shimorina and Belz, 2022).
"""

from collections.abc import Iterable, Iterator, Sequence
from importlib.metadata import version

from annotation.base_models import BaseAnnotator, BaseStudy
from annotation.criteria import Criterion
from evalsite.judgements.question import Question
from evalsite.report.model import Leaderboard
from evalsite.report.writers.markdown import escape

BLANK = "\\_" * 12
Entry = tuple[str, str]  # what is asked, and the answer; that is empty if only the researcher knows
NEEDS = {"slots": "the turn's acts have slots", "intent": "there are acts or a user's turn"}


def markdown(
    study: BaseStudy,
    *,
    systems: Iterable[Entry],
    sample: Iterable[Entry],
    raters: Iterable[Entry],
    design: Iterable[Entry],
    board: Leaderboard,
    questions: Sequence[Question],
    criteria: Sequence[Criterion],
) -> str:
    """`criteria` are those of the questions that this site asked, and did not import."""
    asked = {one.key: one for one in criteria}
    sections = [
        ("1. Paper and resources", _resources()),
        ("2. Systems", [*systems, *blanks("Language of the input", "Language of the output")]),
        ("3.1 The sample", [*sample, _detectable(board)]),
        ("3.2 The raters", raters),
        ("3.3 The design", [*blanks("Preregistration"), *design]),
        *(
            (f"4.{n} Criterion: {one.title or one.key}", _criterion(board, one, asked.get(one.key)))
            for n, one in enumerate(questions, 1)
        ),
        ("5. Ethics", _ethics(study)),
    ]
    blocks = [
        f"# Datasheet: {escape(study.name)}",
        "The sections follow the Human Evaluation Datasheet (Shimorina and Belz, 2022). Fill in "
        "the blanks: only the researcher knows those.",
    ]
    for title, entries in sections:
        blocks += [f"## {escape(title)}", "\n".join(map(_line, entries))]
    return "\n\n".join(blocks) + "\n"


def _line(entry: Entry) -> str:
    label, text = entry
    if len(lines := text.splitlines()) < 2:
        return f"- **{label}:** {escape(text) or BLANK}"
    return "\n".join([f"- **{label}:**", *(f"  > {escape(line)}  " for line in lines)])


def blanks(*labels: str) -> Iterable[Entry]:
    return ((label, "") for label in labels)


def _resources() -> Iterator[Entry]:
    yield from blanks("Paper", "Where the outputs and ratings are published", "Contact")
    yield "Analysed with", f"Evalsite {version('evalsite')}"


def _detectable(board: Leaderboard) -> Entry:
    sizes = [f"{h.label} {h.detectable_text}" for h in board.headings if h.detectable is not None]
    return "Smallest difference found four times in five", ", ".join(sizes)


def count_raters(active: Sequence[BaseAnnotator]) -> str:
    crowd, excluded = (sum(getattr(a, name) for a in active) for name in ("from_crowd", "excluded"))
    text = f"{len(active):,} gave answers, of whom {excluded:,} were excluded"
    return f"{text} and {crowd:,} came by the crowd link." if crowd else f"{text}."


def _criterion(board: Leaderboard, question: Question, asked: Criterion | None) -> Iterator[Entry]:
    yield from blanks("Definition, and the kind of quality that it is")
    yield from _as_asked(asked) if asked else blanks("Question", "Answers")
    own = [h for h in board.headings if f"{h.key}: ".startswith(f"{question.key}: ")]
    yield "Score", "; ".join(dict.fromkeys(heading.signature for heading in own))
    tests = "; ".join(dict.fromkeys(heading.test for heading in own if heading.test))
    yield "Test", tests and f"{tests}, with {board.correction}."
    # Agreement on a choice of one label is the question's own, and no single column's.
    keys = {question.key, *(heading.key for heading in own)}
    found = [one for one in board.agreement if one.key in keys]
    lines = (
        f"{one.label}: "
        + (
            one.reason
            or f"Krippendorff's alpha {one.alpha_text} ({one.level}), raw {one.raw_text}."
        )
        for one in found
    )
    yield "Agreement", "\n".join(lines)


def _as_asked(criterion: Criterion) -> Iterator[Entry]:
    answers = criterion.answers
    yield "Mode", f"{'Relative' if answers.compares else 'Absolute'}, subjective and intrinsic."
    yield "Question", criterion.question
    yield "Type of answer", answers.name
    yield "Answers", "\n".join(answers.lines)
    yield "Reference shown", "Yes, after the other answers." if criterion.shows_reference else "No."
    if criterion.needs:
        yield "Asked only where", NEEDS[criterion.needs]


def _ethics(study: BaseStudy) -> Iterator[Entry]:
    yield from blanks("Ethical approval")
    options = study.options
    yield "Consent text", options.consent
    if options.consent:
        agreed = study.annotators.filter(consent=options.consent_digest).count()
        others = study.annotators.exclude(tasks=None).exclude(consent=options.consent_digest)
        yield "Consent", f"{agreed:,} agreed to this text, and {others.count():,} began without it."
    yield from blanks("Personal or sensitive data in the responses", "Impact assessment")
