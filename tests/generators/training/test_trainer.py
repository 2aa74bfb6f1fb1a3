import math
import subprocess
import sys
from itertools import count

import msgspec
import pytest
import torch
from filelock import FileLock

from evalsite.corpus.model import Dataset, Dialogue, Turn
from evalsite.errors import InputError
from generators.training import trainer, workspace
from generators.training.built_in import BuiltIn
from generators.training.recipe import Outcome, Recipe
from generators.training.splits import choose_splits
from generators.training.trainer import train
from tests.generators.neural import tiny

DATA = tiny.varied_dialogues(20)
RECIPE = Recipe("hred-copy", graph=True, width=16, epochs=3, batch_size=8)  # 15 steps


class Killed(BaseException):
    pass


def dying_at(step):
    def report(point):
        if point.step == step:
            raise Killed

    return report


def weights(folder):
    return (folder / "model.safetensors").read_bytes()


def losses(curve):
    return [(point.step, point.train_loss, point.dev_loss) for point in curve]


@pytest.fixture(scope="module")
def undisturbed(tmp_path_factory):
    folder = tmp_path_factory.mktemp("undisturbed")
    return folder, train(DATA, RECIPE, folder)


@pytest.fixture
def saving_every_step(monkeypatch):
    monkeypatch.setattr(trainer, "SAVE_SECONDS", 0)
    monkeypatch.setattr(trainer, "MAX_SAVING_SHARE", math.inf)


def test_progress_runs_to_the_end_and_is_stored(undisturbed):
    folder, outcome = undisturbed
    assert [point.step for point in outcome.curve] == list(range(1, 16))
    assert (outcome.curve[-1].fraction, outcome.curve[-1].epoch) == (1, 3)
    assert outcome.curve[-1].train_loss < outcome.curve[0].train_loss
    assert msgspec.json.decode((folder / "training.json").read_bytes(), type=Outcome) == outcome


def test_the_seed_decides_the_weights_and_test_does_not(undisturbed, tmp_path):
    with_test = tiny.varied_dialogues(20, splits=("train", "dev", "test"))
    train(with_test, RECIPE, tmp_path / "same")
    train(DATA, msgspec.structs.replace(RECIPE, seed=1), tmp_path / "other")
    assert weights(tmp_path / "same") == weights(undisturbed[0]) != weights(tmp_path / "other")


@pytest.mark.usefixtures("saving_every_step")
def test_a_run_that_is_killed_twice_ends_exactly_as_one_that_is_not(undisturbed, tmp_path):
    for step in (7, 15):
        with pytest.raises(Killed):
            train(DATA, RECIPE, tmp_path, dying_at(step))
    assert not (tmp_path / "evalsite.json").exists()
    (tmp_path / ".resume" / "state.draft").write_bytes(b"half a save")
    points = []
    train(DATA, RECIPE, tmp_path, points.append)
    assert weights(tmp_path) == weights(undisturbed[0])
    assert losses(points) == losses(undisturbed[1].curve)
    assert not (tmp_path / ".resume").exists()


def test_it_resumes_after_sigkill(undisturbed, tmp_path, request, monkeypatch):
    script = f"""
import math, os, pathlib, torch
from {__name__} import DATA, RECIPE, trainer
torch.set_num_threads({torch.get_num_threads()})
trainer.SAVE_SECONDS, trainer.MAX_SAVING_SHARE = 0, math.inf
out = pathlib.Path({str(tmp_path)!r})
trainer.train(DATA, RECIPE, out, lambda point: point.step == 9 and os.kill(os.getpid(), 9))
"""
    assert (
        subprocess.run([sys.executable, "-c", script], cwd=request.config.rootpath).returncode == -9
    )
    steps, learn = [], trainer.Optimiser.learn
    monkeypatch.setattr(trainer.Optimiser, "learn", lambda *a: steps.append(a[2]) or learn(*a))
    train(DATA, RECIPE, tmp_path)
    assert steps == list(range(9, 15))
    assert weights(tmp_path) == weights(undisturbed[0])


@pytest.mark.usefixtures("saving_every_step")
def test_a_time_limit_counts_over_restarts(tmp_path, monkeypatch):
    now, learn = [0], trainer.Optimiser.learn

    def slowly(*arguments):
        now[0] += 10
        return learn(*arguments)

    monkeypatch.setattr(trainer, "monotonic", lambda: now[0])
    monkeypatch.setattr(trainer.Optimiser, "learn", slowly)
    recipe = Recipe(width=16, minutes=2)
    with pytest.raises(Killed):
        train(DATA, recipe, tmp_path, dying_at(5))
    now[0] += 10_000  # while nothing ran
    last = train(DATA, recipe, tmp_path).curve[-1]
    assert (last.step, last.seconds) == (12, 120)


def test_a_finished_run_is_replayed_and_not_repeated(undisturbed):
    folder, outcome = undisturbed
    written, points = (folder / "model.safetensors").stat().st_mtime_ns, []
    assert train(DATA, RECIPE, folder, points.append) == outcome
    assert tuple(points) == outcome.curve
    assert (folder / "model.safetensors").stat().st_mtime_ns == written
    assert not (folder / ".resume").exists()


