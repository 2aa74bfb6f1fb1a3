"""A site with two systems' outputs, and its owner at the form of a new study."""

from itertools import count

import pytest

from tests.journeys.rating.steps import MARKUP, SCRIPTS
from tests.support.site import Site, migrated

FILL = f"""
from msgspec.structs import replace
from evalsite.accounts.links import first_user
from evalsite.corpus.native import encode
from evalsite.demo.dialogues import synthetic_dialogues
from evalsite.projects.importing import start_import
from evalsite.projects.models import Project, Role
from evalsite.projects.uploads import store_whole
from evalsite.runs.variants import add_outputs
from tests.support.site import wait_for

project, user = Project.objects.create(name="Lab", without_baselines=True), first_user()
project.memberships.create(user=user, role=Role.OWNER)
# Turns with slots, so that all five criteria apply.
dialogues = [d for d in synthetic_dialogues() if d.split == "test"]
cut = [replace(d, turns=d.turns[:4]) for d in dialogues]
cut = [d for d in cut if all(any(act.slot for act in e.acts) for e in d.examples())][:10]
file = store_whole(project, user, "data.jsonl", b"\\n".join(map(encode, cut)))
dataset = start_import(project, "Bookings", [file])
wait_for(lambda: not project.jobs.exclude(state="done").exists())
split = dataset.splits.get()
for name, text in [("hidden-one", {MARKUP!r}), ("hidden-two", {SCRIPTS!r})]:
    lines = (text + "\\n") * split.examples
    add_outputs(split, name, store_whole(project, user, name + ".txt", lines.encode()))
wait_for(lambda: not project.jobs.exclude(state="done").exists())
"""

numbers = count(1)


@pytest.fixture(scope="package")
def lab(tmp_path_factory):
    with Site(migrated(tmp_path_factory.mktemp("rating") / "site"), "--queue", "cpu") as site:
        site.python(FILL)
        yield site


@pytest.fixture(scope="module")
def signed_in(lab, browser):
    with browser.new_context() as context:
        context.new_page().goto(lab.new_link())
        return context.storage_state()


@pytest.fixture
def owner(lab, signed_in, new_page):
    page = new_page(storage_state=signed_in)
    page.goto(f"{lab.address}/projects/1/studies/new/")
    page.get_by_label("Name", exact=True).fill(f"hidden study {next(numbers)}")
    page.get_by_label("Examples", exact=True).fill("2")
    return page
