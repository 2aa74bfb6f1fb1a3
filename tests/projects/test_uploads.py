from datetime import timedelta

import pytest
from django.utils import timezone

from evalsite.projects.files import names_under
from evalsite.projects.importing import start_import
from evalsite.projects.uploads import assemble, discard_abandoned
from tests.support.project import upload


@pytest.fixture
def start(project, editor):
    def post(name="model.bin", size=6, fingerprint="a"):
        about = {"name": name, "size": size, "fingerprint": fingerprint}
        return editor.post(f"/projects/{project.pk}/uploads/", about).json()

    return post


def put(client, upload, offset, piece):
    return client.put(upload["url"], piece, headers={"Upload-Offset": str(offset)})


def test_a_file_chosen_again_goes_on_where_it_stopped(project, editor, start, tmp_path):
    put(editor, start(), 0, b"abc")
    resumed = start()
    assert resumed["received"] == 3
    put(editor, resumed, 3, b"def")
    assert assemble(project.uploads.get(), tmp_path).read_bytes() == b"abcdef"


def test_another_file_of_the_same_name_and_size_starts_afresh(editor, start):
    put(editor, start(fingerprint="a"), 0, b"abc")
    assert start(fingerprint="b")["received"] == 0


def test_a_piece_sent_twice_or_too_early_changes_nothing(project, editor, start, tmp_path):
    upload = start()
    put(editor, upload, 0, b"ab")
    assert put(editor, upload, 0, b"XX").json()["received"] == 2
    assert put(editor, upload, 4, b"XX").json()["received"] == 2
    put(editor, upload, 2, b"cdef")
    assert assemble(project.uploads.get(), tmp_path).read_bytes() == b"abcdef"


def test_more_than_was_announced_is_refused(editor, start):
    assert put(editor, start(), 0, b"abcdefg").status_code == 400


@pytest.mark.parametrize("name", ["../x", "a/b", "a\\b", "..", "a\nb", "é" * 150])
def test_a_name_cannot_leave_its_folder(project, start, name):
    assert "name" in start(name=name)["error"]
    assert not project.uploads.exists()


def test_a_file_past_the_limit_is_refused_before_it_is_sent(start):
    assert "limit of 200.0" in start(size=201 * 2**30)["error"]


def test_an_upload_belongs_to_whoever_began_it(browse_as, start):
    assert put(browse_as("owner"), start(), 0, b"abc").status_code == 404


def test_an_unfinished_upload_cannot_be_imported(project, editor, start):
    page = editor.post(f"/projects/{project.pk}/datasets/new/", {"files": start()["id"]})
    assert "unfinished" in page.text
    assert not project.datasets.exists()


def test_only_abandoned_uploads_are_cleaned_away(project, django_capture_on_commit_callbacks):
    left, taken = upload(project, "left.txt", "a"), upload(project, "taken.txt", "b")
    start_import(project, "Taken", [taken])
    project.uploads.update(touched_at=timezone.now() - timedelta(days=4))
    upload(project, "new.txt", "c")
    with django_capture_on_commit_callbacks(execute=True):
        discard_abandoned()
    assert [kept.name for kept in project.uploads.all()] == ["new.txt", "taken.txt"]
    assert not list(names_under(left.key))
