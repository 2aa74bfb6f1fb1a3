import re
import shlex
import subprocess
from pathlib import Path

from tests.support.site import EVALSITE

TUTORIAL = Path(__file__).parents[1] / "docs" / "tutorial.md"


def test_the_tutorials_commands_end_in_a_table(tmp_path):
    for line in re.findall(r"^evalsite (.*)", TUTORIAL.read_text(), re.MULTILINE):
        subprocess.run([*EVALSITE, *shlex.split(line)], cwd=tmp_path, check=True)
    table = (tmp_path / "table.tex").read_text()
    assert "{copier} & " in table
    assert "{echo} & " in table
