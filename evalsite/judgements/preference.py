"""A question about two systems' responses: which is better?

A row's `system` was shown first and its `opponent` second. The answer is the first one's share of
the win: 1, 0, or 0.5 for a tie. A ranking is a row for each pair in it.
"""

import re

import numpy as np
from msgspec.structs import replace

from evalsite.errors import InputError
from evalsite.judgements.design import RatingDesign
from evalsite.judgements.keys import determines
from evalsite.judgements.labels import Labels
from evalsite.judgements.question import Question
from evalsite.judgements.table import Judgement, Judgements, RaterKind
from evalsite.stats.agreement import Agreement, agreement
from evalsite.stats.bradley_terry import BradleyTerry, Comparisons
from evalsite.stats.column import Column, Entry
from evalsite.stats.samples import Codes, Floats, Sample, mean_score, pair_codes
from evalsite.stats.strengths import groups_of, win_matrix

KEY = "preference"
WINNERS = {1.0: "a", 0.0: "b", 0.5: "tie"}
SIGNATURE = "Bradley-Terry log-strength|ties:half a win"
APART = "Systems with different letters never met, even through others."


class Preference(Question, frozen=True):
    def check(self, table: Judgements) -> None:
        outcomes = table.answers.get(self.key, np.empty(0))
        if outcomes.dtype != float or not np.isin(outcomes[~np.isnan(outcomes)], [*WINNERS]).all():
            raise InputError("A preference is 1 where `system` won, 0 where it lost, or else 0.5.")
        _, first, second = _numbered(table)
        if len(own := np.flatnonzero((first == second) | table.opponent.among([""]))):
            (row,) = table[own[:1]]
            raise InputError(
                f"On example {row.unit}, {row.system} is compared with no other system."
            )

    def columns(self, design: RatingDesign) -> list[Column]:
        names, first, second = _numbered(design.table)
        outcomes, order = design.answers(self.key), design.order
        seen = ~design.table.rater_kind.among([RaterKind.RULE])[order]
        given = ~np.isnan(outcomes)
        rows = Comparisons(first[order], second[order], outcomes, design.units, design.raters, seen)
        rows = rows[given]
        as_given = np.argsort(order[given])  # A person's first answer is the first in the table.
        found = _agreement(rows[as_given], design.table.response[order][given][as_given])
        return [
            Column(
                key=self.key,
                title=self.title or self.key,
                kind="rating",
                score=mean_score,
                estimator=BradleyTerry(names, rows),
                dialogues=design.dialogues,
                example_ids=design.unit_ids,
                entries=_entries(names, rows, len(design.unit_ids)),
                agreement=replace(found, key=self.key, label=self.title or self.key),
            )
        ]

    def points(self, table: Judgements) -> Floats:
        _, first, second = _numbered(table)
        return np.where(first < second, table.answers[self.key], 1 - table.answers[self.key])

    def about(self, system: str, row: Judgement) -> str:
        if system not in (row.system, row.opponent) or self.key not in row.answers:
            return ""
        share, other = row.answers[self.key], row.opponent
        share, other = (share, other) if system == row.system else (1 - share, row.system)
        return f"{ {1: 'beat', 0: 'lost to', 0.5: 'tied with'}[share] } {other}"


def system_pairs(table: Judgements) -> Codes:
    """A number for each row's two systems, whichever was first."""
    _, first, second = _numbered(table)
    return pair_codes(np.minimum(first, second), np.maximum(first, second))


def _numbered(table: Judgements) -> tuple[list[str], Codes, Codes]:
    """The systems of both sides in order, and each row's two places among them."""
    first, second = table.system, table.opponent
    codes = np.append(first.codes, second.codes + len(first.names))
    both = Labels.coded([*first.names, *second.names], codes).sorted()
    return list(both.names), both.codes[: len(table)], both.codes[len(table) :]


def _entries(names: list[str], rows: Comparisons, examples: int) -> dict[str, Entry]:
    """A system's rows hold its win rate on each example, which is what example pages show."""
    systems, units = np.append(rows.first, rows.second), np.tile(rows.examples, 2)
    shares, unseen = 100 * np.append(rows.outcomes, 1 - rows.outcomes), np.tile(~rows.seen, 2)
    groups = groups_of(win_matrix(rows.first, rows.second, rows.outcomes, len(names)))
    is_split = len(np.unique(groups[systems])) > 1
    entries = {}
    for number, name in enumerate(names):
        if len(own := np.flatnonzero(systems == number)):
            counts = np.bincount(units[own], minlength=examples)
            totals = np.column_stack([np.bincount(units[own], shares[own], examples), counts])
            notes = [APART] * is_split
            if ruled := int(unseen[own].sum()):
                notes.append(
                    f"Some comparisons ({ruled:,}) were not shown: an empty response loses, and "
                    "identical ones tie."
                )
            signature = SIGNATURE + f"|group:{groups[number] + 1}" * is_split
            entries[name] = Entry(
                Sample(totals.astype(float, copy=False), counts > 0), signature, " ".join(notes)
            )
    return entries


def _agreement(rows: Comparisons, responses: Labels) -> Agreement:
    """On which of two responses is better, whichever sides they were shown on."""
    responses, rows = responses[rows.seen], rows[rows.seen]
    pairs = pair_codes(np.minimum(rows.first, rows.second), np.maximum(rows.first, rows.second))
    # Where systems gave the same response, one judgement has a row for each. Keep one system's.
    shared = pair_codes(rows.examples, responses.codes)
    firsts = np.full(shared.max(initial=0) + 1, len(pairs))
    np.minimum.at(firsts, shared, pairs)
    kept = responses.among([""]) | (pairs == firsts[shared])
    # To give the same answer again is no agreement, so only each person's first answer counts.
    people = np.where(
        rows.annotators >= 0,
        rows.annotators,
        rows.annotators.max(initial=0) + 1 + np.arange(len(pairs)),
    )
    answers, places = pair_codes(pair_codes(rows.examples, pairs), people), np.flatnonzero(kept)
    kept = np.sort(places[np.unique(answers[places], return_index=True)[1]])
    found = _on_winners(rows[kept], pairs[kept])
    return replace(
        found,
        annotators=len(np.unique(rows.annotators[rows.annotators >= 0])),
        reason=re.sub(
            "Every rating is [^,]+",
            "Every answer is the same",
            found.reason.replace("response was rated", "pair was compared"),
        ),
    )


def _on_winners(rows: Comparisons, pairs: Codes) -> Agreement:
    """Chance agreement needs answers that mean the same in every pair: a system, or a side."""
    if not len(pairs):
        return agreement(pairs, rows.outcomes, "nominal")
    units = pair_codes(rows.examples, pairs)
    outcomes = np.where(rows.first < rows.second, rows.outcomes, 1 - rows.outcomes)
    if pairs.min() == pairs.max():
        return agreement(units, outcomes, "nominal")
    if determines(units, rows.first):
        return agreement(units, rows.outcomes, "nominal")
    # People saw a pair on different sides, so it is counted both ways round.
    mirrored = np.append(units, units + units.max() + 1)
    found = agreement(mirrored, np.append(outcomes, 1 - outcomes), "nominal")
    return replace(found, responses=found.responses // 2, ratings=found.ratings // 2)
