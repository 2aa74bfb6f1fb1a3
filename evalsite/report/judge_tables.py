"""Judges' checks against people, as tables and as sentences."""

from collections.abc import Iterator, Sequence

from evalsite.corpus.reading import counted
from evalsite.report.model import NOTHING, interval, number, signed
from evalsite.stats.correlation import Correlation
from evalsite.stats.judge_check import JudgeCheck

TITLE = "Judges, checked against people"
HEADER = [
    *("Judge", "Criterion", "Responses", "ρ with people", "ρ by system"),
    *("Judge with the others", "Person with the others", "Offset", "Tastes"),
]
ALIGNMENT = "llrrrrrrl"
KEY = (
    "ρ is Spearman's, with people's mean rating. Where several people rated a response, each of "
    "them and the judge are also set against the mean of the others. The offset is the judge's "
    "mean less people's. A taste is shown only if it is significant."
)


def row(check: JudgeCheck) -> list[str]:
    offset = check.offset
    return [
        *(check.judge, check.criterion, f"{check.responses:,}"),
        *(_correlation(check.per_response), number(check.per_system.value, 2)),
        *(number(check.judge_with_others, 2), number(check.person_with_others, 2)),
        f"{signed(offset.value, 2)} {interval(offset.low, offset.high, 2)}".strip()
        if offset
        else ("another scale" if check.is_rescaled else NOTHING),
        "; ".join(tastes(check)) or NOTHING,
    ]


def tastes(check: JudgeCheck, most: int = 3) -> Iterator[str]:
    if check.length_is_significant:
        judge, people = check.judge_with_length or 0, check.people_with_length or 0
        liked = "longer" if judge > people else "shorter"
        yield f"{liked} responses (ρ {judge:z.2f}, people {people:z.2f})"
    if check.position_is_significant and check.first_wins is not None:
        side, share = ("first", check.first_wins)
        side, share = (side, share) if share > 0.5 else ("second", 1 - share)
        yield f"the {side} response ({share:.0%})"
    found = [(one.taste.value, one.name) for one in check.systems if one.significant and one.taste]
    found.sort(key=lambda taste: -abs(taste[0]))
    yield from (f"{name} {signed(value, 2)}" for value, name in found[:most])
    if len(found) > most:
        yield counted(len(found) - most, "more system")


def report(check: JudgeCheck) -> Iterator[str]:
    """All of a check, as lines for a terminal."""
    yield f"{check.criterion}, on the {check.responses:,} responses that people rated too:"
    for title, text in list(zip(HEADER, row(check), strict=True))[3:]:
        yield f"  {title}: {text}"
    if check.judge_with_length is not None:
        judge, people = number(check.judge_with_length, 2), number(check.people_with_length, 2)
        yield f"  ρ with length: {judge}, and people's {people}"
    for one in check.disputes:
        yield f"  Differs on {one.unit} of {one.system}: {one.judge:.2f}, people {one.people:.2f}"


def methods(checks: Sequence[JudgeCheck]) -> Iterator[str]:
    """For a paper's paragraph."""
    for judge in dict.fromkeys(check.judge for check in checks):
        own = [check for check in checks if check.judge == judge]
        criteria = ", ".join(check.criterion for check in own)
        yield f"A model ({judge}) rated {criteria}; the columns with its name hold its ratings."
        if found := [_agreement(one) for one in own if one.per_response.value is not None]:
            yield f"Its Spearman correlation with people's mean ratings was {'; '.join(found)}."
        else:
            yield "It was not checked against people."
    if corrected := [f"{one.criterion} with {one.judge}" for one in checks if one.corrects]:
        yield (
            f"People's scores on {' and on '.join(corrected)} are prediction-powered (PPI++; "
            "Angelopoulos, Duchi and Zrnic, 2023), with the judge's weight tuned for each system "
            "and for each pair."
        )


def _agreement(check: JudgeCheck) -> str:
    text = f"{number(check.per_response.value, 2)} for {check.criterion} "
    text += f"({check.responses:,} responses"
    if check.person_with_others is not None:
        judge, person = number(check.judge_with_others, 2), number(check.person_with_others, 2)
        text += f"; {judge} with the other annotators' mean, against one annotator's {person}"
    return f"{text})"


def _correlation(found: Correlation) -> str:
    return f"{number(found.value, 2)} {interval(found.low, found.high, 2)}".strip()
