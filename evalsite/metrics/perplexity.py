"""How well the model behind a run predicts the references, token by token."""

from collections.abc import Sequence

import numpy as np

from evalsite.corpus.model import Response
from evalsite.metrics.base import Floats, Metric, NotApplicable, Statistics, mean_score, signature


class Perplexity(Metric):
    """A row: the reference's loss in nats, and its tokens."""

    title = "Perplexity"
    higher_is_better = False
    bounds = (1.0, np.inf)

    def measure(self, responses: Sequence[Response]) -> Statistics:
        known = [r.likelihood for r in responses if r.likelihood is not None]
        if not known:
            raise NotApplicable("Perplexity needs a model's likelihoods, and these are only texts.")
        if len(known) < len(responses):
            raise NotApplicable(
                f"Only {len(known):,} of {len(responses):,} responses come with a likelihood."
            )
        vocabularies = {likelihood.vocabulary for likelihood in known}
        if len(vocabularies) > 1:
            raise NotApplicable("The likelihoods come from models with different vocabularies.")
        rows = np.column_stack([[x.loss for x in known], [x.tokens for x in known]]).astype(float)
        if broken := np.count_nonzero(~(np.isfinite(rows) & (rows >= 0)).all(axis=1)):
            raise NotApplicable(
                f"{broken:,} of {len(rows):,} likelihoods are negative, infinite or not a number."
            )
        return Statistics(rows, signature("perplexity", 1, {"vocabulary": vocabularies.pop()}))

    @staticmethod
    def score(totals: Floats) -> Floats:
        with np.errstate(over="ignore"):
            perplexity = np.exp(mean_score(totals))
        return np.where(np.isfinite(perplexity), perplexity, np.nan)
