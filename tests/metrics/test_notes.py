"""Scores that the form of the responses decides, and the notes that say so."""

import pytest

from evalsite.corpus.model import Act
from evalsite.metrics.registry import METRICS
from tests.metrics.scoring import example, measure

REFERENCE = "It's a table at the Rialto."
EXAMPLE = example(REFERENCE, acts=(Act("inform", "name", ("Rialto",)),))


def notes(name, response, only=EXAMPLE, **options):
    result = measure(name, [only], [response], **options)
    return METRICS.load(name).caution(result.totals()) + result.note


@pytest.mark.parametrize(
    ("name", "response", "note"),
    [
        ("bleu", "The Rialto", "no response has four tokens"),
        ("bleu", "Rialto the at table", "smoothing decides"),
        ("rouge2", "Rialto", "no two words in a row"),
        ("entity_f1", "Somewhere.", "no response names an entity"),
        ("slot_error", "It's a table at [name].", "placeholders such as [name]"),
        ("slot_error", "It's a table at [ name ].", "placeholders such as [ name ]"),
        ("slot_error", "It's a table at $name.", "placeholders such as $name"),
        ("entity_f1", "The Rialto is at <value_place>.", "placeholders such as <value_place>"),
        ("bleu", "It 's a table at the Rialto .", "tokenised"),
        ("chrf", REFERENCE.lower(), "lower case"),
        ("bleu", f"<pad> {REFERENCE}</s>", "special tokens such as <pad>"),
    ],
)
def test_a_degenerate_score_is_explained(name, response, note):
    assert note in notes(name, response)
    assert notes(name, REFERENCE) == ""


def test_a_form_that_does_no_harm_is_not_noted():
    assert notes("chrf", REFERENCE.lower(), lowercase=True) == ""
    assert notes("chrf", "at [name] now", example("we eat at [name]")) == ""
    assert notes("slot_error", "It's <unk> at the Rialto.") == ""


def test_references_that_another_tool_tokenised_count_as_tokenised():
    tokenised = example("It ' s a table at the Rialto .")
    assert "tokenised" not in notes("bleu", "It 's a table at the Rialto .", tokenised)
