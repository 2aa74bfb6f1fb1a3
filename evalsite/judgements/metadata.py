"""What a column's name says of it: that it is surely a criterion, or surely bookkeeping."""

import re

from evalsite.corpus.columns import words_in


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


_ANYWHERE = _words(
    "id ids uid uuid idx unnamed timestamp tstamp duration spent seconds secs sec ms elapsed rt"
)
# `worker_age` is bookkeeping, but `age_appropriateness` is a criterion.
_AS_LAST_WORD = _words(
    "time s date at index comment comments note notes seed age position length tokens words "
    "status row turn gold std sd stdev stderr sem batch round trial block page "
    "feedback remark remarks explanation rationale "
    "lastpage version attempt session run fold epoch hash pid no priority"
)
PRAISE = _words(
    "correct valid helpful natural fluent relevant coherent adequate engaging grounded faithful "
    "accurate acceptable"
)
_QUALITIES = PRAISE | _words(
    "overall score scores rating ratings label verdict quality grammar errors error coverage "
    "structure style tone safety empathy humor humour"
)
_QUALITY_ENDING = re.compile(r".+(ness|ity|ence|ance|ency|acy)(?<!latency)(?<!sentence)")
_NO_QUALITY = _words(
    "city instance utterance sequence confidence experience ethnicity nationality reference"
)


def is_metadata(name: str) -> bool:
    words = words_in(name)
    return (
        not words
        or name.startswith("_")
        or words[-1] in _AS_LAST_WORD
        or words[-2:] in (["order"], ["display", "order"], ["presentation", "order"])
        or not _ANYWHERE.isdisjoint(words)
    )


def is_quality(name: str) -> bool:
    """Such as `fluency`, `Slot consistency` or `begin_label`."""
    last = "".join(words_in(name)[-1:])
    return last in _QUALITIES or bool(_QUALITY_ENDING.fullmatch(last) and last not in _NO_QUALITY)
