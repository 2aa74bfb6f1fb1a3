"""Stores a small site for later releases to open: `python -m tests.stored.make`, at each release.

Its dialogues are synthetic and its ratings simulated.
"""

import json
import shutil
import subprocess
import tempfile
import tomllib
from pathlib import Path

from tests.stored.every_kind import EveryKind
from tests.stored.script import Script
from tests.support.site import EVALSITE, Site
from tests.support.visitors import SMALL_TRAINING, Researcher, fill, open_study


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


def add_every_kind(site, scratch):
    """In a second project. Gives all that a later release needs to ask the same questions."""
    researcher = Researcher(site).new_project()
    token = site.python("""
from django.contrib.auth.models import User
from evalsite.api.models import Token
print(Token.issue(User.objects.get(), "script"))
""").strip()
    access = {"token": token, "project": 2}
    script = Script(researcher, site, **access)
    project = EveryKind(script, researcher, scratch)
    project.fill()
    values = script.read(project.paths)
    first = "/api/v1/projects/1"
    trained = f"generate {first}/variants/3/export {first}/datasets/1/export"
    commands = {f"{trained} --limit 32 --max-new-tokens 32": f"{first}/runs/3/export"}
    commands |= project.commands
    return {"access": access, "paths": project.paths, "values": values, "commands": commands}


def make(folder):
    with Site(folder / "site") as site:
        researcher, _ = fill(site)
        for annotator in open_study(site, 2):
            for _ in range(12):
                annotator.rate_one()
        training = SMALL_TRAINING | {"width": 32, "epochs": 6, "run_on_test": "on", "limit": 32}
        researcher.post("variants/new/train/", **training, dataset=1)
        site.finish_jobs()
        every_kind = add_every_kind(site, folder)
        backup = folder / "backup"
        subprocess.run([*EVALSITE, "backup", backup, "--data", site.folder], check=True)
        (backup / "seen.json").write_text(json.dumps(what_users_see(researcher)))
        (backup / "every-kind.json").write_text(json.dumps(every_kind))
    return backup


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        project = tomllib.loads((Path(__file__).parents[2] / "pyproject.toml").read_text())
        name = Path(__file__).parent / project["project"]["version"]
        assert not Path(f"{name}.tar.xz").exists(), f"{name.name} is stored already."
        print(shutil.make_archive(name, "xztar", make(Path(scratch))))
