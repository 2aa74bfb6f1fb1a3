"""The preview that comes before a table is stored, and the reading that stays on its page."""

import html
import json

import pytest

from evalsite.jobs import lifecycle
from evalsite.projects.models import Dataset
from evalsite.projects.questions import answer_question
from evalsite.runs import uploaded_outputs
from evalsite.runs.models import Run
from tests.corpus.packing import workbook
from tests.corpus.test_continued_logs import log
from tests.support.project import add_dataset, upload, work_off_jobs
from tests.support.questions import Asked


@pytest.fixture
def send(project, editor):
    def through_the_page(files, address="datasets/new/", **form):
        ids = [upload(project, name, content).pk for name, content in files.items()]
        page = editor.post(f"/projects/{project.pk}/{address}", {"files": ids, **form}).url
        work_off_jobs()
        return page

    return through_the_page


def test_a_column_with_no_role_is_shown_before_anything_is_stored(project, editor, send):
    page = send({"d.csv": "context,reference,mood\nHi,Hello,calm\n"})
    assert not project.splits() and "&#x27;mood&#x27; would be left out" in editor.get(page).text
    asked = Asked(project, editor)
    assert asked.form.preview.items[0]["Reference"] == "Hello"
    assert asked.change(reference="mood").items[0]["Reference"] == "calm"
    asked.confirm()
    assert project.test_split().example_at(0).references == ("calm",)
    shown = html.unescape(editor.get(page).text)
    assert "'mood' as reference" in shown and "Left out: 'reference'" in shown


def test_the_sheet_and_the_header_row_are_chosen_in_the_preview(project, editor, send):
    rows = [["draft"], ["input", "gold"], ["Hi", "Hello"]]
    send({"d.xlsx": workbook(Old=[["ref", "id"], ["x", "1"]], New=rows)})
    asked = Asked(project, editor)
    assert asked.change(sheet="New").header == ["input", "gold"]
    assert asked.change(header_row=1).problem
    assert asked.confirm().status_code == 200
    assert asked.change(header_row=2).found == {"context": "input", "reference": "gold"}
    asked.confirm()
    assert project.test_split().example_at(0).references == ("Hello",)


def test_files_with_other_headings_and_a_code_page_are_each_asked_about(project, editor, send):
    german = "Frage;Lösung\nWo?;Drüben.\n".encode("cp1252")
    send({"a.csv": german, "b.csv": german, "c.csv": "q,a\nWhere?,There.\n"})
    asked = Asked(project, editor)
    assert asked.change(encoding="cp1252").header == ["Frage", "Lösung"]
    asked.change(context="Frage", reference="Lösung")
    asked.confirm()
    asked = Asked(project, editor)
    assert asked.form.question["file"] == "c.csv"
    asked.change(reference="a")
    asked.confirm()
    texts = [one.turn.text for one in project.test_split().read_examples()]
    assert texts == ["Drüben.", "Drüben.", "There."]


def test_a_wrong_answer_keeps_the_upload(project, editor, send):
    rows = "".join(f"{n % 9000},Question {n},Answer {n}\n" for n in range(9001))
    send({"d.csv": f"nr,q,a\n{rows}"})
    asked = Asked(project, editor)
    asked.change(id="nr", context="q", reference="a")
    asked.confirm()
    asked = Asked(project, editor)
    assert "line 9002: the id '0' is also on line 2" in asked.form.question["problem"]
    asked.change(id="")
    asked.confirm()
    assert project.test_split().examples == 9001


def test_a_refused_file_starts_no_baselines_and_a_download_is_taken_back(project, editor, send):
    type(project).objects.update(without_baselines=False)
    split = add_dataset(project, "context,ref\nHi,a\nHo,b\nHa,c\n", "d.csv").splits.get()
    new = "variants/new/outputs/"
    send({"mine.csv": "qid,output\nq7,x\nq2,y\nq5,z\n"}, new, split=split.pk)
    assert [run.variant.name for run in Run.objects.all()] == ["mine"]
    page = send({"mine.csv": "id,output\n2,y\n1,x\n"}, new, split=split.pk)
    assert {(run.variant.name, run.size) for run in Run.objects.all()} == {("mine", 2), ("echo", 2)}
    assert "Joined by id. It covers only the first 2 of 3" in editor.get(page).text


def test_datasets_have_names_of_their_own(project, editor):
    first, second = (add_dataset(project, "Hello\n", "lines.txt") for _ in range(2))
    assert (first.name, second.name) == ("lines", "lines (2)")
    address = second.get_absolute_url() + "rename/"
    assert "Another dataset is named" in editor.post(address, {"name": "lines"}).text
    editor.post(address, {"name": "more"})
    assert Dataset.objects.get(pk=second.pk).name == "more"


