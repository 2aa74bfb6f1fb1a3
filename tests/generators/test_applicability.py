"""A setting that is accepted changes what the model reads or writes."""

import pytest

from evalsite.errors import InputError
from generators.applicability import effective
from generators.settings import Settings


def settings(**values):
    return Settings().changed(values)


@pytest.mark.parametrize(
    ("generator", "values", "reason"),
    [
        ("trained", {"acts": False}, "have no prompt"),
        ("trained", {"knowledge": False}, "have no prompt"),
        ("trained", {"history_turns": 0}, "have no prompt"),
        ("endpoint", {"slot_search": True}, "can't search"),
        ("huggingface", {"temperature": 0.5}, "for sampling"),
        ("huggingface", {"strategy": "sample", "beams": 2}, "for beam search"),
        ("huggingface", {"layout": "{acts}", "instruction": "Hi"}, "no {instruction}"),
        ("endpoint", {"layout": "{user}", "knowledge": False}, "no {knowledge}"),
    ],
)
def test_a_setting_without_effect_is_refused(generator, values, reason):
    with pytest.raises(InputError, match=reason):
        effective(settings(**values), generator)


def test_settings_with_an_effect_are_kept():
    asked = settings(slot_search=True, beams=2, layout="{acts} {history}", history_turns=1)
    assert effective(asked, "huggingface") == asked


def test_what_a_copy_inherits_and_no_longer_reads_is_not_recorded():
    original = settings(strategy="sample", temperature=0.5, seed=3)
    assert effective(original.changed({"strategy": "greedy"}), "trained", original) == Settings()
