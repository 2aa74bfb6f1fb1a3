"""A column of texts that repeat, held as each distinct text once and a number for each row."""

from collections.abc import Callable, Collection, Iterable, Sequence
from itertools import count

import numpy as np
from msgspec import Struct

from evalsite.stats.samples import Codes, Mask, renumber


class Labels(Struct, frozen=True, eq=False):
    """Row i holds `names[codes[i]]`. Names are distinct, and some may be in no row."""

    names: Sequence[str]
    codes: Codes

    @classmethod
    def of(cls, texts: Iterable[str]) -> "Labels":
        texts = list(texts)
        numbers = dict(zip(dict.fromkeys(texts), count()))
        return cls(list(numbers), np.fromiter(map(numbers.__getitem__, texts), np.intp, len(texts)))

    @classmethod
    def coded(cls, names: Iterable[str], codes: Codes) -> "Labels":
        """Here `names` may repeat."""
        distinct = cls.of(names)
        return cls(distinct.names, distinct.codes[codes])

    @classmethod
    def filled(cls, text: str, rows: int) -> "Labels":
        return cls([text], np.zeros(rows, np.intp))

    @classmethod
    def stacked(cls, columns: Sequence["Labels"]) -> "Labels":
        """The rows of each in turn."""
        starts = np.cumsum([0, *(len(column.names) for column in columns)])
        codes = [column.codes + start for column, start in zip(columns, starts, strict=False)]
        return cls.coded((name for one in columns for name in one.names), np.concatenate(codes))

    def __len__(self) -> int:
        return len(self.codes)

    def __getitem__(self, rows: Mask | Codes | slice) -> "Labels":
        return Labels(self.names, self.codes[rows])

    def tolist(self) -> list[str]:
        return np.array(self.names, object)[self.codes].tolist()

    def among(self, wanted: Collection[str]) -> Mask:
        found = np.fromiter(map(wanted.__contains__, self.names), bool, len(self.names))
        # Most often all the rows are alike in this, and looking at each is then not needed.
        return (
            found[self.codes] if 0 < found.sum() < len(found) else np.full(len(self), found.any())
        )

    def renamed(self, new_name: Callable[[str], str]) -> "Labels":
        return Labels.coded(map(new_name, self.names), self.codes)

    def replaced(self, rows: Mask, text: str) -> "Labels":
        return Labels.coded([*self.names, text], np.where(rows, len(self.names), self.codes))

    def distinct(self) -> list[str]:
        """The names that some row has."""
        return [self.names[code] for code in renumber(self.codes)[0].tolist()]

    def sorted(self) -> "Labels":
        """With only the names in use, in order, so that codes don't depend on the rows' order."""
        order = sorted(renumber(self.codes)[0].tolist(), key=self.names.__getitem__)
        places = np.zeros(len(self.names), np.intp)
        places[order] = np.arange(len(order))
        return Labels([self.names[code] for code in order], places[self.codes])
