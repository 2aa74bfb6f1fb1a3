"""What a learnt judge knows of a response: entailment, similarity, overlap and form.

Nothing here depends on the response's system, or on the other systems' responses.
"""

import re
from collections.abc import Sequence
from functools import lru_cache
from itertools import pairwise
from typing import NamedTuple

import numpy as np
import scipy

from evalsite.corpus.entities import tokens
from evalsite.corpus.model import Example
from evalsite.errors import InputError
from evalsite.metrics.base import NotApplicable
from evalsite.metrics.blocks import nfc
from evalsite.metrics.claims import claims
from evalsite.metrics.entailment import CONTRADICTED, ENTAILED, Entailment
from evalsite.metrics.evidence import character_grams, evidence_of, has_evidence
from evalsite.metrics.faithfulness import TEMPERATURE
from evalsite.metrics.score_cache import Progress
from evalsite.metrics.similarity import Similarity
from evalsite.stats.samples import Floats

_NEGATION = re.compile(r"\b(?:no|not|never|cannot|unfortunately|sorry)\b|n['’]t", re.IGNORECASE)
_NUMBER = re.compile(r"\d+")


class _Texts(NamedTuple):
    whole: str
    claims: list[str]
    said: str  # the claims together, without questions and courtesies
    evidence: str  # the part that bears on them
    user: str
    reference: str  # its claims


class Features:
    def __init__(self) -> None:
        try:
            self._entailment, self._similarity = Entailment(), Similarity()
        except NotApplicable as error:
            raise InputError(str(error)) from error

    def of(
        self, responses: Sequence[tuple[Example, str]], progress: Progress = lambda share: None
    ) -> Floats:
        """(responses, features), with NaN where a feature is undefined."""
        texts = [_texts(example, text) for example, text in responses]
        examples = [example for example, _ in responses]
        try:
            entailed = self._entailed(examples, texts, lambda share: progress(0.85 * share))
            similar = self._similar(texts, lambda share: progress(0.85 + 0.15 * share))
        except NotApplicable as error:
            raise InputError(str(error)) from error
        return np.hstack([entailed, similar, np.array(list(map(_surface, texts)), float)])

    def _entailed(self, examples: list[Example], texts: list[_Texts], progress: Progress) -> Floats:
        """The pairs are those of the faithfulness metric, so either one pays for both."""
        pairs: list[tuple[str, str]] = []
        places: list[list[slice]] = []  # for each response, the pairs of each of its claims
        for example, own in zip(examples, texts, strict=True):
            places.append([])
            for claim in own.claims:
                if premises := _premises(example, claim) or [*filter(None, [own.reference])]:
                    places[-1].append(slice(len(pairs), len(pairs) + len(premises)))
                    pairs += [(premise, claim) for premise in premises]
        chances = scipy.special.softmax(
            self._entailment.logits(pairs, progress) / TEMPERATURE, axis=1
        )
        found = np.full((len(texts), 6), np.nan)
        for row, spans in zip(found, places, strict=True):
            if spans:
                best = [chances[span][chances[span, ENTAILED].argmax()] for span in spans]
                yes, no = np.array(best)[:, [ENTAILED, CONTRADICTED]].T
                row[:] = yes.mean(), yes.min(), yes.max(), no.mean(), no.max(), np.log(no.max())
        return found

    def _similar(self, texts: list[_Texts], progress: Progress) -> Floats:
        pairs = [
            (own.said or own.whole, other)
            for own in texts
            for other in (own.evidence, own.user, own.reference)
        ]
        known = np.array([bool(other) for _, other in pairs], bool)
        wanted = [pair for pair in pairs if pair[1]]
        cosines = np.full(len(pairs), np.nan)
        cosines[known] = self._similarity.cosines(wanted, progress)
        return cosines.reshape(-1, 3)


def _premises(example: Example, claim: str) -> list[str]:
    return evidence_of(example).premises(claim) if has_evidence(example) else []


@lru_cache(maxsize=256)
def _claims(text: str) -> list[str]:
    return [span.of(text) for span in claims(text)]


def _texts(example: Example, text: str) -> _Texts:
    own = _claims(text := nfc(text))
    reference = nfc(example.references[0]) if example.references else ""
    return _Texts(
        whole=text,
        claims=own,
        said=" ".join(own),
        evidence=" ".join(_premises(example, " ".join(own) or text)[-1:]),
        user=nfc(example.last_user_text),
        reference=" ".join(_claims(reference)) or reference,
    )


@lru_cache(maxsize=256)
def _grams(text: str) -> frozenset[str]:
    return frozenset(character_grams(text))


def _share(part: frozenset[str], whole: frozenset[str]) -> float:
    return len(part & whole) / max(len(part), 1)


def _surface(texts: _Texts) -> list[float]:
    others = (texts.evidence, texts.user, texts.reference)
    said, (evidence, user, reference) = _grams(texts.said), map(_grams, others)
    words = tokens(texts.whole)
    bigrams = list(pairwise(words))
    denies, *others_deny = (bool(_NEGATION.search(one)) for one in (texts.whole, *others))
    given_numbers = _NUMBER.findall(f"{texts.evidence} {texts.user}")
    return [
        *(_share(said, evidence), _share(evidence, said), _share(user, said)),
        *(_share(said, reference), _share(reference, said)),
        _share(said, evidence | user | reference),
        *np.log1p([len(text) for text in (texts.whole, texts.said, *others)]),
        *(len(texts.claims), not texts.claims, "?" in texts.whole),
        1 - len(set(bigrams)) / len(bigrams) if bigrams else 0,
        *(denies, others_deny[0], denies != others_deny[0], denies != others_deny[2]),
        not set(_NUMBER.findall(texts.whole)).issubset(given_numbers),
    ]
