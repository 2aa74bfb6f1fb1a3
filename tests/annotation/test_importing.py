"""Ratings from elsewhere, through the page."""

import io
import json
import zipfile

import pandas as pd
import pytest
import sacrebleu
from django.urls import reverse

from annotation.importing import import_file
from annotation.matching import match_systems
from annotation.models import Study
from annotation.quality import tally
from annotation.results import study_board
from evalsite.errors import InputError
from tests.annotation.raters import add_runs, add_study
from tests.support.project import add_dataset, add_outputs, send_file, upload, work_off_jobs
from tests.support.questions import Asked


@pytest.fixture
def send(project, editor):
    split = add_runs(project, size=2)[0].split

    def through_the_page(content, name="old.csv"):
        form = {"files": [upload(project, name, content).pk], "split": split.pk}
        editor.post(reverse("study-import", args=[project.pk]), form)
        work_off_jobs()

    return through_the_page


def values():
    board = study_board(Study.objects.get())
    return {row.name: {cell.key: cell.value for cell in row.cells} for row in board.rows}


def test_the_criteria_are_chosen_in_a_preview_and_stay_on_the_page(project, editor, send):
    send("prompt,model,mood,tries,label\nAsk 0!,alpha,4,1,Good\nask 1,alpha,2,3,bad\n")
    asked = Asked(project, editor)
    first = asked.change(criteria=["mood", "label"]).items[0]
    assert (first["mood"], first["label"], "tries" in first) == ("4", "good", False)
    asked.confirm()
    assert values() == {"alpha": {"mood": 3, "label: bad": 50, "label: good": 50}}
    study = Study.objects.get()
    assert "Left out: &#x27;tries&#x27;" in editor.get(study.get_absolute_url()).text
    # The page that waited for the import is told to load the finished one.
    assert editor.get(study.get_absolute_url(), headers={"HX-Request": "true"})["HX-Refresh"]
    assert "good" in editor.get(reverse("example", args=[project.pk, study.split_id, 0])).text


def test_a_rating_counts_only_for_the_text_that_was_rated(project, editor, send):
    send("id,system,response,fluency\ne0,alpha,Alpha 0.,4\ne1,alpha,Something else,2\n")
    asked = Asked(project, editor)
    assert "line 3: the rated text is not what alpha wrote" in asked.form.question["problem"]
    asked.change(response="")
    asked.confirm()
    assert values() == {"alpha": {"fluency": 3}}


def test_a_wide_table_is_read_by_its_pattern(project, editor, send):
    send("id,alpha,beta\ne0,4,2\ne1,5,-99\n")
    asked = Asked(project, editor)
    assert "-99 is far" in asked.change(wide="{system}").problem
    asked.change(missing="-99")
    asked.confirm()
    assert values() == {"alpha": {"rating": 4.5}, "beta": {"rating": 2}}


RATED = """\
context,knowledge,reference,model,response,fluency
Any pets?,No pets allowed.,We allow no pets here at all.,t5,We allow no pets here.,4
Any pets?,No pets allowed.,We allow no pets here at all.,gpt,Dogs are fine.,2
Is there wifi?,Wifi is free.,The wifi is free for all.,t5,The wifi is free for you.,5
When is lunch?,Lunch is at 1.,Lunch is served at one.,lone,Lunch is served at two.,3
"""


