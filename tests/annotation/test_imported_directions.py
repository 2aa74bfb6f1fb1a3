"""Whether more or less is better on an imported criterion, through the pages."""

import pandas as pd
import pytest
from django.urls import reverse

from annotation.models import Study
from annotation.results import study_board
from tests.annotation.raters import add_runs
from tests.annotation.test_importing import RATED
from tests.support.project import send_file, upload, work_off_jobs
from tests.support.questions import Asked


def test_more_may_be_better_on_a_rank(project, editor):
    file = upload(project, "rated.csv", RATED.replace("fluency", "rank"))
    form = {"files": [file.pk], "higher_is_better": "Rank"}
    editor.post(reverse("dataset-rated", args=[project.pk]), form)
    work_off_jobs()
    Asked(project, editor).confirm()
    [heading] = study_board(Study.objects.get()).headings
    assert heading.higher_is_better


@pytest.mark.parametrize("address", ["study-import", "dataset-rated"])
@pytest.mark.parametrize(
    ("answer", "best"),
    [({}, "beta"), ({"lower_is_better": "", "higher_is_better": "fluency"}, "alpha")],
)
def test_the_preview_asks_which_way_ranks_run(project, editor, address, answer, best):
    split = add_runs(project, size=12)[0].split
    rows = [
        {"id": f"e{n}", "system": system, "fluency": rank}
        | ({"context": f"Ask {n}.", "response": "Hi."} if address == "dataset-rated" else {})
        for n in range(12)
        for system, rank in [("alpha", 2), ("beta", 1)]
    ]
    send_file(
        project, editor, address, "r.csv", pd.DataFrame(rows).to_csv(index=False), split=split.pk
    )
    asked = Asked(project, editor)
    assert asked.values()["lower_is_better"] == "fluency"
    asked.change(**answer)
    asked.confirm()
    assert study_board(Study.objects.get()).rows[0].name == best


def test_a_direction_in_the_preview_joins_the_one_of_the_upload(project, editor):
    row = {"context": "Is it open?", "system": "a", "response": "It is.", "annotator": "kim"}
    rows = [
        row | {"id": n, "fluency": n, "adequacy": n, "status": status}
        for n, status in enumerate(["rejected", "ok", "ok"])
    ]
    send_file(
        project,
        editor,
        "dataset-rated",
        "r.csv",
        pd.DataFrame(rows).to_csv(index=False),
        lower_is_better="fluency",
    )
    asked = Asked(project, editor)
    asked.change(lower_is_better="adequacy")
    asked.confirm()
    assert [one.higher_is_better for one in Study.objects.get().design.imported] == [False, False]


@pytest.mark.parametrize(("name", "questions"), [("quality", 1), ("quality, in order", 2)])
def test_ranks_in_numbered_slots_are_confirmed_as_ratings(project, editor, name, questions):
    rows = [
        {"id": n, "context": f"When does train {n} leave?", "annotator": "kim"}
        | {"system1": "alpha", "response1": "It leaves at six.", f"{name}1": 2}
        | {"system2": "beta", "response2": "It leaves at nine.", f"{name}2": 1}
        for n in range(12)
    ]
    send_file(project, editor, "dataset-rated", "r.csv", pd.DataFrame(rows).to_csv(index=False))
    for _ in range(questions):
        Asked(project, editor).confirm()
    assert study_board(Study.objects.get()).rows[0].name == "beta"
