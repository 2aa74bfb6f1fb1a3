import unicodedata

import pytest
from hypothesis import given
from hypothesis import strategies as st

from generators.neural.words import WholeValue, join, name_words, split, whole_value

TEXTS = st.text("aB2 :.$('’s\t\n在é\u0301😀", max_size=20)


def tidy(text):
    return " ".join(unicodedata.normalize("NFC", text).split())


@given(TEXTS, st.lists(st.sampled_from(["a", "2", "$2", "在", "a.", "(B"])))
def test_splitting_loses_no_character(text, values):
    joined = join(split(text, [whole_value(value) for value in values]))
    assert joined.replace(" ", "") == tidy(text).replace(" ", "")


@given(TEXTS)
def test_splitting_keeps_the_spacing(text):
    assert join(split(text)) == tidy(text)


@pytest.mark.parametrize(
    ("text", "values", "found"),
    [
        ("2 seats at 2:30 pm.", ["2", "2:30 pm"], ["2", "2:30 pm"]),
        ('It is "Up" ($5), at Lark\'s.', ["Up", "$5", "Lark"], ["Up", "$5", "Lark"]),
        ("At 15pm.", ["5pm"], []),
        ("它在北京3号。", ["北京", "3"], ["北京", "3"]),
    ],
)
def test_values_are_single_words_wherever_they_stand(text, values, found):
    words = split(text, [whole_value(value) for value in values])
    assert [str(word) for word in words if isinstance(word, WholeValue)] == found
    assert join(words) == text


def test_a_value_matches_in_another_case_only_on_request():
    value = whole_value("Thai")
    assert split("thai", [value]) == ["thai"]
    assert split("thai", [value], any_case=True) == [value]
    assert value != "Thai"


def test_names_become_words():
    assert name_words("number_of_seats") == ["number", "of", "seats"]
    assert name_words("PlayTVShow2") == ["play", "tv", "show", "2"]
