"""Distinct-n (Li et al., 2016): the share of all of a system's n-grams that are different."""

from collections.abc import Sequence

import numpy as np

from evalsite.corpus.model import Response
from evalsite.metrics.base import Floats, Metric, NoOptions, Statistics, ratio, signature
from evalsite.metrics.blocks import PreparedSplit
from evalsite.metrics.pairs import distinct, pair, unpair
from evalsite.metrics.rouge import unicode_tokens
from evalsite.metrics.vocabulary import Vocabulary


class Distinct1(Metric):
    """A row: the response's own different n-grams, and all its n-grams.

    Different n-grams don't add up over responses. So the details list each response's, as pairs of
    example and n-gram, and the board counts those.
    """

    title = "Distinct-1"
    order = 1
    counts_distinct = True
    Options = NoOptions

    def measure(self, responses: Sequence[Response]) -> Statistics:
        # A vocabulary of its own, so that the details don't depend on the systems before it.
        vocabulary = Vocabulary(PreparedSplit(), unicode_tokens)
        owners, tokens = vocabulary.encode_texts([response.text for response in responses])
        grams = tokens.astype(np.int64) - 1
        if self.order == 2:
            inside = owners[1:] == owners[:-1]
            grams = np.unique(pair(tokens[:-1], tokens[1:])[inside], return_inverse=True)[1]
            owners = owners[1:][inside]
        details = np.column_stack(unpair(distinct(pair(owners, grams)))).astype(np.int32)
        counts = [np.bincount(one, minlength=len(responses)) for one in (details[:, 0], owners)]
        own = signature(f"distinct{self.order}", 1, {"case": "lc", "tok": "unicode"})
        return Statistics(np.column_stack(counts).astype(np.float64), own, details=details)

    @staticmethod
    def score(totals: Floats) -> Floats:
        return ratio(100 * totals[..., 0], totals[..., 1])


class Distinct2(Distinct1):
    title = "Distinct-2"
    order = 2