def test_one_table_becomes_a_dataset_its_runs_and_a_study(project, editor):
    form = {"files": [upload(project, "rated.csv", RATED).pk]}
    page = editor.post(reverse("dataset-rated", args=[project.pk]), form).url
    work_off_jobs()

    split = project.test_split()
    assert [one.passages for one in split.read_examples()][1:] == [
        ("Wifi is free.",),
        ("Lunch is at 1.",),
    ]
    assert "Its ratings are in the study" in editor.get(page).text
    assert values() == {"t5": {"fluency": 4.5}, "gpt": {"fluency": 2}, "lone": {"fluency": 3}}
    board = json.loads(editor.get(f"/projects/{project.pk}/leaderboard.json").getvalue())
    bleu = {system["name"]: system["scores"]["bleu"] for system in board["systems"]}
    said = ["We allow no pets here.", "The wifi is free for you."]
    wanted = ["We allow no pets here at all.", "The wifi is free for all."]
    assert bleu["t5"]["value"] == pytest.approx(sacrebleu.corpus_bleu(said, [wanted]).score)
    assert (bleu["t5"]["n"], bleu["gpt"]["n"]) == (2, 1)

    runs = {run.variant.name: run for run in split.runs.all()}
    assert add_study([runs["t5"], runs["gpt"]]).design.examples == 1
    with pytest.raises(InputError, match="No example has a response from every one"):
        add_study([runs["t5"], runs["lone"]], name="Apart")
    for name in ("leaderboard", "runs"):
        assert editor.get(reverse(name, args=[project.pk])).status_code == 200
    assert "Dogs" not in editor.get(reverse("example", args=[project.pk, split.pk, 1])).text


@pytest.mark.parametrize(("annotator", "first"), [("sheet", "kim"), ("(none at all)", "")])
def test_pooled_sheets_wait_until_the_annotator_is_settled(project, editor, send, annotator, first):
    with pd.ExcelWriter(file := io.BytesIO()) as writer:
        for name, example, value in [("kim", "e0", 2), ("lee", "e1", 5)]:
            rows = pd.DataFrame({"id": [example], "system": "alpha", "fluency": value})
            rows.to_excel(writer, sheet_name=name, index=False)
    send(file.getvalue(), "old.xlsx")
    asked = Asked(project, editor)
    assert "may name who rated" in asked.change(sheet="*").problem
    assert "may name who rated" in asked.confirm().context["form"].preview.problem
    assert asked.change(annotator=annotator).items[0]["Annotator"] == first
    asked.confirm()
    assert values() == {"alpha": {"fluency": 3.5}}


def test_a_database_s_key_gives_way_to_the_example_s_id(project, editor, send):
    rows = ["1,e0,alpha,kim,2", "2,e0,alpha,lee,4", "3,e1,alpha,kim,5", "4,e1,alpha,lee,5"]
    send("id,prompt_id,system,rater,fluency\n" + "\n".join(rows))
    Asked(project, editor).confirm()
    assert values() == {"alpha": {"fluency": 4}}


def test_marked_and_repeated_rows_are_settled_in_the_preview(project, editor, send):
    rows = ["kim,1,approved", "kim,4,approved", "lee,2,rejected"]
    send("id,system,rater,fluency,state\n" + "".join(f"e0,alpha,{row}\n" for row in rows))
    asked = Asked(project, editor)
    assert "'kim' gave 'alpha' different ratings on example e0" in asked.form.preview.problem
    assert not asked.change(repeats="last").problem
    asked.confirm()
    assert values() == {"alpha": {"fluency": 4}}


@pytest.mark.parametrize(("chosen", "mean"), [({}, 4), ({"id": "id"}, None)])
def test_a_row_key_is_asked_about_after_another_question(project, editor, send, chosen, mean):
    rows = ["1,e0,alpha,kim,2", "2,e0,alpha,lee,4", "3,e1,alpha,kim,5", "4,e1,alpha,lee,9"]
    send("id,prompt_id,entrant,rater,fluency\n" + "\n".join(rows))
    asked = Asked(project, editor)
    asked.change(system="entrant", missing="9")
    asked.confirm()
    asked = Asked(project, editor)
    assert "may number the rows" in asked.form.question["problem"]
    asked.change(**chosen)
    asked.confirm()
    if mean:
        assert values() == {"alpha": {"fluency": mean}}
    else:  # The choice stands, and the dataset has no such ids.
        assert not any("may number the rows" in str(job.result) for job in project.jobs.all())


