"""A BLEURT column on the site, from a checkpoint with random weights, and its bundle."""

import io
import json
import os
import shutil
import subprocess
import zipfile
from pathlib import Path
from statistics import fmean

import pytest

from tests.metrics import bleurt_reference
from tests.support.site import EVALSITE, Site, migrated
from tests.support.visitors import fill

SHAPE = {"hidden_size": 32, "num_hidden_layers": 2, "num_attention_heads": 4}
SHAPE |= {"intermediate_size": 48, "max_position_embeddings": 128, "initializer_range": 0.2}


def bleurt_in(board):
    cells = {row["name"]: row["scores"]["bleurt"] for row in board["systems"]}
    [pair] = [one for one in board["comparisons"] if one["metric"] == "bleurt"]
    numbers = {(name, key): cells[name][key] for name in cells for key in ("value", "low", "high")}
    return numbers | {"difference": pair["difference"], "p": pair["p"]}


def test_the_site_its_bundle_and_bleurt_pytorch_give_the_same_numbers(tmp_path):
    model, bundle = tmp_path / "private" / "tiny-bleurt", tmp_path / "bundle"
    with Site(migrated(tmp_path / "site"), EVALSITE_BLEURT_MODEL=str(model)) as site:
        researcher, split = fill(site)
        examples = researcher.api("GET", f"splits/{split}/examples?limit=1000")["items"]
        references = [example["references"][0] for example in examples]
        save = {"folder": model, "texts": references, "tokenizer": "wordpiece", "vocabulary": 200}
        calls = [("save", save | {"shape": SHAPE})]
        for run in 1, 2:
            rows = map(json.loads, researcher.get(f"runs/{run}/export/").content.splitlines())
            pairs = {"references": references, "responses": [row["response"] for row in rows]}
            calls.append(("score", {"folder": model, "limit": 128, **pairs}))
        _, *expected = bleurt_reference.run(calls)

        researcher.api("PATCH", f"splits/{split}/scoring", metrics=["bleu", "bleurt"])
        site.finish_jobs()
        assert "BLEURT" in researcher.get("").text
        on_site = bleurt_in(researcher.get("leaderboard.json").json())
        archive = zipfile.ZipFile(io.BytesIO(researcher.get("bundle.zip").content))
    means = [fmean(one["scores"]) for one in expected]
    assert abs(means[0] - means[1]) > 1e-3
    assert [on_site["echo", "value"], on_site["template", "value"]] == pytest.approx(
        means, abs=1e-4
    )

    assert not any(b"private" in archive.read(name) for name in archive.namelist())
    archive.extractall(bundle)
    assert "bleurt.model is ./models/tiny-bleurt" in (bundle / "README.txt").read_text()
    shutil.copytree(model, bundle / "models" / "tiny-bleurt")
    path = f"{Path(EVALSITE[0]).parent}{os.pathsep}{os.environ['PATH']}"
    subprocess.run(["sh", "commands.sh"], cwd=bundle, env=os.environ | {"PATH": path}, check=True)
    again = bleurt_in(json.loads((bundle / "results-1.json").read_text()))
    assert again == pytest.approx(on_site, abs=1e-5)