def test_the_weights_with_the_lowest_dev_loss_are_kept(tmp_path):
    # Dev answers otherwise, so it first gains from training and then loses.
    turns = (Turn("user", "Thanks!"), Turn("system", "welcome You at at ."))
    data = Dataset([*tiny.four_dialogues().splits["train"], Dialogue("x", turns, "dev")])
    outcome = train(data, Recipe("bilstm", width=16, epochs=60), tmp_path)
    scored = [point.dev_loss for point in outcome.curve if point.dev_loss]
    assert outcome.best.dev_loss == min(scored) < scored[-1] - 0.1
    likelihood = tiny.generator(tmp_path).respond(data.examples("dev"))[0].likelihood
    assert likelihood.loss / likelihood.tokens == pytest.approx(min(scored), abs=1e-4)


def test_patience_ends_training_once_dev_stops_improving_even_after_a_kill(tmp_path):
    recipe = Recipe("bilstm", width=16, patience=2, batch_size=8, learning_rate=0.008)
    outcome = train(DATA, recipe, tmp_path / "whole")
    scored = [point for point in outcome.curve if point.dev_loss]
    assert [point.step for point in scored] == list(range(30, outcome.curve[-1].step + 1, 30))
    dev = [point.dev_loss for point in scored]
    gained = [loss <= 0.99 * min(dev[:i]) for i, loss in enumerate(dev) if i]
    assert gained.count(False) == 2 and gained[0] and not gained[-1]
    assert outcome.best.dev_loss == min(dev)

    with pytest.MonkeyPatch.context() as patch, pytest.raises(Killed):
        patch.setattr(trainer, "SAVE_SECONDS", 0)
        patch.setattr(trainer, "MAX_SAVING_SHARE", math.inf)
        train(DATA, recipe, tmp_path / "killed", dying_at(scored[-2].step))
    assert losses(train(DATA, recipe, tmp_path / "killed").curve) == losses(outcome.curve)
    assert weights(tmp_path / "killed") == weights(tmp_path / "whole")


@pytest.mark.usefixtures("saving_every_step")
def test_nothing_is_overwritten(undisturbed, tmp_path):
    with pytest.raises(Killed):
        train(DATA, RECIPE, tmp_path / "half", dying_at(2))
    for folder in (undisturbed[0], tmp_path / "half"):
        for data, recipe in [(DATA, Recipe()), (tiny.varied_dialogues(21), RECIPE)]:
            with pytest.raises(InputError, match="other settings or data"):
                train(data, recipe, folder)
    with pytest.raises(InputError, match="already holds something"):
        train(DATA, RECIPE, tmp_path)


def test_two_processes_never_share_a_folder(tmp_path, monkeypatch):
    monkeypatch.setattr(workspace, "LOCK_WAIT_SECONDS", 0.01)
    with (
        FileLock(tmp_path / ".resume" / "lock"),
        pytest.raises(InputError, match="Another process"),
    ):
        train(DATA, RECIPE, tmp_path)


def test_without_dev_whole_training_dialogues_are_held_out_by_seed():
    data = tiny.varied_dialogues(30, splits=("train", "test"))
    splits = choose_splits(data, seed=1)
    held = {example.dialogue_id for example in splits.dev}
    assert (len(held), len(splits.dev), len(splits.training), splits.held_out) == (3, 6, 54, True)
    assert not held & {example.dialogue_id for example in splits.training}
    assert {example.dialogue.split for example in splits.dev} == {"train"}
    assert choose_splits(data, seed=1).dev == splits.dev != choose_splits(data, seed=2).dev


def test_the_vocabulary_comes_from_training_alone(tmp_path):
    dev = tiny.dialogue("x", "dev", "Zanzibar", "noon", city="Quito")
    train(Dataset([*DATA.splits["train"], dev]), Recipe(width=16, epochs=0.1), tmp_path)
    manifest = (tmp_path / "evalsite.json").read_text().lower()
    assert "welcome" in manifest
    assert "zanzibar" not in manifest
    assert "quito" not in manifest


@pytest.mark.parametrize(
    ("dialogues", "message"),
    [
        ([tiny.dialogue("a", "test", "Rex", "7")], "needs a split named 'train'.*has: test"),
        ([tiny.dialogue("a", "train", "Rex", "7")], "at least two training dialogues"),
        ([Dialogue("a", (Turn("system", " "),), "train")], "no system turn with any text"),
    ],
)
def test_data_that_cannot_teach_is_refused(tmp_path, dialogues, message):
    with pytest.raises(InputError, match=message):
        train(Dataset(dialogues), RECIPE, tmp_path)


def test_out_of_memory_halves_the_batch_and_keeps_the_gradient(tmp_path, monkeypatch):
    loss, limit = BuiltIn.loss, [8]

    def limited(self, items, step):
        self.model.eval()  # noise would depend on how the batch is cut
        if len(items) > limit[0]:
            raise torch.OutOfMemoryError
        return loss(self, items, step)

    monkeypatch.setattr(BuiltIn, "loss", limited)
    whole = train(DATA, RECIPE, tmp_path / "whole")
    limit[0] = 3
    parts = train(DATA, RECIPE, tmp_path / "parts")
    assert parts.best.dev_loss == pytest.approx(whole.best.dev_loss, abs=1e-3)
    limit[0] = 0
    with pytest.raises(InputError, match="too little memory"):
        train(DATA, RECIPE, tmp_path / "none")


def test_a_diverged_run_stops_and_leaves_no_checkpoint(tmp_path, monkeypatch):
    loss, calls = BuiltIn.loss, count()

    def diverging(self, items, step):
        found = loss(self, items, step)
        return found._replace(nats=found.nats * (math.nan if next(calls) == 2 else 1))

    monkeypatch.setattr(BuiltIn, "loss", diverging)
    with pytest.raises(InputError, match="diverged at step 3"):
        train(DATA, RECIPE, tmp_path)
    assert not (tmp_path / "model.safetensors").exists()
