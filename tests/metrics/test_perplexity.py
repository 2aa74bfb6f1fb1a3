import math

import pytest

from evalsite.corpus.model import Likelihood, Response
from evalsite.metrics.base import NotApplicable
from tests.metrics.scoring import measure, score


def response(loss, tokens, vocabulary="v"):
    return Response("text", Likelihood(loss, tokens, vocabulary))


def test_perplexity_weighs_tokens_not_examples():
    # Three tokens at p = 1/2 and one at p = 1/32: (2 * 2 * 2 * 32) ** (1 / 4).
    responses = [response(3 * math.log(2), 3), response(math.log(32), 1)]
    assert score("perplexity", ["a", "b"], responses) == pytest.approx(4)


def test_other_vocabularies_have_other_signatures():
    a, b, c = (measure("perplexity", ["a"], [response(1, 1, v)]).signature for v in "xxy")
    assert a == b != c


@pytest.mark.parametrize(
    ("responses", "reason"),
    [
        (["text", "text"], "only texts"),
        ([response(1, 1), "text"], "Only 1 of 2"),
        ([response(1, 1), response(1, 1, "other")], "different vocabularies"),
        ([response(1, 1), response(math.nan, 1)], "1 of 2 likelihoods"),
        ([response(-1, 1), response(math.inf, 1)], "2 of 2 likelihoods"),
    ],
)
def test_likelihoods_that_cannot_be_summed_give_a_reason(responses, reason):
    result = measure("perplexity", ["a", "b"], responses)
    assert isinstance(result, NotApplicable)
    assert reason in str(result)
