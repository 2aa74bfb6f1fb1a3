"""Inputs on which the usual scripts give a wrong number."""

import sys
import unicodedata

import pytest
from sacrebleu import BLEU

from evalsite.corpus.outputs import read_outputs
from evalsite.errors import InputError
from tests.metrics.scoring import example, measure, score

TEXT_METRICS = ["bleu", "chrf", "rouge1", "rouge2", "rougeL"]
SENTENCE = "the café opens at nine today"


@pytest.mark.parametrize("name", TEXT_METRICS)
def test_an_empty_response_is_scored_not_dropped(name):
    assert score(name, [SENTENCE] * 2, [SENTENCE, ""]) < 60
    assert score(name, [SENTENCE, ""], ["", ""]) == 0


@pytest.mark.parametrize("padding", [[], [""], [" "]])
def test_fewer_references_keep_the_brevity_penalty(padding):
    long = "one two three four five six seven eight nine ten"
    references = [[long, *padding], [SENTENCE, "it opens at nine"]]
    responses = ["one two three four", SENTENCE]
    expected = BLEU().corpus_score(responses, [[long, SENTENCE], [None, "it opens at nine"]])
    assert expected.bp < 0.6
    assert score("bleu", references, responses) == pytest.approx(expected.score, abs=1e-9)


@pytest.mark.parametrize("name", TEXT_METRICS)
def test_composed_and_decomposed_accents_match(name):
    decomposed = unicodedata.normalize("NFD", SENTENCE)
    assert score(name, [SENTENCE, decomposed], [decomposed, SENTENCE]) == pytest.approx(100)


def test_a_byte_order_mark_costs_nothing(tmp_path):
    path = tmp_path / "system.txt"
    path.write_text(SENTENCE + "\n", encoding="utf-8-sig")
    examples = [example(SENTENCE)]
    assert score("bleu", examples, read_outputs(path, examples)) == pytest.approx(100)


@pytest.mark.parametrize(
    ("text", "tokenizer"),
    [
        ("Кинотеатр открыт до девяти вечера", "13a"),
        ("सिनेमा नौ बजे तक खुला है", "13a"),
        ("السينما مفتوحة حتى التاسعة مساء", "13a"),
        ("电影院九点开门。", "zh"),
        ("映画館は九時に開きます。", "char"),
        ("ありがとうございます", "char"),
        ("โรงหนังเปิดเก้าโมง", "char"),
        ("안녕히 가세요", "char"),
        ("We could meet at the 北京 cafe by the old station at nine", "13a"),
    ],
)
def test_identical_texts_score_100_in_every_script(text, tokenizer):
    for name in TEXT_METRICS:
        assert score(name, [text], [text]) == pytest.approx(100)
    assert f"|tok:{tokenizer}|" in measure("bleu", [text], ["any response"]).signature


@pytest.mark.parametrize(
    ("reference", "response", "expected"),
    [
        ("Bär", "Bör", 0),
        ("Привет, МИР", "привет мир", 100),
        ("काम", "किम", 0),  # the same consonants, with other vowel signs
        ("我爱北京", "我爱上海", 50),
    ],
)
def test_rouge_tells_words_apart_outside_ascii(reference, response, expected):
    assert score("rouge1", [reference], [response]) == pytest.approx(expected)


def test_stemming_is_an_option_that_the_signature_shows():
    plain = measure("rouge1", ["booked seats"], ["booking seat"])
    stemmed = measure("rouge1", ["booked seats"], ["booking seat"], stem=True)
    assert (plain.rows[0, 0], stemmed.rows[0, 0]) == (0, 100)
    assert plain.signature != stemmed.signature


def test_an_unknown_tokeniser_is_refused_with_the_choices():
    with pytest.raises(InputError, match=r"no tokeniser named 'moses'.*13a"):
        measure("rouge1", [SENTENCE], [SENTENCE], tokenizer="moses")


def test_a_tokeniser_that_is_not_installed_gives_its_install_command(monkeypatch):
    monkeypatch.setitem(sys.modules, "MeCab", None)
    with pytest.raises(InputError, match=r"pip install 'sacrebleu\[ja\]'"):
        measure("bleu", [SENTENCE], [SENTENCE], tokenizer="ja-mecab")
