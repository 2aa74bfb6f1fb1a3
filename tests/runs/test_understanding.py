"""An NLU model on the site, from its training to a chat."""

import pytest

from evalsite.chat.models import Chat
from evalsite.corpus.acts import parse_acts
from evalsite.corpus.native import encode
from evalsite.projects.models import Dataset
from evalsite.runs.models import Checkpoint, Variant
from evalsite.runs.variants import add_variant, run_baseline
from tests.api.callers import Caller
from tests.generators.nlu.test_understanding import PLAIN, booking
from tests.support.project import add_dataset, work_off_jobs, write_replies


@pytest.fixture
def api(project):
    return Caller(project)


def test_it_is_trained_labels_a_dataset_and_builds_a_chats_graph(project, api, editor):
    lines = [
        encode(booking(n)).replace(b'"train"', b'"test"' if n < 9 else b'"train"')
        for n in range(99)
    ]
    dataset, home = add_dataset(project, b"\n".join(lines)), f"/projects/{project.pk}"
    editor.post(f"{home}/variants/nlu/new/", {"dataset": dataset.pk, "epochs": 20, "seed": 0})
    (nlu,) = api.get("nlu-models")["items"]
    own, plain = f"nlu-models/{nlu['id']}", encode(PLAIN)
    assert "not been trained" in str(api.post(f"{own}/datasets", 422, dataset=dataset.pk))
    source = add_dataset(project, plain, "plain.jsonl")
    scores = api.get(own)["scores"]
    assert scores["f1"] > 90 and scores["turns"] == 27
    assert "Act F1 on test" in editor.get(nlu["page"]).text

    # From here on it is a copy that was downloaded, as the command writes it, and uploaded again.
    archive = api.upload("mine.zip", api.get(f"{own}/export"))
    api.delete(f"{own}?confirm=true")
    editor.post(f"{home}/variants/nlu/upload/", {"files": archive})
    work_off_jobs()
    (nlu,) = api.get("nlu-models")["items"]
    own = f"nlu-models/{nlu['id']}"
    assert nlu["name"] == "mine" and "Uploaded" in editor.get(nlu["page"]).text

    made = api.post(f"{own}/datasets", dataset=source.pk)
    work_off_jobs()
    (dialogue,) = Dataset.objects.get(pk=made["id"]).splits.get().read_dialogues()
    assert [turn.model_labelled for turn in dialogue.turns] == [False, False, True, False]
    assert parse_acts("request(phone)")[0] in dialogue.turns[2].acts

    echo = add_variant(project, "echo", generator="echo")
    variant = Variant.objects.get(pk=api.post(f"{own}/variants", variant=echo.pk)["id"])
    assert run_baseline(source.splits.get(), "echo").variant == echo
    editor.post(f"{home}/chat/", {"left": variant.pk})
    address = Chat.objects.get().get_absolute_url()
    editor.post(address, {"message": "A table for a couple, please", "number": 0})
    write_replies()
    assert editor.get(address).context["added"] == [("user", "seats", "2")]

    api.delete(f"{own}?confirm=true", 409)
    api.delete(f"variants/{variant.pk}")
    api.delete(f"{own}?confirm=true")
    work_off_jobs()
    assert not Checkpoint._base_manager.exists()


def test_files_that_are_no_whole_nlu_model_are_refused_with_the_reason(api):
    for _ in range(2):  # The second takes the place of the first.
        made = api.post("nlu-models/uploaded", files=[api.upload("nlu.json", "{}")])
        work_off_jobs()
        assert "nlu.safetensors" in api.get(f"nlu-models/{made['id']}")["job"]["error"]
    made = api.post("variants/checkpoint", files=[api.upload("nlu.json", "{}")])
    work_off_jobs()
    assert (
        "under Variants, then NLU"
        in api.get(f"variants/{made['id']}")["checkpoint"]["job"]["error"]
    )
