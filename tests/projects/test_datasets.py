import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from evalsite.corpus.datasets import read_dataset
from evalsite.corpus.model import Dataset
from evalsite.demo.dialogues import synthetic_dialogues
from evalsite.projects import importing
from evalsite.projects.files import names_under
from evalsite.projects.models import StoredDialogue
from tests.support.project import add_dataset, json_lines, upload, work_off_jobs


def test_the_export_reads_back_equal_and_keeps_the_hash(project, split, editor, tmp_path):
    content = editor.get(split.dataset.get_absolute_url() + "export/").getvalue()
    (tmp_path / "export.jsonl").write_bytes(content)

    assert read_dataset(tmp_path / "export.jsonl") == Dataset(synthetic_dialogues())
    assert add_dataset(project, content).content_hash == split.dataset.content_hash


@settings(max_examples=15, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.lists(st.integers(0, 3), min_size=1, max_size=8).filter(any), st.data())
def test_positions_find_their_examples(project, system_turns, data):
    user = {"speaker": "user", "text": "Hello"}
    dialogues = [
        {"id": f"d{n}", "turns": [user] + [{"speaker": "system", "text": "Hi"}] * count}
        for n, count in enumerate(system_turns)
    ]
    split = add_dataset(project, json_lines(dialogues)).splits.get()
    owners = [(n, turn) for n, count in enumerate(system_turns) for turn in range(1, count + 1)]
    size = data.draw(st.integers(1, len(owners)))

    found = split.examples_at(range(size))
    assert [found[position].id for position in range(size)] == [
        f"d{n}:{t}" for n, t in owners[:size]
    ]
    assert split.conversation_numbers(size) == [n for n, _ in owners[:size]]


def test_flat_rows_of_one_dialogue_are_one_unit(project):
    split = add_dataset(project, "dialogue_id,reference\na,x\nb,y\na,z\n", "flat.csv").splits.get()
    assert (split.dialogues, split.conversation_numbers(3)) == (2, [0, 1, 0])


def test_a_failed_import_names_the_line_and_leaves_nothing(
    project, editor, monkeypatch, django_capture_on_commit_callbacks
):
    monkeypatch.setattr(importing, "CHUNK_BYTES", 100)
    good = ({"id": str(n), "turns": [{"speaker": "system", "text": "Hi"}]} for n in range(3000))
    with django_capture_on_commit_callbacks(execute=True):
        dataset = add_dataset(project, json_lines(good) + "{broken\n")

    assert "data.jsonl, line 3001" in editor.get(dataset.get_absolute_url()).text
    assert not StoredDialogue.objects.exists()
    assert not project.splits().exists()
    assert not list(names_under(project.key))


def test_unknown_columns_are_asked_about_with_a_preview(project, editor):
    dataset = add_dataset(project, "frage;antwort\nWo?;Hier.\nWann?;Jetzt.\n", "german.csv")
    address = dataset.job.get_absolute_url() + "columns/"
    assert "Jetzt." in editor.get(address).text

    editor.post(address, {"reference": "antwort", "context": "frage"})
    work_off_jobs()

    example = project.test_split().example_at(1)
    assert (example.last_user_text, example.references) == ("Wann?", ("Jetzt.",))


def test_a_form_sent_twice_imports_once(project, editor):
    form = {"files": upload(project, "lines.txt", "One.\nTwo.\n").pk}
    for _ in range(2):
        editor.post(f"/projects/{project.pk}/datasets/new/", form)
    assert [dataset.name for dataset in project.datasets.all()] == ["lines"]


@pytest.mark.parametrize(("query", "found"), [("ÄRGER", 1), ("100%", 1), ("_", 0), ("speaker", 0)])
def test_search_takes_text_as_text(project, editor, query, found):
    dataset = add_dataset(project, "Kein Ärger\n100% sure\n1000 times\n", "lines.txt")
    assert len(editor.get(dataset.get_absolute_url(), {"q": query}).context["page"]) == found


def test_markup_in_a_dataset_is_shown_as_text(project, editor):
    dataset = add_dataset(project, "meet at <unk> today\n", "lines.txt")
    assert "meet at &lt;unk&gt; today" in editor.get(dataset.get_absolute_url()).text


def test_a_system_turn_that_is_only_history_takes_no_position(project):
    earlier = {"speaker": "system", "text": "Earlier", "history_only": True}
    rows = [{"id": name, "turns": [earlier, {"speaker": "system", "text": name}]} for name in "ab"]
    split = add_dataset(project, json_lines(rows)).splits.get()
    assert [split.example_at(position).turn.text for position in range(2)] == ["a", "b"]
    assert split.conversation_numbers(2) == [0, 1]


def test_a_nul_in_an_address_finds_nothing(split, editor):
    assert editor.get("/join/%00/").status_code == 404
    assert not editor.get(split.dataset.get_absolute_url(), {"domain": "\0"}).context["page"]


def test_a_nul_in_a_name_is_refused_with_its_line(project):
    dataset = add_dataset(
        project, '{"reference": "Yes."}\n{"reference": "No.", "domain": "a\\u0000"}'
    )
    assert "line 2: an id or a name holds a NUL" in project.jobs.get(dataset=dataset).error
