import pytest

from generators.training.presets import Tuning
from generators.training.recipe import Progress, Recipe
from generators.training.schedule import Schedule, stalled_epochs


def ends(*losses, f1=()):
    scores = f1 or [None] * len(losses)
    return [
        Progress(50 * epoch, 0, epoch, 0, 1.0, loss, dev_act_f1=score)
        for epoch, (loss, score) in enumerate(zip(losses, scores, strict=True), 1)
    ]


def test_an_epoch_must_lower_the_best_loss_by_a_hundredth_or_raise_f1():
    assert stalled_epochs(ends(2.0, 1.0, 0.995, 1.2, 1.0, 0.9)) == 3
    assert stalled_epochs(ends(1.0, 1.1, 1.2, f1=[50, 60, 60])) == 1


def test_each_epoch_without_gain_quarters_the_rate_and_uses_up_patience():
    curve = []
    schedule = Schedule(Recipe(patience=2), Tuning(0.8, 1, warm_up=0.008), 50, curve)
    assert [schedule.rate(step, 0) for step in (0, 1, 3, 500)] == pytest.approx(
        [0.2, 0.4, 0.8, 0.8]
    )
    curve += ends(2.0, 2.0)
    assert (schedule.rate(100, 0), schedule.fraction(100, 0)) == (0.2, 0.5)


def test_a_limit_in_epochs_still_holds_beside_patience():
    assert Schedule(Recipe(patience=2, epochs=3), Tuning(1, 1, 0.1), 10, []).fraction(30, 0) == 1
