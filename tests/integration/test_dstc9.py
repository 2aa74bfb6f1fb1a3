"""From DSTC9's files to a published table, in a browser. Expected values: the data's README."""

import csv
import io
import json
import re
import subprocess
import zipfile

import pytest
from playwright.sync_api import expect

from tests.report.test_formats import compiled
from tests.support.site import EVALSITE, serious_accessibility_faults


def follow(page, *names):
    for name in names:
        page.get_by_role("link", name=name, exact=True).first.click()
        page.wait_for_load_state()


def choose(page, button="Apply", **labels):
    for name, label in labels.items():
        page.get_by_label(name.replace("_", " "), exact=True).select_option(label=label)
    with page.expect_navigation():
        page.get_by_role("button", name=button).click()


def retest(page, **labels):
    page.get_by_text("Test at").click()
    choose(page, "Test again", **labels)


def row(page, name):
    return page.get_by_role("row").filter(has=page.get_by_role("rowheader", name=name)).first


def download(page, name):
    page.get_by_text("Download", exact=True).click()
    with page.expect_download() as started:
        page.get_by_role("link", name=name, exact=True).click()
    return started.value.path().read_bytes()


def assert_fit_for_everybody(page):
    assert serious_accessibility_faults(page) == []
    page.emulate_media(color_scheme="dark")
    page.set_viewport_size({"width": 390, "height": 800})
    assert page.evaluate("document.documentElement.scrollWidth") == 390
    assert serious_accessibility_faults(page) == []
    page.emulate_media(color_scheme="light")
    page.set_viewport_size({"width": 1366, "height": 768})


def load(page, site, data):
    page.goto(site.first_link)
    follow(page, "New project")
    page.get_by_label("Name").fill("DSTC9")
    page.get_by_role("button", name="Create project").click()
    follow(page, "Upload a dataset")
    page.get_by_label("Files").set_input_files(data / "dataset.jsonl")
    page.get_by_role("button", name="Import").click()
    expect(page.get_by_text("1,981 examples").first).to_be_visible()

    follow(page, "Variants", "Add a variant", "Upload outputs")
    page.get_by_label("Outputs", exact=True).set_input_files(sorted((data / "outputs").iterdir()))
    page.get_by_role("button", name="Add").click()
    page.wait_for_url("**/runs/")
    home = page.url.removesuffix("runs/")
    page.goto(f"{home}studies/")
    site.finish_jobs()

    follow(page, "Import ratings")
    content = (data / "ratings.csv").read_bytes().replace(b"system", b"entrant", 1)
    file = {"name": "ratings.csv", "mimeType": "text/csv", "buffer": content}
    page.get_by_label("File", exact=True).set_input_files(file)
    page.get_by_label("Name").fill("Crowd")
    page.get_by_role("button", name="Import").click()
    follow(page, "Choose the columns")
    page.context.set_offline(True)
    page.get_by_label("System", exact=True).select_option("entrant")
    expect(page.get_by_text("The site is not answering")).to_be_visible()
    page.get_by_role("button", name="Read the file").click()
    expect(page.get_by_text("nothing was sent")).to_be_visible()
    page.context.set_offline(False)
    page.wait_for_url("**/*system=entrant*")
    page.reload()
    expect(page.get_by_role("region", name="What would be stored")).to_contain_text("baseline")
    assert_fit_for_everybody(page)
    page.get_by_role("button", name="Read the file").click()
    expect(page.get_by_text("'entrant' as system")).to_be_visible()  # with no reload
    page.goto(home)


def read_the_table(page, data):
    for expected in csv.DictReader((data / "expected.csv").read_text().splitlines()):
        bleu = row(page, expected["system"]).locator(".of-metric").first
        expect(bleu).to_contain_text(f"{float(expected['bleu']):.2f}")
    expect(page.locator(".verdict")).to_contain_text("team18 can't be told apart from team15")
    read_at_a_glance(page)
    expect(row(page, "echo")).to_contain_text("cheap baseline")
    expect(row(page, "team19")).to_contain_text(re.compile(r"4\.44.*n = 1,945.*common", re.DOTALL))
    expect(row(page, "Accuracy (Crowd)")).to_contain_text(re.compile(r"0\.261\s*0\.140"))
    expect(page.get_by_text("Left out: Slot error.")).to_be_visible()
    follow(page, "ROUGE-L ↑")
    retest(page, Baseline="baseline", Level="1%")
    expect(page.locator(".board tbody th").first).to_contain_text("team03")
    expect(row(page, "team03")).to_contain_text("+9.54△")
    assert_fit_for_everybody(page)
    retest(page, Level="5%")


def read_at_a_glance(page):
    page.set_viewport_size({"width": 1280, "height": 800})
    expect(page.locator(".verdict")).to_be_in_viewport(ratio=1)
    expect(page.locator(".board tbody tr").last).to_be_in_viewport(ratio=1)
    page.get_by_role("region", name="Leaderboard").focus()
    for key in "ArrowDown", "ArrowRight", "ArrowRight":
        page.keyboard.press(key)
    expect(page.locator("#details")).to_contain_text(
        re.compile(r"team18 · BLEU.*\[16\.13, 18\.02", re.DOTALL)
    )
    page.set_viewport_size({"width": 390, "height": 300})
    page.locator(".board td.score").last.focus()
    for heading in page.locator(".board thead a").last, page.locator(".board bdi").last:
        heading.click(trial=True)
    assert page.locator(".frame").evaluate("box => box.scrollTop && box.scrollLeft")
    page.set_viewport_size({"width": 1366, "height": 768})


