"""Suites, on the site and in the API."""

import json
import random
from io import BytesIO
from zipfile import ZipFile

import pytest
from django.test import Client
from msgspec.structs import replace

from evalsite.projects.deletions import DatasetDeletion
from evalsite.report.formats import EXPORTS
from evalsite.runs import variants
from evalsite.runs.models import Variant
from tests.api.callers import Caller
from tests.leaderboard.agreeing import assert_round_trip
from tests.leaderboard.filling import content, import_ratings, simulated_ratings
from tests.report.test_formats import compiled
from tests.support.project import add_dataset, add_outputs, json_lines, work_off_jobs

# How many of each split's 40 examples a system gets right. It has no run where there is None.
RIGHT = {
    "strong": (36, 30, 20),
    "weak": (8, 30, 4),
    "middle": (20, 12, 28),
    "partial": (40, None, 40),
}


@pytest.fixture
def splits(project):
    found = []
    for place, name in enumerate(["news", "chat_1", "help"]):
        rows = [{"context": f"{name} {n}", "reference": f"gold {n}"} for n in range(40)]
        found.append(add_dataset(project, json_lines(rows), f"{name}.jsonl").splits.get())
        for system, counts in RIGHT.items():
            if counts[place] is not None:
                right = random.Random(f"{system} {name}").sample(range(40), counts[place])
                add_outputs(
                    found[-1], system, [f"gold {n}" if n in right else "no" for n in range(40)]
                )
    return found


def test_a_suite_agrees_with_its_splits_by_every_way_to_it(
    splits, project, visit, browse_as, tmp_path
):
    owner, home, api = browse_as("owner"), f"/projects/{project.pk}/", Caller(project)
    form = {"name": "Main", "splits": [split.pk for split in splits], "metrics": ["rouge1"]}
    assert "two splits" in owner.post(f"{home}suites/new/", form | {"splits": splits[0].pk}).text
    owner.post(f"{home}suites/new/", form)
    suite = project.suites.get()
    board = visit(suite=suite.pk).context["board"]
    assert [row.name for row in board.rows] == ["strong", "middle", "weak", "partial"]
    assert [row.cells[0].value for row in board.rows] == pytest.approx([215 / 3, 50, 35, None])
    # Among the three that have every score, strong is first, joint first and second.
    assert [row.cells[1].value for row in board.rows] == pytest.approx([1.5, 2, 2.5, None])
    assert "A mean needs a score in each" in board.cell("partial", "mean_rank").missing
    assert "no finished run" in board.cell("partial", "chat_1 / test: rouge1").missing
    assert board.summary == "On Mean ROUGE-1, strong beats every other scored system."
    for split in splits:
        own = visit(split=split.pk).context["board"]
        for row in own.rows:
            one, other = own.cell(row.name, "rouge1"), board.cell(row.name, f"{split}: rouge1")
            assert (one.value, one.low, one.rank) == (other.value, other.low, other.rank)

    shown = json.loads(board.export("json"))
    assert json.loads(content(visit("leaderboard.json", suite=suite.pk))) == shown
    assert api.get(f"suites/{suite.pk}/leaderboard").items() >= shown.items()
    for name in EXPORTS:
        assert content(visit(f"leaderboard.{name}", suite=suite.pk))
    latex = api.get(f"suites/{suite.pk}/leaderboard/export?format=latex")
    assert rb"\multicolumn{2}{c}{Overall} & \multicolumn{1}{c}{news / test}" in latex
    assert rb"\cmidrule(lr){2-3} \cmidrule(lr){4-4}" in latex
    assert "Overfull" not in compiled(latex, tmp_path)
    for route in "significance/", "plot/", "suites/":
        assert "Main" in visit(route, suite=suite.pk).text

    view = api.post(
        "views",
        name="Two",
        suite=suite.pk,
        choices={"systems": ["weak", "middle"], "columns": ["mean_rank"]},
    )
    two = visit(view=view["id"]).context["board"]
    assert [row.cells[0].value for row in two.rows] == pytest.approx([4 / 3, 5 / 3])
    owner.post(f"{home}snapshots/new/?view={view['id']}", {})
    assert (
        "2 of 4 systems are hidden" in Client().get(project.snapshots.get().get_absolute_url()).text
    )

    for run in splits[1].runs.all():
        run.delete()
    DatasetDeletion(splits[1].dataset).carry_out()
    fewer = visit(suite=suite.pk).context["board"]
    assert (fewer.rows[0].name, fewer.rows[0].cells[0].value) == ("partial", 100)
    assert any("deleted" in note for note in fewer.cautions)


