"""Checks that two ways to a board give the same numbers."""

import io
import json
import shlex
import zipfile
from contextlib import chdir

import pytest
from click.testing import CliRunner

from evalsite.cli import main

CELL = ("value", "low", "high", "rank", "n", "common", "mark")


def numbers(board, renamed=None, whole_keys=False):
    def system(name):
        return (renamed or {}).get(name, name)

    def column(key):
        return key if whole_keys else key.split(": ")[-1]

    cells = {
        (system(row["name"]), column(key)): [cell[field] for field in CELL]
        for row in board["systems"]
        for key, cell in row["scores"].items()
        if cell["value"] is not None
    }
    tests = {
        (column(c["metric"]), *sorted([system(c["a"]), system(c["b"])])): [c["p"], c["p_adjusted"]]
        for c in board["comparisons"]
    }
    return cells | tests | {(column(k),): [a["alpha"]] for k, a in board["agreement"].items()}


def assert_round_trip(archive, folder, renamed=None, whole_keys=False):
    zipfile.ZipFile(io.BytesIO(archive)).extractall(folder)
    again = {}
    with chdir(folder):
        for line in (folder / "commands.sh").read_text().splitlines()[1:]:
            arguments = shlex.split(line)[1:]
            result = CliRunner().invoke(main, arguments)
            assert result.exit_code == 0, result.output
            again |= numbers(json.loads((folder / arguments[-1]).read_text()), renamed, whole_keys)
    shown = numbers(json.loads((folder / "leaderboard.json").read_text()), None, whole_keys)
    assert_same(again, shown)
    return shown


def assert_same(found, expected):
    assert found.keys() == expected.keys()
    for key, values in expected.items():
        assert found[key] == [
            pytest.approx(one, rel=1e-9, abs=1e-12) if isinstance(one, float) else one
            for one in values
        ], key
