"""The demo, from a package that was installed away from the checkout."""

import json
import re
import shutil
import subprocess
import sys
import sysconfig
from pathlib import Path

import pytest

from tests.support.site import Site, wait_for
from tests.support.visitors import Researcher

CHECKOUT = Path(__file__).parents[2]


@pytest.fixture(scope="module")
def from_a_wheel(tmp_path_factory):
    folder = tmp_path_factory.mktemp("wheel")
    subprocess.run([sys.executable, "-m", "build", "-qw", "-o", folder, CHECKOUT], check=True)
    return install(next(folder.glob("*.whl")), folder / "env")


def install(package, folder):
    """The dependencies are borrowed from here, since torch alone would take minutes."""
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", folder], check=True)
    pip = [sys.executable, "-m", "pip", "--python", folder / "bin" / "python"]
    subprocess.run([*pip, "install", "-q", "--no-deps", "--no-compile", package], check=True)
    # The .pth files of a folder that is added so are not read, so the checkout stays out of reach.
    [packages] = folder.glob("lib/*/site-packages")
    (packages / "borrowed.pth").write_text(sysconfig.get_path("purelib"))
    return folder


def test_an_install_from_git_has_the_wheel_s_files(from_a_wheel, tmp_path):
    if not (shutil.which("git") and (CHECKOUT / ".git").exists()):
        pytest.skip("this is not a git checkout")
    from_git = install(f"git+{CHECKOUT.as_uri()}", tmp_path / "env")
    ours, theirs = (
        {path.relative_to(folder) for path in folder.rglob("*")}
        for folder in (from_a_wheel, from_git)
    )
    assert ours == theirs, "Commit the files that are new, or that were deleted."


def test_the_demo_fills_its_board_and_invents_no_ratings(from_a_wheel, tmp_path):
    command, offline = [from_a_wheel / "bin" / "evalsite"], {"HF_HUB_OFFLINE": "1"}
    with Site(tmp_path / "site", "--demo", "--queue", "cpu", command=command, **offline) as site:
        wait_for(lambda: site.query("SELECT 1 FROM annotation_study WHERE NOT closed"))
        wait_for(lambda: len(site.query("SELECT 1 FROM runs_score WHERE metric = 'bleu'")) == 8)
        researcher = Researcher(site)
        board = json.loads(researcher.get("leaderboard.json").content)
        assert [board["systems"][n]["name"] for n in (0, -1)] == ["sim-fluent", "echo"]
        assert site.query("SELECT count(*) FROM annotation_judgementbatch") == [(0,)]

        page = researcher.get("").text + researcher.get("studies/1/preview/").text
        assert "Synthetic" in page
        for address in set(re.findall(r'"(/static/[^"]+)"', page)):
            assert researcher.client.get(address).status_code == 200
