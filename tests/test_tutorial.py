import re
import shlex
from pathlib import Path

from click.testing import CliRunner

from evalsite.cli import main

TUTORIAL = (Path(__file__).parents[1] / "docs" / "tutorial.md").read_text()


def test_the_tutorials_commands_print_its_board_and_end_in_a_table(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    printed = ""
    for line in re.findall(r"^evalsite (.*)", TUTORIAL, re.MULTILINE):
        result = CliRunner().invoke(main, shlex.split(line), catch_exceptions=False)
        assert result.exit_code == 0, result.output
        printed += result.stdout
    assert re.search(r"```text\n(.*?)```", TUTORIAL, re.DOTALL)[1] in printed
    table = (tmp_path / "table.tex").read_text()
    assert "{copier} & " in table
    assert "{echo} & " in table
