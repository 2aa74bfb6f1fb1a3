import json
import shutil
import zipfile

import pytest
import torch

from evalsite.errors import InputError
from generators.checkpoints import Checkpoint, describe, take_in, usual_prompt
from generators.settings import Prompt
from tests.generators.samples import save_checkpoint


@pytest.fixture
def saved(tmp_path):
    save_checkpoint(tmp_path / "upload" / "my model")
    return tmp_path / "upload" / "my model"


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


def packed(folder, kind="zip"):
    return folder.parent / shutil.make_archive(folder.parent / "packed", kind, folder)


@pytest.mark.parametrize("kind", ["zip", "tar", "gztar"])
@pytest.mark.parametrize("outer", [False, True], ids=["its contents", "the folder"])
def test_an_archive_becomes_the_models_folder(tmp_path, saved, kind, outer):
    found = take_in([packed(saved.parent if outer else saved, kind)], tmp_path / "kept" / "1")
    size = sum(map(len, contents(saved).values()))
    assert found == Checkpoint("huggingface", "GPT2LMHeadModel", "causal", False, size)
    assert contents(tmp_path / "kept" / "1") == contents(saved)
    assert [path.name for path in (tmp_path / "kept").iterdir()] == ["1"]


def test_litter_code_and_a_trainers_snapshots_are_left_out(tmp_path, saved):
    archive = packed(saved.parent)
    with zipfile.ZipFile(archive, "a") as file:
        for name in ("config.json", "model.safetensors"):
            file.writestr(f"__MACOSX/my model/._{name}", "litter")
            file.writestr(f"my model/checkpoint-500/{name}", "older")
        file.writestr("my model/optimizer.pt", "large")
        file.writestr("my model/modeling.py", "code")
    take_in([archive], tmp_path / "kept")
    assert contents(tmp_path / "kept") == contents(saved)


def test_loose_files_are_moved_and_torchs_zip_is_no_archive(tmp_path):
    model, _ = save_checkpoint(tmp_path / "up", "t5", chat_template="{{ messages }}")
    (tmp_path / "up" / "model.safetensors").unlink()
    torch.save(model.state_dict(), weights := tmp_path / "up" / "pytorch_model.bin")
    inode = weights.stat().st_ino
    found = take_in(list((tmp_path / "up").iterdir()), tmp_path / "kept")
    assert (found.kind, found.chat_template) == ("encoder-decoder", True)
    assert (tmp_path / "kept" / weights.name).lstat().st_ino == inode
    assert not weights.exists()


def test_loose_files_complete_an_archive(tmp_path, saved):
    expected = contents(saved)
    tokenizer = (saved / "tokenizer.json").rename(tmp_path / "tokenizer.json")
    take_in([tokenizer, packed(saved.parent)], tmp_path / "kept")
    assert contents(tmp_path / "kept") == expected


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("config.json", None, "no config.json"),
        ("config.json", "{", "not valid JSON"),
        ("config.json", "[" * 100_000, "not valid JSON"),
        ("config.json", "[]", "JSON object"),
        ("config.json", "{}", "model_type"),
        ("config.json", '{"model_type": "bert", "architectures": ["BertModel"]}', "not generate"),
        ("tokenizer.json", None, "no tokenizer"),
        ("model.safetensors", None, "no weights"),
        ("model.safetensors", "version https://git-lfs.github.com/spec/v1", "Git LFS pointer"),
        ("model.safetensors", "cut short", "damaged or incomplete"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_a_faulty_upload_is_explained_and_left_as_it_was(tmp_path, saved, name, content, message):
    (saved / name).unlink() if content is None else (saved / name).write_text(content)
    before = contents(saved)
    with pytest.raises(InputError, match=message):
        take_in(list(saved.iterdir()), tmp_path / "kept")
    assert contents(saved) == before
    assert [path.name for path in tmp_path.iterdir()] == ["upload"]


def test_an_adapter_alone_is_explained(tmp_path):
    (tmp_path / "adapter_config.json").write_text("{}")
    with pytest.raises(InputError, match="merge_and_unload"):
        describe(tmp_path)


def test_two_checkpoints_are_not_chosen_between(tmp_path, saved):
    shutil.copytree(saved, saved.parent / "other")
    with pytest.raises(InputError, match=r"2 checkpoints here \(my model, other\)"):
        take_in([packed(saved.parent)], tmp_path / "kept")


def test_the_limit_holds_for_archives_and_loose_files(tmp_path, saved):
    for files in ([packed(saved)], list(saved.iterdir())):
        with pytest.raises(InputError, match="limit"):
            take_in(files, tmp_path / "kept", limit=10_000)


def test_a_fine_tuned_checkpoint_keeps_its_prompt(tmp_path, saved):
    assert usual_prompt(saved) == Prompt()
    (saved / "training.json").write_text(json.dumps({"recipe": {"prompt": {"history_turns": 1}}}))
    take_in([packed(saved)], tmp_path / "kept")
    assert usual_prompt(tmp_path / "kept") == Prompt(history_turns=1)
