"""One file's judgements, whether they are ratings or preferences."""

import numpy as np
from msgspec import Struct
from msgspec.structs import replace

from evalsite.corpus.table import Table
from evalsite.judgements.labels import Labels
from evalsite.judgements.names import checked_names
from evalsite.judgements.table import Answers, Judgements
from evalsite.stats.samples import Codes

MOST_CRITERIA = 50
COLUMNS = {
    "id": "unit",
    "annotator": "rater",
    "dialogue_id": "dialogue",
    "response_id": "response",
    "system_a": "system",
    "system_b": "opponent",
}


class RatedTable(Struct):
    """One file's judgements, with the table that they came from."""

    judgements: Judgements
    table: Table
    found: dict[str, int]  # each field's column
    rows: Codes  # each judgement's row
    texts: Labels | None  # each judgement's response, if the table has them
    keys: list[int]  # the columns that tell the examples apart, where no ids do
    wordings: dict[str, str] = {}  # by id, the questions of a survey with a column for each
    opponent_texts: Labels | None = None

    def each_side(self) -> "RatedTable":
        """With a row for each response that was shown, where two were compared."""
        if self.texts is None or self.opponent_texts is None:
            return self
        own = self.judgements
        both = replace(
            own[np.tile(np.arange(len(own)), 2)], system=Labels.stacked([own.system, own.opponent])
        )
        texts = Labels.stacked([self.texts, self.opponent_texts])
        return replace(
            self, judgements=both, rows=np.tile(self.rows, 2), texts=texts, opponent_texts=None
        )


def by_criterion(
    table: Table, found: dict[str, int], answers: dict[str, Answers], rows: Codes
) -> dict[str, Answers]:
    """In a long table one column names the criterion, and pooling its rows would be wrong."""
    if (position := found.get("criterion")) is None:
        return answers
    names = Labels(*table.coded(position))[rows].renamed(str.lower)
    checked_names(table, "criterion", names, rows)
    if len(names.names) * len(answers) > MOST_CRITERIA:
        problem = f"'{table.header[position]}' names over {MOST_CRITERIA} criteria."
        raise table.source.error(None, problem)
    return {
        f"{one} {name}" if len(answers) > 1 else one: np.where(
            names.among([one]), values, np.nan if values.dtype == float else np.array(None)
        )
        for one in names.names
        for name, values in answers.items()
    }
