"""Short ways to build examples and score texts."""

import pytest

from evalsite.corpus.model import Dialogue, Example, Response, Turn
from evalsite.errors import InputError
from evalsite.inference import hub
from evalsite.metrics.base import NotApplicable
from evalsite.metrics.measuring import Scorer
from evalsite.metrics.options import ScoringOptions
from evalsite.metrics.registry import METRICS


def example(references, *, history=(), knowledge=(), **turn):
    first, *others = [references] if isinstance(references, str) else references
    turns = (*history, Turn("system", first, references=tuple(others), **turn))
    return Example(Dialogue("d", turns, knowledge=tuple(knowledge)), len(history))


def measure(name, examples, responses, **options):
    """An example may be given as its references, and a response as its text."""
    examples = [e if isinstance(e, Example) else example(e) for e in examples]
    responses = [Response(r) if isinstance(r, str) else r for r in responses]
    return Scorer(examples, [name], ScoringOptions(**options)).measure(responses)[name]


def score(name, examples, responses, **options):
    result = measure(name, examples, responses, **options)
    if isinstance(result, NotApplicable):
        raise result
    return float(METRICS.load(name).score(result.totals()))


def require_model(name):
    try:
        hub.fetch(name)
    except InputError as error:
        pytest.skip(str(error))
