"""What a table of ratings turned out to hold, so that its owner can see a misreading."""

import numpy as np

from evalsite.corpus.reading import counted
from evalsite.judgements.keys import count
from evalsite.judgements.table import Judgements

_MOST_RANGES = 3


def overview(table: Judgements) -> str:
    people = len([*filter(None, table.rater.distinct())])
    sizes = (
        f"{counted(count(table.unit.codes), 'example')}, "
        f"{counted(len(table.systems()), 'system')} and "
        f"{counted(people, 'annotator') if people else 'no named annotator'}"
    )
    ranges = {
        f"{np.nanmin(values):zg} to {np.nanmax(values):zg}": None
        for values in table.answers.values()
        if values.dtype == float and not table.has_preferences and not np.isnan(values).all()
    }
    if not 0 < len(ranges) <= _MOST_RANGES:
        return sizes
    return f"{sizes}, with ratings from {', or '.join(ranges)}"