@pytest.mark.parametrize(("query", "found"), [("d1:1", "d1"), ("own", "d10"), ("NO PETS", "d10")])
def test_search_finds_an_examples_id_and_its_passages(project, editor, query, found):
    lines = (
        '{"id": "d1", "turns": [{"speaker": "user", "text": "a"}, {"speaker": "system"}]}\n'
        '{"id": "d10", "knowledge": "No pets.", "turns": [{"speaker": "system", "id": "own"}]}\n'
    )
    page = editor.get(add_dataset(project, lines).get_absolute_url(), {"q": query}).context["page"]
    assert [stored.dialogue.id for stored in page] == [found]


def test_outputs_are_checked_after_the_preview_has_named_their_column(project, editor, send):
    prompts = [f"Is room {number} free tonight?" for number in range(3)]
    send({"d.csv": "context,reference\n" + "".join(f"{one},Yes.\n" for one in prompts)})
    echoed = "prompt,llama\n" + "".join(f"{one},{one} No.\n" for one in prompts)
    send({"o.csv": echoed}, "variants/new/outputs/", split=project.test_split().pk)
    asked = Asked(project, editor)
    asked.change(response="llama")
    asked.confirm()
    asked = Asked(project, editor)
    assert "begin with their 'prompt'" in asked.form.question["problem"]
    asked.change(keep="yes")
    asked.confirm()
    assert Run.objects.get(variant__name="o").responses.count() == 3


def test_plain_text_can_be_scored_as_it_is(project, editor, send):
    send({"d.txt": "Yes.\nNo.\n"})
    send({"o.txt": "Yes.</s>\nNo.\n"}, "variants/new/outputs/", split=project.test_split().pk)
    asked = Asked(project, editor)
    assert "special tokens" in asked.form.question["problem"]
    asked.change(keep="yes")
    asked.confirm()
    assert Run.objects.get(variant__name="o").responses.count() == 2


def test_another_answer_does_not_settle_what_repeated_inputs_are(project, editor, send):
    send({"d.csv": "q,a\nWhere to?,Home.\nWhere to?,Back.\nHow soon?,Now.\nHow soon?,Today.\n"})
    asked = Asked(project, editor)
    assert "choose 'q' as the id" in asked.change(context="q", reference="a").problem
    assert asked.confirm().status_code == 200
    asked.change(id="q")
    asked.confirm()
    assert project.test_split().example_at(1).references == ("Now.", "Today.")


def test_a_list_of_ratings_is_chosen_in_the_preview(project, editor):
    lists = {"experts": [{"fluency": 5}, {"fluency": 4}], "crowd": [{"wit": 1}, {"wit": 2}]}
    record = {"model": "a", "context": "Hi", "response": "Hello", **lists}
    file = upload(project, "r.json", json.dumps([record | {"id": n} for n in (1, 2)]))
    editor.post(f"/projects/{project.pk}/datasets/new/rated/", {"files": [file.pk]})
    work_off_jobs()
    asked = Asked(project, editor)
    assert [item["wit"] for item in asked.change(rows="crowd").items] == ["1", "2"] * 2
    assert asked.confirm().status_code == 302
    assert project.test_split().examples == 2


def test_a_table_of_turns_is_previewed_once_its_speaker_is_named(project, editor, send):
    send({"d.csv": "call,who,said\nc1,Guest,Any rooms?\nc1,Desk,Two are free.\n"})
    asked = Asked(project, editor)
    assert (
        "speakers are 'Guest', 'Desk'"
        in asked.change(dialogue_id="call", speaker="who", text="said").problem
    )
    assert asked.change(system_speaker="desk").items[0]["Context"] == "User: Any rooms?"
    asked.confirm()
    assert project.test_split().example_at(0).references == ("Two are free.",)


def test_a_list_of_turns_is_previewed(project, editor, send):
    turns = [{"speaker": "guest", "content": "Any rooms?"}, {"speaker": "desk", "content": "Two."}]
    send({"d.json": json.dumps([{"mood": "calm", "dialog": turns}] * 2)})
    asked = Asked(project, editor)
    assert [item["Id"] for item in asked.change(system_speaker="desk").items] == ["1:1", "2:1"]
    asked.confirm()
    assert project.test_split().examples == 2


