"""The whole job in a browser, on real data and a real checkpoint."""

import csv
import io
import json
import re
import zipfile

import pytest
import sacrebleu
from playwright.sync_api import expect

from evalsite.errors import InputError
from evalsite.inference import hub
from tests.journeys.rating.steps import rate_everything
from tests.support.site import serious_accessibility_faults

EXAMPLES = 24


@pytest.fixture
def checkpoint(tmp_path):
    try:
        folder = hub.fetch("google/flan-t5-small")
    except InputError as error:
        pytest.skip(f"the Hub is out of reach: {error}")
    with zipfile.ZipFile(tmp_path / "flan.zip", "w") as archive:
        for file in folder.iterdir():
            archive.write(file, f"flan-t5-small/{file.name}")
    return tmp_path / "flan.zip"


def follow(page, *names):
    for name in names:
        assert serious_accessibility_faults(page) == []
        page.get_by_role("link", name=name, exact=True).first.click()
        page.wait_for_load_state()


def download(page, name):
    with page.expect_download() as started:
        page.get_by_role("link", name=name, exact=True).click()
    return started.value.path().read_text()


def upload_with_an_interruption(page, checkpoint):
    """The connection drops after three pieces, and the page is reloaded."""
    offsets = []

    def note(route):
        offsets.append(int(route.request.headers["upload-offset"]))
        route.continue_() if len(offsets) <= 3 else route.abort()

    page.route("**/uploads/*/", note)
    page.get_by_label("Checkpoint", exact=True).set_input_files(checkpoint)
    expect(page.get_by_text("Connection lost")).to_be_visible()
    page.unroute("**/uploads/*/")
    page.once("dialog", lambda dialog: dialog.accept())
    page.reload()
    with page.expect_request(lambda request: request.method == "PUT") as first:
        page.get_by_label("Checkpoint", exact=True).set_input_files(checkpoint)
    assert int(first.value.headers["upload-offset"]) >= offsets[3] > 0


def test_from_uploads_to_a_table_for_a_paper(shared_data, checkpoint, site, new_page):
    page = new_page()
    page.goto(site.first_link)
    follow(page, "New project")
    page.get_by_label("Name", exact=True).fill("SGD")
    page.get_by_role("button", name="Create project").click()

    follow(page, "Upload a dataset")
    page.get_by_label("Files").set_input_files(shared_data / "sgd" / "sgd.zip")
    page.get_by_role("button", name="Import").click()
    for count in "15,490", "4,827", "4,510":  # from the data's own README
        expect(page.get_by_text(f"{count} examples")).to_be_visible()

    follow(page, "Add a variant")
    upload_with_an_interruption(page, checkpoint)
    page.get_by_label("Include the knowledge").uncheck()
    page.get_by_label("History turns").fill("2")
    page.get_by_label("Instruction").fill("Write the next reply.")
    expect(page.locator("#preview")).to_contain_text("Write the next reply.")
    page.get_by_label("Only the first examples").fill(str(EXAMPLES))
    page.get_by_role("button", name="Add variant").click()
    page.wait_for_url("**/runs/*/", timeout=300_000)
    expect(page.get_by_text(re.compile("Device: "))).to_be_visible(timeout=300_000)
    expect(page.get_by_text(f"{EXAMPLES} of {EXAMPLES} responses")).to_be_visible(timeout=300_000)
    outputs = [json.loads(line) for line in download(page, "Download outputs").splitlines()]
    assert len({row["response"] for row in outputs}) > EXAMPLES / 2

    follow(page, "Runs")  # the three baselines were started beside it
    expect(page.locator(".badge.done")).to_have_count(4, timeout=300_000)

    follow(page, "Studies", "New study")
    page.get_by_label("Examples", exact=True).fill("3")
    page.get_by_role("button", name="Create the study").click()
    follow(page, "Invite annotators")
    page.get_by_label("Names").fill("Tester")
    page.get_by_role("button", name="Add annotators").click()
    rate_everything(new_page(), page.get_by_label("Link of Tester").input_value())

    follow(page, "Leaderboard")
    assert serious_accessibility_faults(page) == []
    tables = {}
    for name in "JSON", "CSV", "LaTeX":
        page.get_by_text("Download", exact=True).first.click()
        tables[name] = download(page, name)

    board = json.loads(tables["JSON"])
    scores = {system["name"]: system["scores"] for system in board["systems"]}
    assert {"flan", "echo", "template", "retrieval"} <= set(scores)
    expected = sacrebleu.corpus_bleu(
        [row["response"] for row in outputs], [references(shared_data)]
    )
    assert scores["flan"]["bleu"]["value"] == pytest.approx(expected.score)
    assert scores["flan"]["rougeL"]["n"] == EXAMPLES
    criteria = {key.split(": ")[-1] for key in scores["template"]}
    assert {"entity_f1", "fluency", "adequacy", "intent_relevance", "correctness"} <= criteria
    assert all(0 < row["p"] <= 1 for row in board["comparisons"] if row["metric"] == "bleu")
    assert "flan" in [row[0] for row in csv.reader(io.StringIO(tables["CSV"]))]
    assert "\\toprule" in tables["LaTeX"]
    assert "Fluency" in tables["LaTeX"]


def references(shared_data):
    """Straight from the corpus, without Evalsite's reader."""
    with zipfile.ZipFile(shared_data / "sgd" / "sgd.zip") as archive:
        dialogues = json.loads(archive.read("test/dialogues_003.json"))
    turns = (turn for dialogue in dialogues for turn in dialogue["turns"])
    return [turn["utterance"] for turn in turns if turn["speaker"] == "SYSTEM"][:EXAMPLES]
