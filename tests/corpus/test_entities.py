import unicodedata

import pytest
from hypothesis import given
from hypothesis import strategies as st

from evalsite.corpus.entities import Lexicon, normalise, spelled_out, tokens


@pytest.mark.parametrize(
    ("value", "text"),
    [
        ("5pm", "at 5pm."),
        ("green_park", "at Green Park!"),
        ("Green Park", "at green_park"),
        ("Vladimir Petković", "vladimir petkovic is the coach"),
        ("Łukasz Ødegaard", "LUKASZ ODEGAARD"),
        ("İlkay Yılmaz", "ilkay yilmaz"),
        ("Straße", "STRASSE"),
        ("café", unicodedata.normalize("NFD", "the Café")),
        ("Messi", "messi's goal"),
        ("Rialto", "the Rialto™"),
        ("$1,200.50", "it costs 1,200.50 dollars"),
        ("2", "seats:2, thanks"),
        ("7:30", "７：３０に"),
        ("北京", "我住在北京市"),
        ("タワー", "東京タワー3階"),
        ("iPhone", "我的iPhone坏了"),
        ("서울", "서울에서 만나요"),
        ("กรุงเทพ", "ไปกรุงเทพกัน"),
        ("Москва", "это МОСКВА."),
    ],
)
def test_a_value_is_found_however_it_is_written(value, text):
    assert spelled_out([value], text) == {normalise(value)}


@pytest.mark.parametrize(
    ("value", "text"),
    [
        ("5pm", "at 15pm"),
        ("2", "at 2:30"),
        ("30", "at 2:30"),
        ("4", "rated 4.5"),
        ("200", "1,200 seats"),
        ("park", "parking"),
        ("green park", "green car park"),
        ("かき", "かぎ"),
        ("कम", "काम"),
        ("하", "한"),
        ("", "anything"),
        ("?!", "what?!"),
    ],
)
def test_a_part_of_a_token_or_another_word_is_no_match(value, text):
    assert spelled_out([value], text) == set()


def test_the_longest_value_wins_from_the_left():
    lexicon = Lexicon(["real", "real madrid", "madrid", "madrid derby", "derby"])
    assert lexicon.find("the Real Madrid derby") == {"real madrid", "derby"}
    assert lexicon.find("Madrid is real") == {"madrid", "real"}


def test_spellings_of_one_value_count_once():
    assert len(Lexicon(["Green Park", "green_park", "GREEN-PARK", "..."])) == 1


phrases = st.lists(st.sampled_from("abc"), min_size=1, max_size=3).map(" ".join)


@given(st.lists(phrases, max_size=6), st.lists(st.sampled_from("abcd"), max_size=12))
def test_matching_equals_eating_the_text_from_the_left(values, words):
    expected, rest = set(), " ".join(words) + " "
    while rest:
        longest = max((v for v in values if rest.startswith(v + " ")), key=len, default=None)
        expected |= {longest} - {None}
        rest = rest[len(longest or "x") + 1 :]
    assert Lexicon(values).find(" ".join(words)) == expected


@given(st.text())
def test_composed_and_decomposed_texts_have_the_same_tokens(text):
    assert tokens(unicodedata.normalize("NFD", text)) == tokens(unicodedata.normalize("NFC", text))
