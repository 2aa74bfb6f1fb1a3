"""A question whose answer is one or several words. A system has a score for each: its share."""

import numpy as np
from msgspec import UNSET, UnsetType
from msgspec.structs import replace

from evalsite.judgements.design import RatingDesign
from evalsite.judgements.question import Question
from evalsite.judgements.scale import Scale
from evalsite.judgements.table import Judgement, is_answered
from evalsite.stats.additive import Descriptive
from evalsite.stats.agreement import Agreement
from evalsite.stats.column import Column
from evalsite.stats.samples import Floats


class Label(Question, frozen=True):
    words: tuple[str, ...] = ()
    # The words of which a smaller share is better.
    unwanted: tuple[str, ...] = ()
    several: bool = False  # An answer is then a list of words, which may be empty.
    # The words of which nobody has said whether more or less is better.
    unranked: tuple[str, ...] | UnsetType = UNSET

    def column_key(self, word: str) -> str:
        return f"{self.key}: {word}"

    def columns(self, design: RatingDesign) -> list[Column]:
        """Agreement is on the choice among all the words, so only the first column has it."""
        if self.several:
            return [self._share(design, word) for word in self.words]
        numbers = {word: float(number) for number, word in enumerate(self.words)}
        answers = design.answers(self.key).tolist()
        chosen = np.array([numbers.get(answer, np.nan) for answer in answers], float)
        agreement = Scale(self.key, self.title, level="nominal").agreement(design, chosen)
        columns = []
        for word, number in numbers.items():
            values = np.where(np.isnan(chosen), np.nan, 100.0 * (chosen == number))
            column = self._column(design, word, values, agreement)
            columns.append(replace(column, agreement=None) if number else column)
        return columns

    def about(self, system: str, row: Judgement) -> str:
        if self.several and row.system == system and self.key in row.answers:
            return " + ".join(row.answers[self.key]) or "none"
        return super().about(system, row)

    def _scale(self, word: str) -> Scale:
        title = f"{self.title or self.key}: {word} (%)"
        return Scale(self.column_key(word), title, (0, 100), "nominal", word not in self.unwanted)

    def _share(self, design: RatingDesign, word: str) -> Column:
        """Where several may be chosen, each word is a question of yes or no."""
        answers, scale = design.answers(self.key), self._scale(word)
        given, values = is_answered(answers), np.full(len(answers), np.nan)
        values[given] = [100 * (word in answer) for answer in answers[given].tolist()]
        return self._column(design, word, values, scale.agreement(design, values))

    def _column(self, design: RatingDesign, word: str, values: Floats, found: Agreement) -> Column:
        column = self._scale(word).means(design, values, "nominal", found)
        if word in (self.unranked or ()):
            return replace(column, ranked=False, estimator=Descriptive())
        return column