def keep_a_view(page):
    page.get_by_text("Columns and systems", exact=True).click()
    for name in "echo", "ROUGE-2":
        page.get_by_label(name, exact=True).uncheck()
    assert_fit_for_everybody(page)
    with page.expect_navigation(url=re.compile("hide=echo")):
        page.get_by_role("button", name="Show these").click()
    page.get_by_text("Views", exact=True).click()
    follow(page, "Save these choices as a view")
    page.get_by_label("Name").fill("Paper")
    page.get_by_role("button", name="Save").dblclick()
    expect(page.get_by_text("1 of 12 systems is hidden").first).to_be_visible()
    assert not {b"echo", b"rouge2"} & set(re.split(rb"[,\s]", download(page, "CSV")))
    follow(page, "Plot")
    expect(page.locator(".scatter circle")).to_have_count(11)
    assert_fit_for_everybody(page)
    follow(page, "Leaderboard")


def look_closer(page):
    follow(page, "Significance")
    expect(page.locator(".plot circle")).to_have_count(12)
    expect(row(page, "team15 − team11")).to_contain_text("0.910")
    assert page.locator(".matrix .better").count() == page.locator(".matrix .worse").count() > 20
    assert_fit_for_everybody(page)

    follow(page, "team19 − team11")
    choose(page, Second="team03", Column="Accuracy (Crowd)")
    expect(row(page, "Accuracy (Crowd)")).to_contain_text(re.compile(r"1,924\s*0\.003"))
    differ, wins, losses, ties, *unrated = (
        int(text.replace(",", "")) for text in page.locator(".tally b").all_inner_texts()
    )
    assert (wins + losses, differ + ties, sum(unrated)) == (differ, 1924, 1981 - 1924)
    expect(page.locator(".said mark.differs").first).to_be_visible()
    assert_fit_for_everybody(page)

    follow(page, "Slices")
    expect(page.get_by_text("corrected for every pair in all 3")).to_be_visible()
    assert_fit_for_everybody(page)
    follow(page, "sf_spoken")
    expect(page.get_by_text("Only the 104 examples")).to_be_visible()
    follow(page, "Show all examples", "Examples")
    page.get_by_label("Search").fill("CHECK-IN at the grant hotel")
    choose(page, Only="With ratings")
    assert_fit_for_everybody(page)
    follow(page, "Example t4")
    expect(row(page, "baseline")).to_contain_text("5, 2, 4")
    assert_fit_for_everybody(page)

    follow(page, "Leaderboard", "Metrics and people")
    expect(row(page, "chrF")).to_contain_text("20,648")
    assert_fit_for_everybody(page)

    # DSTC9 has no grid of training runs, so these factors are made up.
    follow(page, "Ablations", "Set factors")
    for index, team in enumerate(["03", "11", "15", "20", "21", "23"]):
        page.get_by_label(f"team{team}").fill(f"half={'ba'[index // 3]}, seed={index % 3}")
    page.get_by_role("button", name="Save").click()
    expect(row(page, "BLEU")).to_contain_text(re.compile(r"2\.14.*3 / 0", re.DOTALL))
    assert_fit_for_everybody(page)
    follow(page, "Table")
    expect(page.get_by_role("heading", name="Spread over seeds")).to_be_visible()


def export(page, folder):
    assert "Missing character" not in compiled(download(page, "LaTeX"), folder)
    assert download(page, "Interval plot, PDF").startswith(b"%PDF")
    assert b">team03</text>" in download(page, "Significance matrix, SVG")
    assert "α was 0.261 for Accuracy" in download(page, "Methods paragraph").decode()
    board = json.loads(download(page, "JSON"))
    zipfile.ZipFile(io.BytesIO(download(page, "Bundle of all inputs"))).extractall(folder)
    for line in (folder / "commands.sh").read_text().splitlines()[1:]:
        subprocess.run([*EVALSITE, *line.split()[1:]], cwd=folder, check=True)
    shown = {system["name"]: system["scores"] for system in board["systems"]}
    for number, prefix, count in (1, "", 12), (2, "Crowd: ", 11):
        systems = json.loads((folder / f"results-{number}.json").read_text())["systems"]
        assert len(systems) == count
        for system in systems:
            for key, cell in system["scores"].items():
                own = shown[system["name"]][prefix + key]
                assert (cell["value"], cell["low"]) == pytest.approx((own["value"], own["low"]))
                assert cell["rank"] == own["rank"]


def test_from_dstc9s_files_to_a_published_table(
    shared_data, site_without_models, new_page, tmp_path
):
    site = site_without_models
    page, data = new_page(), shared_data / "dstc9"
    load(page, site, data)
    read_the_table(page, data)
    look_closer(page)
    export(page, tmp_path)

    keep_a_view(page)
    follow(page, "Publish")
    assert serious_accessibility_faults(page) == []
    page.get_by_role("button", name="Publish").click()
    link, stranger = page.get_by_label("Link of").input_value(), new_page()
    assert serious_accessibility_faults(page) == []
    stranger.goto(link)
    expect(row(stranger, "team11")).to_contain_text("17.48")
    assert "breakfast" not in stranger.content()
    assert_fit_for_everybody(stranger)
    stranger.set_viewport_size({"width": 390, "height": 800})
    stranger.get_by_text("Download", exact=True).click()
    expect(stranger.locator(".menu > div")).to_be_in_viewport(ratio=1)
    stranger.keyboard.press("Escape")
    assert b"team03" in download(stranger, "CSV")
    follow(page, "Withdraw")
    page.get_by_role("button", name="Delete").click()
    expect(page.get_by_text("Nothing is published")).to_be_visible()
    assert stranger.goto(link).status == 404
