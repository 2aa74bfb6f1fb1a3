"""No member can make the server read a path or call an address of their choosing.

The paths are files made here, and the only address is that of a server started here.
"""

import io
import json
import tarfile
import zipfile

import pytest

from evalsite.endpoints.models import Endpoint
from evalsite.inference import hub
from evalsite.jobs.models import Job
from evalsite.metrics.model_files import local_folder
from evalsite.metrics.options import ScoringOptions
from evalsite.runs import training
from evalsite.runs.metric_options import for_readers, for_worker
from evalsite.runs.models import ScoringPlan, Training, Variant
from tests.api.callers import Caller
from tests.support.project import work_off_jobs
from tests.support.visitors import MODEL_SETTINGS, SMALL_TRAINING

SECRET = "the server's own file"


@pytest.fixture
def private(tmp_path):
    folder = tmp_path / "private"
    folder.mkdir()
    (folder / "secret.txt").write_text(SECRET)
    return folder


@pytest.fixture
def api(project):
    return Caller(project, "owner")


def test_a_models_name_is_never_a_path_or_an_address(api, editor, split, private, chat_server):
    grid = {"dataset": split.dataset_id, "preset": "quick", "architectures": ["bilstm"]}
    before = Job.objects.count()
    for name in [
        str(private),
        f"../..{private}",
        "./private",
        "~/private",
        "a/../private",
        "C:\\private",
        private.as_uri(),
        chat_server.address,
        chat_server.address.removeprefix("http:"),
        f"https://huggingface.co@127.0.0.1:{chat_server.server_port}/a",
    ]:
        assert "hub_name" in api.post("variants/hub", 422, hub_name=name)["fields"]
        page = editor.post(f"{api.project}/variants/new/hub/", MODEL_SETTINGS | {"hub_name": name})
        assert "hub_name" in page.context["form"].errors
        for field in ["encoder", "base_model"]:
            assert field in api.post("variants/trained", 422, **grid, **{field: name})["fields"]
            form = SMALL_TRAINING | grid | {field: name}
            page = editor.post(f"{api.project}/variants/new/train/", form)
            assert field in page.context["form"].errors
    assert Job.objects.count() == before and not chat_server.authorisations


def test_a_name_that_is_also_a_folder_goes_to_the_hub(api, split, private, monkeypatch):
    monkeypatch.chdir(private.parent)
    monkeypatch.setattr(hub, "resolve", lambda name: "commit")
    monkeypatch.setattr(hub, "download", lambda name, commit: f"from the Hub: {name}")
    grid = {"dataset": split.dataset_id, "preset": "quick", "architectures": ["bert"]}
    api.post("variants/trained", encoder="private", base_model="private", **grid)
    bert, tuned = (training.with_paths(one, private) for one in Training.objects.order_by("pk"))
    assert bert.encoder == tuned.base_model == "from the Hub: private"


def test_only_the_administrator_names_addresses_and_scorers(api, editor, split, chat_server):
    form = {"name": "Mine", "address": chat_server.address, "model": "tiny", "concurrency": 1}
    assert editor.post("/endpoints/new/", form).status_code == 403
    api.post("variants/served", 422, endpoint=chat_server.address)
    api.post("runs/baselines", 422, baselines=["endpoint"], split=split.pk)
    api.post("runs/baselines", 422, baselines=["huggingface"], split=split.pk)
    for change in [{"bleurt_model": "private"}, {"tokenizer": "spm"}, {"metrics": ["os:getcwd"]}]:
        api.patch(f"splits/{split.pk}/scoring", 422, **change)
    assert not (Endpoint.objects.exists() or Variant.objects.exists() or chat_server.requests)


def test_an_uploads_name_is_no_path(api, editor, private):
    for name in [str(private / "new.txt"), "../new.txt", "..\\new.txt", "..", "a\0.txt", "a\n.txt"]:
        about = {"name": name, "size": 1, "fingerprint": "f"}
        api.post("uploads", 422, **about)
        assert editor.post(f"{api.project}/uploads/", about).status_code == 400


def archives(private):
    """Each has one member, which leads out of the archive."""
    target = str(private / "secret.txt")
    for kind in [tarfile.SYMTYPE, tarfile.LNKTYPE]:
        with tarfile.open(fileobj=(file := io.BytesIO()), mode="w") as archive:
            member = tarfile.TarInfo("test.txt")
            member.type, member.linkname = kind, target
            archive.addfile(member)
        yield "link.tar", file.getvalue()
    link = zipfile.ZipInfo("test.txt")
    link.create_system, link.external_attr = 3, 0o120777 << 16
    for member, content in [(link, target), (target, "gone"), ("../" * 20 + target[1:], "gone")]:
        with zipfile.ZipFile(file := io.BytesIO(), "w") as archive:
            archive.writestr(member, content)
        yield "paths.zip", file.getvalue()


def test_an_archive_reads_and_writes_nothing_outside_itself(api, private, settings):
    for name, content in archives(private):
        dataset = api.post("datasets", files=[api.upload(name, content)])
        api.post("variants/checkpoint", files=[api.upload(name, content)])
        work_off_jobs()
        export = api.client.get(f"/api/v1{api.project}/datasets/{dataset['id']}/export")
        assert SECRET not in export.getvalue().decode() + str(api.get("jobs"))
    assert not Job.objects.filter(kind="checkpoint").exclude(state="failed").exists()
    assert (private / "secret.txt").read_text() == SECRET


@pytest.fixture
def model(tmp_path):
    from tests.generators.samples import save_checkpoint

    save_checkpoint(tmp_path / "model")
    return tmp_path / "model"


def test_a_checkpoints_index_names_no_file_outside_it(api, model, private):
    (model / "model.safetensors").rename(weights := private / "model-1.safetensors")
    index = {"metadata": {}, "weight_map": {"transformer.wte.weight": str(weights)}}
    (model / "model.safetensors.index.json").write_text(json.dumps(index))
    files = [api.upload(file.name, file.read_bytes()) for file in model.iterdir()]
    job = api.post("variants/checkpoint", files=files)["checkpoint"]["job"]
    work_off_jobs()
    assert api.get(f"jobs/{job['id']}")["state"] == "failed"


def test_a_members_option_never_names_a_folder(editor, split, private, monkeypatch, settings):
    def choose(options):
        form = {"metrics": ["bleurt"], "metric_options": options}
        return editor.post(f"/projects/{split.dataset.project_id}/splits/{split.pk}/metrics/", form)

    assert b"is not a Hub name" in choose(f"bleurt.model={private}").content
    assert choose("bleurt.model=private").status_code == 302
    monkeypatch.chdir(private.parent)
    settings.METRIC_OPTIONS = [f"bleurt.model={private}"]
    chosen = for_worker(ScoringPlan.of(split).options, ["bleurt"]).of("bleurt").model
    assert chosen.endswith("/private")
    assert local_folder(chosen) is None
    assert local_folder(for_worker(ScoringOptions(), ["bleurt"]).of("bleurt").model) == private
    assert for_readers(ScoringOptions(), ["bleurt"]).of("bleurt").model == "./models/private"
