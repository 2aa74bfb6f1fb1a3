import shutil

import pytest
from click.testing import CliRunner

from evalsite.cli import main
from evalsite.corpus.native import write_dataset
from evalsite.corpus.outputs import read_outputs
from generators.base import Setup
from generators.echo import Echo
from generators.huggingface.generator import HuggingFace
from generators.settings import Decoding, Prompt, Settings
from tests.generators.samples import DIALOGUE, EXAMPLES, TEXTS, save_checkpoint


@pytest.fixture
def generate(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with (tmp_path / "data.jsonl").open("wb") as file:
        write_dataset(file, [DIALOGUE])

    def run(model, options=""):
        arguments = ["generate", model, "data.jsonl", "--out", "out.jsonl", *options.split()]
        return CliRunner().invoke(main, arguments, catch_exceptions=False)

    return run


def test_a_baseline_writes_outputs_that_can_be_read_back(generate, tmp_path):
    result = generate("echo")
    assert (result.exit_code, result.stdout) == (0, "")
    assert [r.text for r in read_outputs(tmp_path / "out.jsonl", EXAMPLES)] == TEXTS[::2]


def test_a_baseline_takes_the_options_of_a_model_and_says_that_it_ignores_them(generate, tmp_path):
    result = generate("echo", "--beams 2 --no-acts --max-new-tokens 1")
    assert result.exit_code == 0 and "echo has no settings" in result.stderr
    assert [r.text for r in read_outputs(tmp_path / "out.jsonl", EXAMPLES)] == TEXTS[::2]


def test_a_limit_takes_the_first_examples(generate, tmp_path):
    generate("echo", "--limit 2")
    assert [r.text for r in read_outputs(tmp_path / "out.jsonl", EXAMPLES[:2])] == TEXTS[:4:2]


@pytest.mark.parametrize(
    ("model", "options", "settings"),
    [
        ("model", "--beams 2", Settings(Decoding("beam", 5, beams=2))),
        (
            "model.zip",
            "--temperature 0.7 --seed 3 --history-turns 1 --instruction Reply.",
            Settings(Decoding("sample", 5, temperature=0.7), Prompt("Reply.", 1), seed=3),
        ),
    ],
)
def test_a_checkpoint_runs_with_the_options(generate, tmp_path, model, options, settings):
    save_checkpoint(tmp_path / "model")
    shutil.make_archive("model", "zip", tmp_path, "model")
    assert generate(model, f"--max-new-tokens 5 {options}").exit_code == 0
    expected = HuggingFace(Setup(settings, tmp_path / "model")).respond(EXAMPLES)
    # A model with random weights writes special tokens too.
    assert read_outputs(tmp_path / "out.jsonl", EXAMPLES, columns={"keep": "yes"}) == expected


@pytest.mark.parametrize(
    ("model", "options", "message"),
    [
        ("./absent", "", "no file, folder or baseline (echo, template, retrieval)"),
        ("data.jsonl", "", "no zip or tar"),
        (".", "", "no config.json"),
        ("template", "", "this dataset has none"),
        ("retrieval", "", "no split named 'train'"),
        ("echo", "--split dev", "It has: test"),
        ("echo", "--strategy greedy --top-p 0.9", "greedy and sample at once"),
        ("echo", "--beams 0", "Beams must be"),
        ("echo", "--out data.jsonl", "one of the inputs"),
    ],
)
def test_bad_input_gets_one_message_and_writes_nothing(generate, tmp_path, model, options, message):
    result = generate(model, options)
    assert result.exit_code == 1 and message in result.stderr
    assert [path.name for path in tmp_path.iterdir()] == ["data.jsonl"]


def test_an_interrupted_run_leaves_the_earlier_file_as_it_was(generate, tmp_path, monkeypatch):
    def interrupt(self, examples):
        raise KeyboardInterrupt

    (tmp_path / "out.jsonl").write_text("earlier")
    monkeypatch.setattr(Echo, "respond", interrupt)
    assert generate("echo").exit_code == 1
    assert (tmp_path / "out.jsonl").read_text() == "earlier"
    assert len(list(tmp_path.iterdir())) == 2


def test_outputs_may_lie_beside_a_model_but_never_replace_it(generate, tmp_path):
    save_checkpoint(tmp_path / "model", "gpt2")
    weights = (tmp_path / "model" / "model.safetensors").read_bytes()
    assert "one of the inputs" in generate("model", "--out model/model.safetensors").stderr
    assert (tmp_path / "model" / "model.safetensors").read_bytes() == weights
    (tmp_path / "model" / "out.jsonl").write_text("earlier")
    assert generate("model", "--out model/out.jsonl --limit 1").exit_code == 0