def test_further_references_are_ticked_and_a_later_doubt_is_still_raised(project, editor, send):
    rows = "".join(f"t{n // 2},Room {n}?,It is free.,Yes it is.\n" for n in range(10))
    send({"d.csv": "thread,q,a,b\n" + rows})
    asked = Asked(project, editor)
    asked.change(context="q", reference="a", further_reference=["b"])
    asked.confirm()
    asked = Asked(project, editor)
    assert "'thread' may say which dialogue" in asked.form.question["problem"]
    asked.confirm()
    example = project.test_split().example_at(3)
    assert (example.dialogue_id, example.references) == ("t1", ("It is free.", "Yes it is."))


def responses_by_name():
    return {
        run.variant.name: [one.text for one in run.read_responses()] for run in Run.objects.all()
    }


SYSTEMS = {"t5": ["a", "b"], "gpt": ["c", "d"], "opt": ["e", "f"]}
LONG = "id,model,output\n1,t5,a\n2,gpt,d\n1,gpt,c\n2,t5,b\n1,opt,e\n2,opt,f\n"


@pytest.mark.parametrize("name", ["all.csv", "gpt.csv"])
def test_each_system_in_a_file_gets_a_run(project, editor, send, name):
    send({"d.txt": "Yes.\nNo.\n"})
    page = send({name: LONG}, "variants/new/outputs/", split=project.test_split().pk)
    assert responses_by_name() == SYSTEMS
    assert sorted(project.variants.values_list("name", flat=True)) == sorted(SYSTEMS)
    assert all(run.scores.exists() and run.current_job.is_done for run in Run.objects.all())
    assert "It holds 3 systems" in editor.get(page).text


def test_no_system_gets_two_runs_after_a_failure(project, send, monkeypatch):
    def fail_on_the_last(run, start, responses, store=uploaded_outputs.store):
        if responses[0].text == "e":
            raise OSError("The disk is full.")
        store(run, start, responses)

    send({"d.txt": "Yes.\nNo.\n"})
    with monkeypatch.context() as patch:
        patch.setattr(uploaded_outputs, "store", fail_on_the_last)
        send({"all.csv": LONG}, "variants/new/outputs/", split=project.test_split().pk)
    lifecycle.retry(project.jobs.get(state="failed", kind="outputs"))
    work_off_jobs()
    assert responses_by_name() == SYSTEMS


def test_further_systems_are_ticked(project, editor, send):
    send({"d.txt": "Yes.\nNo.\n"})
    send(
        {"o.csv": "id,t5,gpt,opt\n1,a,c,e\n2,b,d,f\n"},
        "variants/new/outputs/",
        split=project.test_split().pk,
    )
    asked = Asked(project, editor)
    assert asked.change(response="t5", further_response=["gpt", "opt"]).items[1]["opt"] == "f"
    asked.confirm()
    assert responses_by_name() == SYSTEMS


def test_a_named_system_is_only_one(project, editor, send):
    send({"d.txt": "Yes.\nNo.\n"})
    send({"o.csv": LONG}, "variants/new/outputs/", split=project.test_split().pk, name="mine")
    assert "where one is expected" in Asked(project, editor).form.question["problem"]


def test_a_chat_log_s_own_key_joins_its_outputs(project, editor, send):
    def lines(rows):
        return "\n".join(map(json.dumps, rows))

    def chat(n):
        return [{"role": "user", "content": f"Hi {n}"}, {"role": "assistant", "content": "Ho"}]

    send({"d.jsonl": lines({"prompt_id": n, "messages": chat(n)} for n in (81, 82, 83))})
    asked = Asked(project, editor)
    assert asked.form.preview.items[0]["Id"] == "81:1"
    asked.confirm()
    answers = (
        {"question_id": n, "choices": [{"turns": [f"Ho {n}"]}], "tstamp": 1700000000.5 + n}
        for n in (83, 81, 82)
    )
    send({"m.jsonl": lines(answers)}, "variants/new/outputs/", split=project.test_split().pk)
    Asked(project, editor).confirm()
    run = Run.objects.get(variant__name="m")
    assert [one.text for one in run.responses.order_by("position")] == ["Ho 81", "Ho 82", "Ho 83"]
    assert "tstamp" in run.job.result["readings"][0]["columns_left_out"]


def test_the_form_shows_the_roles_in_question_and_keeps_its_shape(project, editor, send):
    rows = "".join(f"Question {n},Answer {n} ||| Reply {n},taxi\n" for n in range(3))
    send({"d.csv": f"context,reference,domain\n{rows}"})
    asked = Asked(project, editor)
    groups = asked.form.groups
    assert {"between", "domain"} <= set(groups["roles"]) and "split" in groups["more"]
    assert not asked.form.uses_more()
    asked.change(domain="", entities="domain")
    assert asked.form.groups == groups and asked.form.uses_more()


