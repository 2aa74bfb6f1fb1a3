"""What the preview's form fills in, takes back and passes on."""

import pandas as pd

from tests.corpus.packing import workbook
from tests.support.project import add_dataset, send_file, upload, work_off_jobs
from tests.support.questions import Asked

DATA = "id,context,reference\nq1,Hi,Hello there\nq2,Bye,See you soon\n"


def send_outputs(project, editor, name, content):
    form = {"files": [upload(project, name, content).pk], "split": project.test_split().pk}
    editor.post(f"/projects/{project.pk}/variants/new/outputs/", form)
    work_off_jobs()


def names_run(project):
    runs = project.test_split().runs.filter(job__kind="outputs", job__state="done")
    return sorted(run.variant.name for run in runs)


def test_one_answer_serves_the_ticked_files_with_the_same_question(project, editor):
    add_dataset(project, DATA, name="d.csv")
    for name, column in ("a", "said"), ("b", "said"), ("c", "said"), ("d", "told"):
        send_outputs(project, editor, f"{name}.csv", f"id,{column}\nq1,Hello {name}\nq2,Bye now\n")
    asked = Asked(project, editor, "a.csv")
    alike = {file: job.pk for job, file in editor.get(asked.address).context["alike"].items()}
    assert [*alike] == ["b.csv", "c.csv"]
    asked.change(response="said")
    asked.confirm(alike=alike["b.csv"])
    assert names_run(project) == ["a", "b"]


def test_some_sheets_are_pooled(project, editor):
    add_dataset(project, DATA, name="d.csv")
    rows = [["id", "response"], ["q1", "Hello you"], ["q2", "Bye now"]]
    send_outputs(project, editor, "o.xlsx", workbook(t5=rows, old=rows, gpt=rows))
    asked = Asked(project, editor)
    asked.change(sheet="t5")
    assert asked.change(further_sheets=["gpt"]).items[-1]["System"] == "gpt"
    asked.confirm()
    assert names_run(project) == ["gpt", "t5"]


def send_ratings(project, editor, content):
    send_file(project, editor, "study-import", "r.csv", content, split=project.test_split().pk)


def with_outputs(project, editor):
    add_dataset(project, DATA, name="d.csv")
    for name in "ab":
        send_outputs(project, editor, f"{name}.csv", f"id,response\nq1,Hello {name}\nq2,Bye now\n")


def test_a_ticked_criterion_may_get_another_role(project, editor):
    with_outputs(project, editor)
    send_ratings(project, editor, "id,system,who,wit\nq1,a,1,4\nq1,b,2,3\n")
    asked = Asked(project, editor)
    assert asked.values()["criteria"] == ["who", "wit"]
    assert [*asked.change(annotator="who").items[0]][-2:] == ["Annotator", "wit"]
    assert asked.form.is_valid()


def test_two_rows_of_names_are_filled_in(project, editor):
    with_outputs(project, editor)
    names = pd.MultiIndex.from_product([["a", "b"], ["fluency", "adequacy"]])
    table = pd.DataFrame([[1, 2, 3, 4], [2, 3, 4, 5]], pd.Index(["q1", "q2"], name="id"), names)
    send_ratings(project, editor, table.to_csv())
    assert Asked(project, editor).form.preview.header[:2] == ["id", "a/fluency"]


def test_a_corrected_file_of_ratings_takes_the_refused_one_s_name(project, editor):
    with_outputs(project, editor)
    for rows in "", "q1,a,3\nq2,a,2\nq1,b,4\n":
        send_ratings(project, editor, f"id,system,fluency\n{rows}")
    study = project.studies.get()
    assert (study.name, study.count_ratings()) == ("r", 3)
    send_ratings(project, editor, "id,system,fluency\nq1,a,1\n")
    assert project.studies.get() == study


def test_a_file_that_is_answered_with_another_keeps_its_own_sheet_and_header_row(project, editor):
    add_dataset(project, DATA, name="d.csv")
    rows = [["id", "said"], ["q1", "Hello you"], ["q2", "Bye now"]]
    send_outputs(project, editor, "a.xlsx", workbook(One=rows))
    send_outputs(project, editor, "b.xlsx", workbook(Two=[["Results"], *rows]))
    asked = Asked(project, editor, "a.xlsx")
    (other,) = editor.get(asked.address).context["alike"]
    asked.change(response="said")
    asked.confirm(alike=other.pk)
    assert names_run(project) == ["a", "b"]


def test_a_file_of_ratings_that_waits_for_an_answer_is_not_replaced(project, editor):
    with_outputs(project, editor)
    for name in "wit", "fluency":
        send_ratings(project, editor, f"id,system,{name}\nq1,a,3\nq1,b,2\n")
    assert project.studies.get().job.result["question"]["header"][-1] == "wit"