@pytest.mark.parametrize(
    ("table", "cause", "answer", "means"),
    [
        ("id,entrant,kim,lee\ne0,alpha,2,4", "people's ratings", {}, {"kim": 2, "lee": 4}),
        ("id,entrant,kim,lee\ne0,alpha,2,4", "people's", {"wide": "{annotator}"}, {"rating": 3}),
        (
            "id,entrant,rater,asked,score\ne0,alpha,kim,wit,2\ne0,alpha,kim,tact,4",
            "'asked' (wit, tact) may be the criterion",
            {"criterion": "asked"},
            {"wit": 2, "tact": 4},
        ),
    ],
)
def test_an_answer_settles_only_its_own_question(
    project, editor, send, table, cause, answer, means
):
    send(table)
    asked = Asked(project, editor)
    asked.change(system="entrant", repeats="all")
    asked.confirm()
    asked = Asked(project, editor)
    assert cause in asked.form.question["problem"]
    asked.change(**answer)
    asked.confirm()
    assert values() == {"alpha": means}


def test_a_column_in_doubt_may_be_left_out(project, editor, send):
    rows = [f"e{n},alpha,{one}\n" for n in (0, 1) for one in ("plain,2", "warm,4")]
    send("id,system,manner,fluency\n" + "".join(rows))
    asked = Asked(project, editor)
    assert "'manner' (plain, warm) may be" in asked.form.question["problem"]
    preview = asked.change(further_system=["manner"])
    assert [item["System"] for item in preview.items[:2]] == ["alpha plain", "alpha warm"]
    asked.change(further_system=[])
    asked.confirm()
    assert values() == {"alpha": {"fluency": 3}}


def test_each_file_in_an_archive_may_be_one_person_s(project, editor, send):
    with zipfile.ZipFile(packed := io.BytesIO(), "w") as archive:
        for name, mark in [("kim", 2), ("lee", 4)]:
            archive.writestr(f"{name}.csv", f"id,system,fluency\ne0,alpha,{mark}\n")
    send(packed.getvalue(), "all.zip")
    asked = Asked(project, editor)
    assert asked.form.preview.items[0]["Annotator"] == "kim"
    asked.confirm()
    assert values() == {"alpha": {"fluency": 3}}
    assert Study.objects.get().annotators.count() == 2


def test_a_system_keeps_its_name_beside_the_baseline_of_that_name(project, editor):
    type(project).objects.update(without_baselines=False)
    split = add_dataset(project, "context,reference\nHi,Hello\nBye,See you\n", "d.csv").splits.get()
    add_outputs(split, "first", ["Yes."] * 2)
    mine = add_outputs(split, "echo", ["No."] * 2)
    names = dict(project.variants.values_list("name", "generator"))
    assert names == {"first": "outputs", "echo": "outputs", "echo baseline": "echo"}
    assert match_systems(split, ["echo"]) == {"echo": mine}
    # An earlier release let the baseline keep the name.
    project.variants.filter(name="echo").update(name="echo (2)")
    project.variants.filter(generator="echo").update(name="echo")
    with pytest.raises(InputError, match="could be the cheap baseline"):
        match_systems(split, ["echo"])


def test_systems_may_have_other_names_in_the_file(project, editor, send):
    send("id,system,fluency\ne0,ours,2\ne0,Human,5\n")
    asked = Asked(project, editor)
    asked.change(names="ours=alpha, human=Reference")
    asked.confirm()
    assert values() == {"alpha": {"fluency": 2}, "Reference": {"fluency": 5}}


def test_ids_are_checked_against_the_inputs_beside_them(project, editor, send):
    send("id,prompt,system_a,system_b,winner\ne1,Ask 0!,alpha,beta,a\n")
    asked = Asked(project, editor)
    asked.confirm()
    asked = Asked(project, editor)
    assert "'prompt' is another example's" in asked.form.question["problem"]
    asked.change(id="prompt")
    asked.confirm()
    assert list(Study.objects.get().items.values_list("position", flat=True)) == [0]


def test_each_of_a_person_s_votes_is_counted(project, editor, send):
    rows = ["e0,alpha,beta,a,kim", "e0,alpha,beta,b,kim", "e1,alpha,beta,a,kim"]
    send("id,system_a,system_b,winner,annotator\n" + "\n".join(rows))
    assert tally(Study.objects.get())["rated"] == 3


