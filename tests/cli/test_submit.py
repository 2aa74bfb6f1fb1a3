"""Over HTTP on loopback. The jobs' own code runs whenever the command pauses."""

import json
import os
import re
import shutil
import subprocess
import sys
import time
import tracemalloc
import zipfile
from pathlib import Path
from types import SimpleNamespace

import httpx2
import pytest
import sacrebleu
from click.testing import CliRunner

from evalsite.cli import client, main, submission
from evalsite.errors import InputError
from evalsite.projects import uploads
from evalsite.projects.models import Upload
from evalsite.runs.models import Run, Variant
from tests.api.callers import Caller
from tests.cli.test_gate import GOOD, POOR, REFERENCES, write
from tests.support.project import add_dataset, json_lines, work_off_jobs

pytestmark = pytest.mark.django_db(transaction=True)


@pytest.fixture(autouse=True)
def lab(project, live_server, tmp_path, monkeypatch):
    monkeypatch.setattr("evalsite.jobs.lifecycle.send", lambda job_id: None)
    clock = SimpleNamespace(monotonic=time.monotonic, sleep=lambda _: work_off_jobs())
    monkeypatch.setattr(submission, "time", clock)
    monkeypatch.setenv("EVALSITE_URL", f"{live_server.url}/projects/1/")
    monkeypatch.setenv("EVALSITE_TOKEN", Caller(project).secret)
    monkeypatch.chdir(tmp_path)
    write(good=GOOD, poor=POOR)
    add_dataset(project, json_lines({"context": "When?", "reference": r} for r in REFERENCES))


def submit(arguments, status=0):
    result = CliRunner().invoke(main, ["submit", *arguments.split()], catch_exceptions=False)
    assert result.exit_code == status, result.output
    return result


def test_outputs_are_scored_and_gated():
    best = json.loads(submit("good.txt --format json").stdout)["systems"][0]
    assert best["name"] == "good"
    assert best["scores"]["bleu"]["value"] == pytest.approx(
        sacrebleu.corpus_bleu(GOOD, [REFERENCES]).score
    )
    worse = submit("poor.txt --baseline good --fail-if-worse --metrics BLEU --out board.tex", 3)
    assert "Worse: poor than good on BLEU" in worse.stderr and "chrF" not in worse.stderr
    assert "\\toprule" in Path("board.tex").read_text()
    shown = submit("poor.txt --baseline good --fail-if-worse --metrics chrf", 3).stdout
    assert "On chrF, good beats" in shown
    again = submit("good.txt --baseline good --fail-if-worse")
    assert "good (2) is not significantly worse than good" in again.stderr


def test_the_gate_does_not_pass_on_a_retry():
    write(slightly=[*POOR[:6], *GOOD[6:]])
    submit("good.txt")
    tries = [
        submit("slightly.txt --baseline good --fail-if-worse --metrics rougeL", 3) for _ in range(4)
    ]
    comparisons = {re.search(r"  ROUGE-L: .*", one.stderr)[0] for one in tries}
    assert len(comparisons) == 1

    uploads_before = Upload.objects.count()
    assert (
        "Choose from: bleu"
        in submit("poor.txt --baseline good --fail-if-worse --metrics blue", 1).stderr
    )
    assert "no run named 'echo'" in submit("poor.txt --baseline echo --fail-if-worse", 1).stderr
    Run.objects.filter(variant__name="good").update(size=10)
    assert "covers all 30" in submit("poor.txt --baseline good --fail-if-worse", 1).stderr
    assert Upload.objects.count() == uploads_before


def test_a_checkpoint_goes_as_a_folder_or_an_archive():
    from tests.generators.samples import save_checkpoint

    save_checkpoint(Path("epoch-1"))
    Path("epoch-1/optimizer.pt").write_bytes(b"not needed")
    assert "/runs/" in submit("epoch-1 --no-wait --limit 2").stdout
    assert "optimizer.pt" not in Upload.objects.values_list("name", flat=True)
    Run.objects.get(variant__name="epoch-1").delete()

    with zipfile.ZipFile("tiny.zip", "w") as archive:
        for file in Path("epoch-1").iterdir():
            archive.write(file)
    table = submit("tiny.zip --limit 3 --beams 2 --max-new-tokens 3").stdout
    assert "first 3 examples" in table and "Perplexity" in table
    assert Variant.objects.get(name="tiny").settings.decoding.strategy == "beam"
    assert Variant.objects.get(name="epoch-1").checkpoint.description["generator"] == "huggingface"


def test_an_adapter_goes_on_a_base_that_was_only_just_submitted():
    from tests.generators.samples import save_adapter, save_checkpoint

    save_adapter(Path("lora"), save_checkpoint(Path("gpt2"), "llama")[0], base_name="gpt2")
    # On the Hub, that name is another model's.
    assert "base is gpt2 on this machine" in submit("lora", 1).stderr
    assert "Submit the base first" in submit("lora --base gpt2", 1).stderr
    assert "is for an adapter" in submit("gpt2 --base gpt2", 1).stderr
    assert not Upload.objects.exists()

    submit("gpt2 --no-wait --limit 1 --max-new-tokens 1")
    submit("lora --base gpt2 --limit 1 --max-new-tokens 1")
    adapter, base = (Variant.objects.get(name=name).checkpoint for name in ("lora", "gpt2"))
    assert (adapter.base, adapter.description["adapter"]) == (base, "LORA")


