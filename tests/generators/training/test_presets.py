"""Expected settings are those of the paper's section 4.2."""

import subprocess
import sys
from itertools import pairwise

import msgspec
import pytest
import torch
from safetensors.torch import load_file

from evalsite.errors import InputError
from generators.neural.checkpoint import load
from generators.training.built_in import BuiltIn
from generators.training.noise import denoising_weight, noised
from generators.training.presets import Tuning, tuning_for
from generators.training.recipe import Recipe
from generators.training.schedule import learning_rate
from generators.training.trainer import train
from generators.training.vectors import read_vectors
from tests.generators.neural import tiny

DATA = tiny.four_dialogues()


def test_the_paper_s_rate_and_batches():
    flat, hred = (tuning_for(Recipe(name, preset="paper")) for name in ("bert-copy", "hred"))
    assert (flat.learning_rate, flat.batch_size, hred.batch_size) == (1e-4, 16, 8)
    assert tuning_for(Recipe(preset="paper", batch_size=5)).batch_size == 5


def test_the_rate_warms_up_and_then_falls_in_a_line():
    rates = [learning_rate(Tuning(1.0, 1, warm_up=0.2), i / 10, (i + 1) / 10) for i in range(10)]
    assert rates == pytest.approx([0.5, 1, 1, 7 / 8, 6 / 8, 5 / 8, 4 / 8, 3 / 8, 2 / 8, 1 / 8])


def test_the_denoising_schedule():
    steps = (0, 15_000, 30_000, 65_000, 100_000, 200_000)
    assert [denoising_weight(s) for s in steps] == pytest.approx([1, 0.55, 0.1, 0.05, 0, 0])


def test_noise_drops_some_words_and_moves_the_rest_a_little():
    torch.manual_seed(0)
    places = [int(token.text) for token in noised(" ".join(map(str, range(1000))))]
    assert 860 < len(places) < 940
    assert places != sorted(places)
    assert all(a - b < 3 for a, b in pairwise(places))


@pytest.mark.parametrize("architecture", ["bilstm", "hred-copy"])
def test_only_the_paper_s_preset_denoises_and_only_in_training(architecture):
    def auxiliary(preset, step, training=True):
        recipe, examples = Recipe(architecture, preset=preset, width=8), DATA.examples("train")
        torch.manual_seed(0)
        learner = BuiltIn(recipe, tuning_for(recipe), examples)
        learner.model.train(training)
        with torch.no_grad():
            return float(learner.loss([learner.prepare(e, e.turn.text) for e in examples], step)[1])

    assert auxiliary("paper", 0) == pytest.approx(10 * auxiliary("paper", 30_000))
    assert auxiliary("paper", 0) > 0 == auxiliary("quick", 0) == auxiliary("paper", 0, False)


@pytest.mark.parametrize(("preset", "frozen"), [("quick", True), ("paper", False)])
def test_bert_starts_from_its_weights_and_learns(tmp_path, preset, frozen):
    recipe = Recipe(
        "bert", preset=preset, encoder=tiny.make_bert(tmp_path / "bert"), width=8, epochs=2
    )
    train(DATA, recipe, tmp_path / "out")
    before, after = (load_file(tmp_path / name / "model.safetensors") for name in ("bert", "out"))
    for name, same in [
        ("embeddings.word_embeddings", frozen),
        ("encoder.layer.0.output.dense", False),
    ]:
        old, new = before[f"{name}.weight"], after[f"encoder.bert.{name}.weight"]
        assert torch.equal(old, new) == same
        assert torch.allclose(old, new, atol=0.03)


def test_lstm_embeddings_start_from_fasttext_vectors(tmp_path):
    path = tmp_path / "words.vec"
    path.write_bytes(b"4 3\nFilm 1 2 -2 \r\nfilm 9 9 9\n\xff 0 0 0\noslo 2 0 4\n")
    train(DATA, Recipe(vectors=str(path), width=8, epochs=1, learning_rate=1e-8), tmp_path / "out")
    model, reader = load(tmp_path / "out")
    rows = model.encoder.words.weight[[reader.source_ids.words[w] for w in ("film", "oslo")]]
    assert (rows / rows[0, 0]).flatten().tolist() == pytest.approx([1, 2, -2, 2, 0, 4], abs=1e-4)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("2 3\nfilm 1 2\n", "line 2: expected a word and 3 numbers"),
        ("film 1 2\noslo 1 x\n", "line 2"),
        ("film 1 nan\n", "line 1"),
        ("1 2\nother 1 2\n", "no vector for any word"),
    ],
)
def test_a_bad_file_of_vectors_is_refused(tmp_path, content, message):
    (tmp_path / "words.vec").write_text(content)
    with pytest.raises(InputError, match=message):
        read_vectors(tmp_path / "words.vec", ["film", "oslo"])


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"architecture": "lstm"}, "Choose from: bilstm, "),
        ({"architecture": "huggingface"}, "Name the Hugging Face model"),
        ({"architecture": "huggingface", "base_model": "a/b", "graph": True}, "graph"),
        ({"preset": "slow"}, "quick, paper"),
        ({"epochs": 0}, "epochs must be between"),
        ({"minutes": float("nan")}, "minutes must be between"),
        ({"seed": -1}, "seed must be between"),
    ],
)
def test_a_bad_recipe_is_refused(fields, message):
    with pytest.raises(InputError, match=message):
        Recipe(**fields)


def test_a_recipe_names_its_variant_and_survives_storage():
    recipe = Recipe("bert-hred-copy", graph=True, seed=3)
    assert msgspec.json.decode(msgspec.json.encode(recipe), type=Recipe) == recipe
    assert recipe.name == "bert-hred-copy+graph"
    assert list(recipe.factors.values()) == ["bert", "yes", "yes", "yes", "3"]


def test_what_the_site_imports_needs_no_torch():
    modules = "generators.training.recipe, generators.neural.manifest, evalsite.cli.train"
    script = f"import sys, {modules}; sys.exit('torch' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", script]).returncode == 0
