"""The manual names only pages, headings, options and settings that exist."""

import re
from pathlib import Path

import click
import pytest

from evalsite.cli import main

ROOT = Path(__file__).parents[1]
PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")])


def prose(page):
    return re.sub(r"```.*?```", "", page.read_text(), flags=re.DOTALL)


def anchors(page):
    """As GitHub makes them."""
    headings = re.findall(r"^#+ (.*)", prose(page), re.MULTILINE)
    return {re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings}


def test_every_link_leads_to_a_file_and_a_heading():
    broken = []
    for page in PAGES:
        for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose(page)):
            target = page.parent / path if path else page
            if not target.exists() or (anchor and anchor not in anchors(target)):
                broken.append(f"{page.name}: {path}#{anchor}")
    assert broken == []


def test_the_readme_lists_every_page():
    readme = (ROOT / "README.md").read_text()
    assert [page.name for page in ROOT.glob("docs/*.md") if f"docs/{page.name}" not in readme] == []


@pytest.mark.parametrize("name", main.list_commands(click.Context(main)))
def test_the_examples_of_a_command_use_only_its_options(name):
    command = main.get_command(click.Context(main), name)
    known = {option for one in command.params for option in one.opts + one.secondary_opts}
    text = "\n".join(page.read_text() for page in PAGES).replace("\\\n", "")
    examples = re.findall(rf"\bevalsite {name}\b[^`#\n]*", text)
    assert examples, "the manual never shows this command"
    assert set(re.findall(r"--[a-z][\w-]*", " ".join(examples))) - known - {"--help"} == set()


def test_every_variable_is_read_somewhere():
    folders = ["evalsite", "generators", "tests"]
    code = "".join(path.read_text() for name in folders for path in (ROOT / name).rglob("*.py"))
    named = {name for page in PAGES for name in re.findall(r"EVALSITE_\w+", page.read_text())}
    assert {name for name in named if name not in code} == set()