def test_a_suite_holds_its_splits_studies_and_bundles_them(splits, project, visit, tmp_path):
    means = {"strong": 4, "weak": 2, "Reference": 3}
    studies = [
        import_ratings(split, simulated_ratings(split, means), name)
        for split, name in [(splits[0], "Crowd"), (splits[0], "Experts"), (splits[1], "Lab")]
    ]
    api = Caller(project)
    suite = api.post("suites", name="Main", splits=[one.pk for one in splits], metrics=["chrf"])
    board = visit(suite=suite["id"]).context["board"]
    assert [heading.label for heading in board.headings][2:6] == [
        *("Quality (Crowd) (news / test)", "Quality (Experts) (news / test)"),
        *("chrF (news / test)", "Quality (chat_1 / test)"),
    ]
    own = visit(split=splits[1].pk).context["board"].cell("weak", "Lab: quality")
    key = "chat_1 / test: Lab: quality"
    assert board.cell("weak", key) == replace(own, key=key)
    assert [row.name for row in board.rows if row.kind == "reference"] == ["Reference"]
    archive = api.get(f"suites/{suite['id']}/leaderboard/bundle?test=bootstrap")
    assert_round_trip(archive, tmp_path, whole_keys=True)

    view = api.post("views", name="One", suite=suite["id"], choices={"columns": [key]})
    api.patch(f"studies/{studies[2].pk}", name="Ours")
    assert visit(view=view["id"]).context["board"].sort == "chat_1 / test: Ours: quality"
    names = ZipFile(BytesIO(content(visit("bundle.zip", view=view["id"])))).namelist()
    assert [one for one in names if "ratings" in one] == ["splits/chat_1 _ test/ratings/Ours.jsonl"]


def test_one_action_runs_a_variant_on_a_whole_suite(project, split, editor, visit):
    plain = add_dataset(
        project, json_lines([{"context": "Hi.", "reference": "Hello."}])
    ).splits.get()
    api, ids = Caller(project), [plain.pk, split.pk]
    suite = api.post("suites", name="Both", splits=ids, metrics=["chrf", "bleurt"])
    assert [one["id"] for one in suite["splits"]] == ids
    assert "Nothing has run" in visit(suite=suite["id"]).text
    echo, template = (variants.add_variant(project, n, generator=n) for n in ("echo", "template"))

    address = f"/projects/{project.pk}/suites/{suite['id']}/run/"
    page = editor.post(address, {"variants": [echo.pk, template.pk]}, follow=True)
    assert "template can&#x27;t run on data / test" in page.text
    again = api.post(f"suites/{suite['id']}/runs", variants=[echo.pk, template.pk])
    assert (len(again["runs"]), len(again["refused"]), echo.runs.count()) == (3, 1, 2)
    work_off_jobs()
    board = visit(suite=suite["id"]).context["board"]
    assert [row.name for row in board.rows if row.cells[0].value is not None] == ["echo"]
    assert any("not scored with this metric" in note for note in board.notes)

    api.patch(f"suites/{suite['id']}", 422, metrics=["blue"])
    assert api.patch(f"suites/{suite['id']}", name="Two")["metrics"] == ["chrf", "bleurt"]
    api.delete(f"suites/{suite['id']}")
    visit(status=404, suite=suite["id"])


def test_the_methods_say_how_a_model_was_decoded_and_keep_its_prompt_back(runs, visit):
    decoding = {"strategy": "sample", "temperature": 0.7, "max_new_tokens": 30, "stop": ["hush"]}
    settings = {"decoding": decoding, "prompt": {"instruction": "hush"}, "shots": 2}
    Variant.objects.filter(name="half").update(generator="endpoint", stored_settings=settings)
    methods = content(visit("leaderboard.methods")).decode()
    assert (
        "We ran half with sampling (temperature 0.7, top-p 1), at most 30 new tokens and a 2-shot "
        "prompt. On "
    ) in methods
    assert "hush" not in methods
