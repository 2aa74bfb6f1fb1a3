"""Stores a small site for later releases to open: `python -m tests.stored.make`, at each release.

Its dialogues are synthetic and its ratings simulated.
"""

import json
import shutil
import subprocess
import tempfile
from importlib.metadata import version
from pathlib import Path

from tests.support.site import EVALSITE, Site
from tests.support.visitors import SMALL_TRAINING, fill, open_study


def what_users_see(researcher):
    board = json.loads(researcher.get("leaderboard.json?split=3&size=32").content)
    return {
        "scores": {
            f"{system['name']} {key} {part}": score[part]
            for system in board["systems"]
            for key, score in system["scores"].items()
            for part in ["value", "low", "high", "n"]
        },
        "outputs": researcher.get("runs/3/export/").text.splitlines(),
        "ratings": researcher.get("studies/1/ratings.csv").text.splitlines(),
        "dialogue": researcher.get("datasets/1/export/").text.splitlines()[-1],
    }


def make(folder):
    with Site(folder / "site") as site:
        researcher, _ = fill(site)
        for annotator in open_study(site, 2):
            for _ in range(12):
                annotator.rate_one()
        training = SMALL_TRAINING | {"width": 32, "epochs": 6, "run_on_test": "on", "limit": 32}
        researcher.post("variants/new/train/", **training, dataset=1)
        site.finish_jobs()
        backup = folder / "backup"
        subprocess.run([*EVALSITE, "backup", backup, "--data", site.folder], check=True)
        (backup / "seen.json").write_text(json.dumps(what_users_see(researcher)))
    return backup


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        name = Path(__file__).parent / version("evalsite")
        print(shutil.make_archive(name, "xztar", make(Path(scratch))))