def test_a_study_shows_how_the_table_that_it_came_from_was_read(project, editor):
    file = upload(project, "rated.csv", RATED)
    editor.post(reverse("dataset-rated", args=[project.pk]), {"files": [file.pk]})
    work_off_jobs()
    page = editor.get(project.studies.get(name="rated").get_absolute_url()).text
    assert "rated.csv (4 rows)" in page and "ratings.jsonl" not in page


def test_a_second_row_of_names_gives_the_form_other_columns(project, editor, send):
    send("system,,alpha,beta\n,,fluency,fluency\nid,rater,,\ne0,kim,4,2\ne1,kim,5,1\n")
    asked = Asked(project, editor)
    asked.change(header_row=1)
    preview = asked.change(headers="2")
    assert (preview.header[2], preview.problem) == ("alpha/fluency", "")
    asked.confirm()
    assert values() == {"alpha": {"fluency": 4.5}, "beta": {"fluency": 1.5}}


def test_a_scale_of_words_is_offered_in_order(project, editor, send):
    send("id,system,fluency\ne0,alpha,Agree\ne1,alpha,Strongly agree\ne0,beta,Neutral\n")
    Asked(project, editor).confirm()
    assert values() == {"alpha": {"fluency": 4.5}, "beta": {"fluency": 3}}


@pytest.mark.parametrize(
    ("quoted", "is_refused"), [([1, 2, 3], False), ([0, 1, 2], True), ([4, 4, 4], False)]
)
def test_a_survey_s_questions_must_quote_the_examples_that_they_name(
    project, editor, quoted, is_refused
):
    replies = [f"Your table for {n} people is booked." for n in range(5)]
    examples = "id,ref\n" + "".join(f"{n},Done.\n" for n in range(5))
    split = add_dataset(project, examples, "d.csv").splits.get()
    add_outputs(split, "alpha", replies)
    rows = [
        ["StartDate", "ResponseId", "Q1_alpha", "Q2_alpha", "Q3_alpha"],
        ["Start Date", "Response ID", *(f"Is it fluent? {replies[n]}" for n in quoted)],
        ["2026-01-02", "R_1", "1", "2", "3"],
    ]
    file = upload(project, "survey.csv", "\n".join(map(",".join, rows)))
    study = import_file(split, [file], "", None, None, "", "", columns={"wide": "Q{id}_{system}"})
    work_off_jobs()
    if is_refused:
        assert "example 1 quotes example 0" in Asked(project, editor).form.question["problem"]
    else:
        assert study_board(Study.objects.get(pk=study.pk)).rows[0].cells[0].value == 2


def test_a_row_s_key_stays_no_id_though_a_preview_showed_it_as_one(project, editor):
    rows = [
        {"user_id": person, "bot": system, "prompt": f"When does train {n} leave?"}
        | {"response": f"At {n}, says {system}.", "sensible": (n + len(person)) % 5 + 1}
        for n in range(12)
        for system in ("alpha", "beta")
        for person in ("kim", "mo")
    ]
    send_file(
        project, editor, "dataset-rated", "r.csv", pd.DataFrame(rows).to_csv(index_label="id")
    )
    asked = Asked(project, editor)
    assert asked.values()["id"] == "id"
    asked.confirm()
    assert project.splits().get().examples == 12


def test_the_people_s_mean_stays_out_once_their_pattern_is_confirmed(project, editor, send):
    send("id,system,Rater 1,Rater 2,Average\ne0,alpha,1,3,2\ne1,alpha,5,3,4\n")
    Asked(project, editor).confirm()
    study = Study.objects.get()
    assert (values(), study.annotators.count()) == ({"alpha": {"rating": 3}}, 2)


def test_a_row_for_each_criterion_counts_as_one_rating(send):
    send("id,system,annotator,criterion,score\ne0,alpha,kim,fluency,3\ne0,alpha,kim,adequacy,4\n")
    assert tally(study := Study.objects.get())["rated"] == study.count_ratings() == 1