def test_a_preview_on_request_keeps_only_the_last_reply_of_every_file_s_logs(project, editor, send):
    def log(name):
        turns = zip(["user", "assistant"] * 2, ["Hi", "Hello", "When?", name], strict=True)
        return json.dumps({"id": name, "messages": [{"role": r, "content": t} for r, t in turns]})

    send({"a.jsonl": log("a"), "b.jsonl": log("b")}, preview="on")
    asked = Asked(project, editor)
    assert [item["Reference"] for item in asked.form.preview.items] == ["Hello", "a"]
    assert asked.values()["id"] == "id" and asked.form.preview.used == {"id", "messages"}
    assert [item["Reference"] for item in asked.change(replies="last").items] == ["a"]
    asked.confirm()
    split = project.test_split()
    assert [split.example_at(n).id for n in range(split.examples)] == ["a", "b"]


@pytest.mark.parametrize(
    "content",
    ["context,reference\nHi,Hello\n", "dialogue_id,speaker,text\nd,user,Hi\nd,system,Hello\n"],
)
def test_a_familiar_table_is_previewed_on_request(project, editor, send, content):
    send({"d.csv": content}, preview="on")
    assert not project.splits()
    Asked(project, editor).confirm()
    assert project.test_split().example_at(0).references == ("Hello",)


@pytest.mark.parametrize(
    ("answer", "reference"),
    [({"acts": "column 1", "reference": "column 2"}, "Try B&B."), ({"between": ""}, None)],
)
def test_plain_text_with_a_mark_in_every_line_is_cut_on_request(
    project, editor, send, answer, reference
):
    lines = ["inform(name=B) & Try B&B.", "bye() & Goodbye."]
    send({"d.txt": "\n".join(lines)})
    asked = Asked(project, editor)
    assert asked.form.preview.header == ["column 1", "column 2"]
    asked.change(**answer)
    asked.confirm()
    assert project.test_split().example_at(0).references == (reference or lines[0],)


def test_an_answer_about_sheets_does_not_say_that_there_is_no_reference(project, editor, send):
    rows = [["question", "ideal", "draft"], ["When is it open?", "It opens at nine.", "At nine."]]
    send({"d.xlsx": workbook(Old=rows, New=rows)})
    asked = Asked(project, editor)
    asked.change(sheet="New")
    asked.confirm()
    asked = Asked(project, editor)
    assert "could be the reference" in asked.form.question["problem"]
    asked.confirm()
    assert project.test_split().example_at(0).references == ()


def test_an_answer_about_references_does_not_make_a_row_s_key_the_id(project, editor, send):
    rows = [
        f"{2 * n + key},{n},{model},It leaves at {n} sharp.,At {n} it will leave.\n"
        for n in range(10)
        for key, model in enumerate("ab")
    ]
    send({"d.csv": "id,sample_idx,model,reference,alt_reference\n" + "".join(rows)})
    for _ in range(2):
        Asked(project, editor).confirm()
    assert project.test_split().examples == 10


def test_r_s_sign_for_no_output_is_named_in_the_preview(project, editor, send):
    split = add_dataset(project, "id,ref\na,One.\nb,Two.\n", "d.csv").splits.get()
    send({"o.csv": "id,output\na,One.\nb,NA\n"}, "variants/new/outputs/", split=split.pk)
    asked = Asked(project, editor)
    assert asked.change(missing="NA").items[1]["Response"] == "(empty)"
    asked.confirm()
    assert Run.objects.get(variant__name="o").responses.get(position=1).text == ""


def test_a_question_about_continued_logs_keeps_the_earlier_answers(project, editor, send):
    logs = [
        log(talk, n) | {"sample_id": f"{talk}{n}", "fold": "test" if talk == "a" else "train"}
        for talk in "abc"
        for n in (2, 3)
    ]
    send({"d.jsonl": "\n".join(map(json.dumps, logs))})
    answer_question(project.jobs.get(), {"columns": {"id": "sample_id", "split": "fold"}})
    work_off_jobs()
    Asked(project, editor).confirm()
    assert [one.id for one in project.test_split().read_examples()] == ["a2", "a3"]


def test_a_batch_s_numbered_requests_are_offered_as_positions(project, editor):
    split = add_dataset(project, "id,ref\na,One.\nb,Two.\n", "d.csv").splits.get()
    file = upload(project, "o.csv", "custom_id,output\nrequest-2,Two.\nrequest-1,One.\n")
    editor.post(
        f"/projects/{project.pk}/variants/new/outputs/", {"files": [file.pk], "split": split.pk}
    )
    work_off_jobs()
    Asked(project, editor).confirm()
    run = split.runs.get(variant__name="o")
    assert list(run.responses.order_by("position").values_list("text", flat=True)) == [
        "One.",
        "Two.",
    ]
