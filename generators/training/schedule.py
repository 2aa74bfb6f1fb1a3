"""When training ends, and how fast it learns on the way."""

import math
from collections.abc import Sequence

from generators.training.presets import Tuning
from generators.training.recipe import DEFAULT_EPOCHS, Progress, Recipe

MIN_GAIN = 0.01  # An epoch improves on dev if it lowers the best loss by this share.
SLOWING = 4  # Each epoch that does not improve divides the learning rate by this.
MIN_STEPS = 30  # Shorter epochs are counted in groups, since one of them may gain too little.


def learning_rate(tuning: Tuning, before: float, after: float) -> float:
    """For the step between two fractions: up in a line over the warm-up, then down to 0."""
    rising, falling = after / tuning.warm_up, (1 - before) / (1 - tuning.warm_up)
    return tuning.learning_rate * max(min(rising, falling, 1.0), 0.0)


def stalled_epochs(ends: Sequence[Progress]) -> int:
    """Of the points at the ends of epochs, those with no better F1 and no clearly lower loss."""
    stalled, best_f1, best_loss = 0, (0.0, 0.0), math.inf
    for point in ends:
        f1, loss = point.rank_key[:2], -point.rank_key[2]
        stalled += f1 <= best_f1 and loss > (1 - MIN_GAIN) * best_loss
        best_f1, best_loss = max(best_f1, f1), min(best_loss, loss)
    return stalled


class Schedule:
    """Reads the curve as it grows, so a resumed run needs no other state."""

    def __init__(
        self, recipe: Recipe, tuning: Tuning, epoch_steps: int, curve: Sequence[Progress]
    ) -> None:
        self.patience, self.tuning = recipe.patience, tuning
        self.epoch_steps, self.curve = epoch_steps, curve
        self.check_steps = epoch_steps * math.ceil(MIN_STEPS / epoch_steps)
        epochs = recipe.epochs or (None if recipe.minutes or recipe.patience else DEFAULT_EPOCHS)
        self.max_steps = math.ceil(epochs * epoch_steps) if epochs else math.inf
        self.max_seconds = 60 * recipe.minutes if recipe.minutes else math.inf

    def fraction(self, step: int, seconds: float, newest: Sequence[Progress] = ()) -> float:
        """How much of the nearest limit is used. `newest` are points not yet on the curve."""
        waited = self._stalled(newest) / self.patience if self.patience else 0
        return min(max(step / self.max_steps, seconds / self.max_seconds, waited), 1.0)

    def rate(self, step: int, seconds: float) -> float:
        if not self.patience:
            after = max(self.fraction(step + 1, seconds), 1e-4)
            return learning_rate(self.tuning, self.fraction(step, seconds), after)
        # The length is not known, so the warm-up is that of a run of the default length.
        rising = (step + 1) / (self.tuning.warm_up * DEFAULT_EPOCHS * self.epoch_steps)
        return self.tuning.learning_rate * min(rising, 1.0) / SLOWING ** self._stalled()

    def checks_patience(self, step: int) -> bool:
        return bool(self.patience) and step % self.check_steps == 0

    def _stalled(self, newest: Sequence[Progress] = ()) -> int:
        return stalled_epochs([p for p in (*self.curve, *newest) if self.checks_patience(p.step)])
