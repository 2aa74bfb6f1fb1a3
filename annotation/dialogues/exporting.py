"""A study's dialogues in the native format, and its judgements as `evalsite ratings` reads them."""

from collections.abc import Iterator
from itertools import chain

from annotation.dialogues import freezing, results
from annotation.dialogues.models import DialogueStudy
from annotation.exporting import csv_pieces
from evalsite.corpus import native
from evalsite.judgements import exports
from evalsite.judgements.definitions import with_definitions


def dialogue_lines(study: DialogueStudy, *, everything: bool = False) -> Iterator[bytes]:
    """`everything` adds the collected dialogues that are unfinished, unjudged or incoherent."""
    numbers = freezing.good_numbers(study)
    if everything and study.collects:
        numbers = set(study.items.filter(length__gt=1).values_list("number", flat=True))
    return (native.encode(one) + b"\n" for one in freezing.dialogues_in(study, numbers))


def judgements_csv(study: DialogueStudy, *, preferences: bool = False) -> Iterator[bytes]:
    table, questions = results.tables(study)[preferences]
    table, keys = with_definitions(table.counted(), questions), [one.key for one in questions]
    return csv_pieces(chain([exports.header(table, keys)], exports.rows(table, keys)))
