"""Random texts, scored here and by sacrebleu and rouge-score."""

import math
import string
from collections import Counter
from itertools import zip_longest

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from rouge_score.rouge_scorer import RougeScorer
from sacrebleu import BLEU, CHRF
from sacrebleu.tokenizers.tokenizer_13a import Tokenizer13a

from evalsite.metrics.bleu import Bleu
from evalsite.metrics.blocks import nfc
from evalsite.metrics.tokenizers import split_13a
from tests.metrics.scoring import measure, score

# Few words, so that long n-grams match, and everything that a tokeniser treats specially.
WORDS = ["a ", "a ", "b ", "b ", "The ", "the ", "running ", "runs ", "3", "x_y"]
MARKS = [*" .,-?!'$\n\t\0", "-\n", "&amp;", "&quot;", "&amp;lt;", "<skipped>", "1,5", "2."]
FOREIGN = ["Bär ", "ΟΔΟΣ", "İ", "北京", "。", "٣", "²", "\xa0", "\u2028", "\x1f", "😀", "\ud83d"]


def corpora(fragments):
    text = st.lists(st.sampled_from(fragments), max_size=14).map("".join)
    references = st.lists(text.filter(str.strip), min_size=1, max_size=3)
    return st.lists(st.tuples(references, text), min_size=1, max_size=6)


ANY = corpora(WORDS[:4]) | corpora(WORDS + MARKS) | corpora(3 * WORDS + MARKS + FOREIGN)


def streams(references):
    return list(zip_longest(*references))


@pytest.mark.parametrize("tokenizer", ["13a", "none", "intl", "zh", "char"])
@given(corpus=ANY, lowercase=st.booleans())
def test_bleu_equals_sacrebleu(tokenizer, corpus, lowercase):
    references, responses = zip(*corpus, strict=True)
    expected = BLEU(lowercase, tokenize=tokenizer).corpus_score(responses, streams(references))
    rows = measure("bleu", references, responses, tokenizer=tokenizer, lowercase=lowercase).rows
    assert rows.sum(axis=0).tolist() == [expected.ref_len, *expected.counts, *expected.totals]
    assert Bleu.score(rows.sum(axis=0)) == pytest.approx(expected.score, abs=1e-9)


@given(st.lists(st.text(max_size=30).map(nfc).filter(str.strip), min_size=1, max_size=20))
def test_bleu_counts_the_tokens_of_any_text_as_sacrebleu_does(texts):
    expected = BLEU().corpus_score(texts, [texts])
    assert measure("bleu", texts, texts, tokenizer="13a").rows[:, 0].sum() == expected.ref_len


@given(st.lists(st.sampled_from([*3 * MARKS, *string.printable, *FOREIGN, *"11..,,"])))
def test_13a_splits_as_sacrebleus_does(fragments):
    text = "".join(fragments)
    assert split_13a(text) == Tokenizer13a()(text.rstrip()).split()


@given(corpus=ANY, lowercase=st.booleans())
def test_chrf_equals_sacrebleu(corpus, lowercase):
    references, responses = zip(*corpus, strict=True)
    expected = CHRF(lowercase=lowercase).corpus_score(responses, streams(references)).score
    found = score("chrf", references, responses, lowercase=lowercase)
    assert found == pytest.approx(expected, abs=1e-9)


@pytest.mark.parametrize("name", ["rouge1", "rouge2", "rougeL"])
@given(corpus=corpora(WORDS[:4]) | corpora(2 * WORDS + MARKS), stem=st.booleans())
def test_rouge_equals_rouge_score_on_ascii(name, corpus, stem):
    scorer = RougeScorer([name], use_stemmer=stem)
    expected = [100 * scorer.score_multi(*pair)[name].fmeasure for pair in corpus]
    rows = measure(name, *zip(*corpus, strict=True), stem=stem).rows
    assert rows[:, 0] == pytest.approx(expected, abs=1e-9)


def test_rouge_l_of_texts_longer_than_a_machine_word():
    generator = np.random.default_rng(0)
    reference, response = (" ".join(map(str, generator.integers(400, size=n))) for n in (700, 500))
    expected = 100 * RougeScorer(["rougeL"]).score(reference, response)["rougeL"].fmeasure
    assert score("rougeL", [reference], [response]) == pytest.approx(expected, abs=1e-9)


def moses_bleu(references, responses):
    """The definition in Moses' multi-bleu.perl -lc: spaces alone split, and nothing is smoothed."""

    def ngrams(words, n):
        return Counter(tuple(words[i : i + n]) for i in range(len(words) - n + 1))

    correct, total, wanted = [0] * 4, [0] * 4, 0
    for texts, response in zip(references, responses, strict=True):
        words, others = response.lower().split(), [text.lower().split() for text in texts]
        wanted += min((abs(len(other) - len(words)), len(other)) for other in others)[1]
        for n in range(4):
            allowed = Counter()
            for other in others:
                allowed |= ngrams(other, n + 1)
            correct[n] += (ngrams(words, n + 1) & allowed).total()
            total[n] += ngrams(words, n + 1).total()
    precision = math.prod(correct) / math.prod(total)
    return 100 * min(1, math.exp(1 - wanted / total[0])) * precision**0.25


@given(corpora(WORDS + list(" .,?")))
def test_lower_case_and_no_tokeniser_give_moses_bleu(corpus):
    # One 4-gram matches, as in any corpus of real size. Without one, Moses gives 0.
    references, responses = zip(*corpus, (["It is at 5."], "it is at 5."), strict=True)
    found = score("bleu", references, responses, lowercase=True, tokenizer="none")
    assert found == pytest.approx(moses_bleu(references, responses), abs=1e-9)
