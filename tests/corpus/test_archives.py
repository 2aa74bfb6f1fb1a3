import stat
import tarfile
import tracemalloc
import zipfile

import pytest

from evalsite.corpus import limits
from evalsite.corpus.archives import is_archive, unpack
from evalsite.errors import InputError
from tests.corpus.packing import tarred, zipped

PACKERS = {
    "zip": zipped,
    "tar": tarred,
    "tar.gz": lambda files: tarred(files, "w:gz"),
    "tar.bz2": lambda files: tarred(files, "w:bz2"),
    "tar.xz": lambda files: tarred(files, "w:xz"),
}
every_kind = pytest.mark.parametrize("pack", PACKERS.values(), ids=PACKERS)
both_kinds = pytest.mark.parametrize("pack", [zipped, tarred])


@pytest.fixture
def unpacked(write, tmp_path):
    def files(content, limit=10**8):
        into = tmp_path / "deep" / "into"
        unpack(write("upload", content), into, limit)
        found = (path for path in into.rglob("*") if path.is_file())
        return {path.relative_to(into).as_posix(): path.read_bytes() for path in found}

    return files


@every_kind
def test_a_packed_folder_comes_out_without_the_mac_litter(unpacked, pack):
    files = {"model/config.json": b"{}", "model/weights": bytes(range(256)) * 9000}
    litter = {"__MACOSX/model/._config.json": b"x", "model/._weights": b"x"}
    assert unpacked(pack(litter | files)) == files


@both_kinds
@pytest.mark.parametrize("name", ["../out", "a/../../out", "..\\out", "C:out", "{tmp}/out"])
def test_no_entry_lands_outside(unpacked, pack, name, tmp_path):
    with pytest.raises(InputError, match="outside its own folder"):
        unpacked(pack({name.format(tmp=tmp_path): b"x"}))
    assert not list(tmp_path.rglob("*out"))


@pytest.mark.parametrize(
    "kind", [tarfile.SYMTYPE, tarfile.LNKTYPE, tarfile.CHRTYPE, tarfile.FIFOTYPE]
)
def test_links_and_devices_in_a_tar_are_refused(unpacked, kind):
    with pytest.raises(InputError, match="a link or a device, 'weights'"):
        unpacked(tarred({"weights": b""}, type=kind, linkname="../upload"))


def test_a_link_in_a_zip_is_refused(unpacked):
    link = zipfile.ZipInfo("weights")
    link.external_attr = stat.S_IFLNK << 16
    with pytest.raises(InputError, match="a link or a device"):
        unpacked(zipped({link: b"../upload"}))


@every_kind
def test_the_size_limit_covers_all_files_together(unpacked, pack):
    with pytest.raises(InputError, match="limit of 1,000 bytes"):
        unpacked(pack({"a": bytes(600), "b": bytes(600)}), limit=1000)


def test_a_zip_that_understates_its_size_gains_nothing(unpacked, tmp_path):
    size = 5_000_000
    lying = zipped({"a": bytes(size)}).replace(
        size.to_bytes(4, "little"), (9).to_bytes(4, "little")
    )
    with pytest.raises(InputError, match="damaged"):
        unpacked(lying, limit=1000)
    assert (tmp_path / "deep/into/a").stat().st_size <= 1000


@both_kinds
def test_too_many_entries_are_refused(unpacked, pack, monkeypatch):
    monkeypatch.setattr(limits, "ARCHIVE_ENTRIES", 5)
    with pytest.raises(InputError, match="more than 5 files"):
        unpacked(pack({f"f{number}": b"" for number in range(6)}))


def test_a_huge_tar_header_is_not_read_into_memory(unpacked):
    with pytest.raises(InputError, match="header is too long"):
        unpacked(tarred({"a": b""}, "w:gz", pax_headers={"comment": "x" * 3_000_000}))


@every_kind
def test_an_archive_cut_short_is_refused(unpacked, pack):
    whole = pack({f"f{number}": str(3**number).encode() * 99 for number in range(300, 340)})
    with pytest.raises(InputError, match="damaged or cut short"):
        unpacked(whole[: len(whole) // 2])


def test_a_tar_cut_between_two_files_is_refused(unpacked):
    with pytest.raises(InputError, match="damaged or cut short"):
        unpacked(tarred({"a": b"1", "b": b"2"})[:1024])


@both_kinds
def test_a_name_is_never_written_twice(unpacked, pack):
    with pytest.raises(InputError, match="twice"):
        unpacked(pack({"a": b"1", "./a": b"2"}))


def test_zip_methods_that_inflate_without_bound_are_refused(unpacked):
    with pytest.raises(InputError, match="Deflate"):
        unpacked(zipped({"a": b"1"}, zipfile.ZIP_BZIP2))


def test_other_files_are_not_archives(write, unpacked):
    assert not is_archive(write("model.zip", "{}"))
    with pytest.raises(InputError, match="neither a zip nor a tar"):
        unpacked(b"{}")


@pytest.mark.parametrize("kind", ["zip", "tar.gz"])
def test_memory_stays_flat(write, tmp_path, kind):
    path = write("big", PACKERS[kind]({"weights": bytes(60_000_000)}))
    tracemalloc.start()
    unpack(path, tmp_path / "into", 10**8)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert (tmp_path / "into/weights").stat().st_size == 60_000_000
    assert peak < 10_000_000
