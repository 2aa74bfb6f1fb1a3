"""Text metrics work a block of examples at a time, which bounds memory, and share their work."""

import unicodedata
from abc import abstractmethod
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from functools import cached_property, partial
from itertools import chain, pairwise
from operator import attrgetter
from typing import Any, ClassVar, TypeVar

import numpy as np
from msgspec import Struct
from numpy.typing import NDArray

from evalsite.corpus.model import Example, Response
from evalsite.metrics.base import Floats, Metric, NoOptions, NotApplicable, Statistics
from evalsite.metrics.text_notes import Habit, note_habits

T = TypeVar("T")
Integers = NDArray[np.int64]

# Large enough to hide the cost of calling NumPy, and small enough to stay in the CPU's cache.
BLOCK_CHARACTERS = 2**16

nfc = partial(unicodedata.normalize, "NFC")
_TEXT = attrgetter("text")


def references_of(example: Example) -> list[str]:
    """A blank among other references is padding. Counting it would lift the brevity penalty."""
    return [nfc(text) for text in example.references if text.strip()] or [""]


class Cached:
    """Keeps what one metric derives from this value for the next metric that asks."""

    @cached_property
    def _results(self) -> dict[Hashable, Any]:
        return {}

    def cached(self, derive: Callable[..., T], *arguments: Hashable) -> T:
        key = (derive, *arguments)
        if key not in self._results:
            self._results[key] = derive(self, *arguments)
        return self._results[key]


class References(Cached):
    """The references of consecutive examples, in one list. They are kept between systems."""

    def __init__(self, examples: list[Example], first: int = 0) -> None:
        self.first = first  # the position of the first example in its split
        groups = [references_of(example) for example in examples]
        self.examples = examples
        self.texts = list(chain.from_iterable(groups))
        self.counts = np.fromiter(map(len, groups), np.int64, len(groups))
        self.starts = np.cumsum(self.counts) - self.counts
        # For each reference, the index of its example.
        self.owners = np.repeat(np.arange(len(groups)), self.counts)

    def best(self, scores: NDArray) -> Integers:
        """For each example, the index of its first reference with the highest score."""
        if len(self.texts) == len(self.examples):
            return self.starts
        return np.lexsort((-scores, self.owners))[self.starts]


class Block(Cached):
    """One system's responses to consecutive examples."""

    def __init__(self, references: References, responses: Sequence[Response]) -> None:
        self.references = references
        self.texts = list(map(nfc, map(_TEXT, responses)))


class PreparedSplit(list[Example], Cached):
    """A split's examples, with whatever metrics have prepared from them."""

    @classmethod
    def of(cls, examples: Sequence[Example]) -> "PreparedSplit":
        return examples if isinstance(examples, cls) else cls(examples)

    @cached_property
    def parts(self) -> list[References]:
        sizes = [sum(map(len, example.references)) for example in self]
        return [References(self[a:b], a) for a, b in cut(sizes, BLOCK_CHARACTERS)]

    @cached_property
    def references(self) -> list[str]:
        return list(chain.from_iterable(part.texts for part in self.parts))

    @cached_property
    def references_each(self) -> str:
        """How many references an example has, as a signature shows it."""
        counts = {count for part in self.parts for count in part.counts.tolist()}
        return str(counts.pop()) if len(counts) == 1 else "var"

    @cached_property
    def without_references(self) -> Integers:
        return np.flatnonzero([not example.references for example in self])

    def require_references(self) -> None:
        if self and len(self.without_references) == len(self):
            raise NotApplicable("The dataset has no references.")

    def blocks(self, responses: Sequence[Response]) -> Iterator[Block]:
        done = 0
        for part in self.parts:
            answers = responses[done : done + len(part.examples)]
            done += len(answers)
            # A capped run, or one far wordier than its references, needs parts of its own.
            for start, stop in cut(list(map(len, map(_TEXT, answers))), 8 * BLOCK_CHARACTERS):
                whole = stop - start == len(part.examples)
                first = part.first + start
                references = part if whole else References(part.examples[start:stop], first)
                yield Block(references, answers[start:stop])


def cut(sizes: list[int], limit: int) -> Iterable[tuple[int, int]]:
    """Consecutive ranges whose sizes add up to about the limit."""
    numbers = np.cumsum(np.add(sizes, 1)) // limit
    return pairwise([*np.flatnonzero(np.diff(numbers, prepend=-1)).tolist(), len(sizes)])


class TextMetric(Metric):
    """A metric whose row for an example depends on that example's response alone."""

    width: int
    signature: str
    habits: Sequence[Habit] = ()  # of responses, which distort this metric
    Options: ClassVar[type[Struct]] = NoOptions

    def __init__(self, examples: Sequence[Example], options: Any) -> None:
        super().__init__(examples, options)
        self.split = PreparedSplit.of(examples)
        self.check_references()

    def check_references(self) -> None:
        self.split.require_references()

    def unscorable(self) -> Integers:
        """The positions of the examples that count for nothing, for lack of a reference."""
        return self.split.without_references

    @abstractmethod
    def rows(self, block: Block) -> NDArray:
        """(examples in the block, width)"""

    def measure(self, responses: Sequence[Response]) -> Statistics:
        return measure_together([self], responses, self.progress)[0]


def measure_together(
    metrics: Sequence[TextMetric], responses: Sequence[Response], progress: Callable[[float], None]
) -> list[Statistics]:
    """The metrics, which must be of one split, take turns on each block."""
    # After one large array is freed, glibc keeps freed memory for the next block. Otherwise it
    # gives the memory back to the kernel and asks for it again, which takes a fifth of the time.
    np.empty(2**21)
    tables: list[Floats] = [np.empty((len(responses), metric.width)) for metric in metrics]
    done = 0
    for block in metrics[0].split.blocks(responses) if metrics else ():
        for metric, table in zip(metrics, tables, strict=True):
            table[done : done + len(block.texts)] = metric.rows(block)
        done += len(block.texts)
        progress(done / len(responses))
    texts = list(map(_TEXT, responses))
    return [_statistics(metric, rows, texts) for metric, rows in zip(metrics, tables, strict=True)]


def _statistics(metric: TextMetric, rows: Floats, texts: list[str]) -> Statistics:
    notes = [leave_out(rows, metric.unscorable())]
    if metric.habits:
        notes.append(note_habits(metric.habits, texts, metric.split.references))
    return Statistics(rows, metric.signature, " ".join(filter(None, notes)))


def leave_out(rows: Floats, positions: Integers, lacking: str = "reference") -> str:
    """Sets these examples' rows to NaN, and gives the note that says so."""
    positions = positions[positions < len(rows)]
    rows[positions] = np.nan
    note = f"It leaves out {len(positions):,} of {len(rows):,} examples, which have no {lacking}."
    return note if len(positions) else ""
