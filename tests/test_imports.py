import subprocess
import sys

import pytest

from evalsite.jobs.child import HANDLERS
from tests.support.served import numbered_dialogues

WEB_PROCESS = """
import sys
from evalsite.wsgi import application
import evalsite.server.launcher, evalsite.urls
from evalsite.metrics.registry import METRICS
from generators.registry import BASELINES, GENERATORS
[METRICS.load(name) for name in METRICS.names()], [GENERATORS.load(name) for name in BASELINES]
print(*sys.modules)
"""
COMMANDS = """
import sys
from evalsite.cli import main
for line in sys.argv[1:]:
    main(line.split(), standalone_mode=False)
print(*sys.modules)
"""
OUTLINE = """
import sys, torch
from evalsite.inference.outline import without_weights
with without_weights():
    layers = torch.nn.Sequential(torch.nn.Embedding(9, 4), torch.nn.LSTM(4, 4))
assert all(weights.is_meta for weights in layers.parameters())
print(*sys.modules)
"""
# Each takes longer to import than a command takes on a small input.
SLOW = {"django", "torch", "transformers", "polars", "matplotlib", "nltk", "sacrebleu", "httpx2"}
SLOW |= {"scipy.special", "scipy.sparse", "scipy.stats", "scipy.spatial"}


def imported_by(program, *arguments, folder=None):
    command = [sys.executable, "-c", program, *arguments]
    return set(subprocess.check_output(command, text=True, cwd=folder).split())


def test_the_web_process_imports_no_torch_and_nothing_slow_before_it_is_needed():
    modules = imported_by(WEB_PROCESS)
    assert "evalsite.runs.views.variants" in modules
    assert SLOW & modules <= {"django", "httpx2", "scipy.sparse"}


@pytest.mark.parametrize(
    ("lines", "needed"),
    [
        (["--help", "inspect d.jsonl", "export d.jsonl", "generate echo d.jsonl --out e"], set()),
        (["score d.jsonl a.txt b.txt", "ratings r.csv"], {"scipy.special"}),
    ],
)
def test_a_command_imports_only_what_it_needs(tmp_path, lines, needed):
    (tmp_path / "d.jsonl").write_text(numbered_dialogues(2))
    (tmp_path / "a.txt").write_text("You said: question 0\nIt's 7:30 & late...\n")
    (tmp_path / "b.txt").write_text("You asked.\nYou said so.\n")
    (tmp_path / "r.csv").write_text("id,system,fluency\nx,a,1\nx,b,2\ny,a,3\ny,b,5\n")
    assert SLOW & imported_by(COMMANDS, *lines, folder=tmp_path) == needed


def test_checking_a_checkpoints_shapes_does_not_import_torchs_compiler():
    assert "torch._dynamo" not in imported_by(OUTLINE)


def test_every_kind_of_job_has_its_code():
    assert all(callable(HANDLERS.load(kind)) for kind in HANDLERS.names())