def test_a_tokenizer_from_a_folder_replaces_that_of_an_archive():
    from tests.generators.samples import save_checkpoint

    save_checkpoint(Path("own"))
    save_checkpoint(Path("other"), chat_template="{{ messages[-1].content }}")
    shutil.make_archive("tuned", "gztar", "own")
    submit("tuned.tar.gz --tokenizer other --limit 1 --max-new-tokens 1")
    assert Variant.objects.get(name="tuned").checkpoint.description["chat_template"]


def test_a_bad_file_fails_with_its_reason_and_leaves_its_name_free():
    Path("model.txt").write_text("One line only\n")
    assert "30" in submit("model.txt", 1).stderr.splitlines()[-1]
    Path("model.csv").write_text("foo,bar\n" + "".join(f"x,{line}\n" for line in GOOD))
    assert "The columns are 'foo', 'bar'" in submit("model.csv", 1).stderr
    assert "It is named model:" in submit("model.csv --output-column response=bar").stderr
    assert Run.objects.get(variant__name="model").responses.first().text == GOOD[0]


def test_mistakes_are_refused_before_anything_is_sent(project, monkeypatch):
    Path("empty").mkdir()
    for arguments, status, words in [
        ("good.txt --split dev", 1, "Give --split one of: test"),
        ("good.txt --project Other", 1, "Give --project one of: Lab"),
        ("good.txt --baseline nobody", 1, "no run named 'nobody'"),
        ("good.txt --beams 2", 2, "--beams is for a checkpoint"),
        ("good.txt --no-wait --baseline echo --fail-if-worse", 2, "needs the result"),
        ("good.txt --site localhost", 1, "must look like"),
        ("empty", 1, "no config.json"),
    ]:
        assert words in submit(arguments, status).stderr
    add_dataset(project, "Hello\n", "other.txt")
    assert "There are 2 to choose from" in submit("good.txt", 1).stderr
    monkeypatch.setenv("EVALSITE_TOKEN", "evs_wrong")
    assert "revoked or expired" in submit("good.txt", 1).stderr
    assert not Upload.objects.exists()


def test_waiting_can_be_bounded():
    assert "The run goes on" in submit("good.txt --timeout 0", 1).stderr


@pytest.fixture
def sender(project, settings):
    settings.UPLOAD_PIECE = 2**18
    Path("large.bin").write_bytes(os.urandom(40 * settings.UPLOAD_PIECE))
    site = client.Client(os.environ["EVALSITE_URL"], os.environ["EVALSITE_TOKEN"], print)
    yield site, lambda advance: site.upload(f"/projects/{project.pk}", Path("large.bin"), advance)
    site.close()


def test_an_upload_survives_lost_answers_and_resumes_in_flat_memory(sender, tmp_path):
    site, upload = sender
    sent = []

    def unreliable(answer):
        if answer.request.method == "PUT":
            sent.append(int(answer.request.headers["Upload-Offset"]))
            if len(sent) == 2:
                raise httpx2.ReadError("lost")
            if len(sent) == 5:
                raise KeyboardInterrupt

    site.http.event_hooks["response"] = [unreliable]
    with pytest.raises(KeyboardInterrupt):
        upload(lambda _: None)
    tracemalloc.start()
    stored = Upload.objects.get(pk=upload(lambda _: None))
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < stored.size / 2  # the server's share included
    assert len(sent) == 41
    assert uploads.assemble(stored, tmp_path / "got").read_bytes() == Path("large.bin").read_bytes()


def test_a_file_that_changes_on_the_way_is_not_used(sender):
    _, upload = sender
    with pytest.raises(InputError, match="changed while"):
        upload(lambda sent: sent and Path("large.bin").write_bytes(b"the next epoch"))
    assert not Upload.objects.exists()


def test_it_loads_neither_django_nor_torch():
    code = "import sys; from evalsite.cli import main\n"
    code += "main(['submit', 'good.txt', '--no-wait'], standalone_mode=False); print(*sys.modules)"
    modules = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert "httpx2" in modules and not {"django", "torch"} & set(modules)


def test_a_request_that_may_have_arrived_is_repeated_only_if_that_is_safe(sender):
    site, _ = sender
    site.call("GET", "/me")
    lost = []

    def lose_the_first(answer):
        lost.append(answer)
        if len(lost) == 1:
            raise httpx2.ReadError("lost")

    site.http.event_hooks["response"] = [lose_the_first]
    with pytest.raises(InputError, match="It may have taken the request"):
        site.call("POST", "/projects", repeatable=False, json={"name": "Second"})
    assert len(lost) == 1
