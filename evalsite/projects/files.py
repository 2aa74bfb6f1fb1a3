"""Stored files, in a folder or in S3. A key names a tree of files that is written once."""

import os
import shutil
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from django.conf import settings
from django.core.files import File
from django.core.files.storage import FileSystemStorage, default_storage
from django.db import transaction

PIECE = 2**20
CACHED = "projects-*-checkpoints-*"
bucket: Any = default_storage  # It is a `Bucket` wherever the storage is no folder.


class DurableFolder(FileSystemStorage):
    """A row may say that a file is stored only once the file would survive a power cut."""

    def save(self, name: str | None, content: Any, max_length: int | None = None) -> str:
        name = super().save(name, content, max_length)
        path = Path(self.path(name))
        for entry in [path, *path.parents[: name.count("/") + 1]]:
            descriptor = os.open(entry, os.O_RDONLY)
            try:
                os.fsync(descriptor)
            finally:
                os.close(descriptor)
        return name


class Linked(File):
    """A folder takes it by a second link, so that gigabytes are not copied."""

    def temporary_file_path(self) -> str:
        link = Path(f"{self.name}.link")
        link.unlink(missing_ok=True)
        link.hardlink_to(str(self.name))
        return str(link)


def in_place(key: str) -> Path | None:
    return Path(default_storage.path(key)) if settings.STORAGE_IS_FOLDER else None


def names_under(key: str) -> Iterator[str]:
    """Relative to the key."""
    with suppress(FileNotFoundError):
        folders, files = default_storage.listdir(key)
        yield from files
        for folder in folders:
            yield from (f"{folder}/{name}" for name in names_under(f"{key}/{folder}"))


def pieces_of(name: str) -> Iterator[bytes]:
    if settings.STORAGE_IS_FOLDER:
        with default_storage.open(name) as file:
            yield from file.chunks(PIECE)
    else:
        yield from bucket.pieces_of(name, PIECE)


def store_folder(folder: Path, key: str, kind: type[File] = Linked) -> None:
    for path in [path for path in folder.rglob("*") if path.is_file()]:
        with path.open("rb") as file:
            default_storage.save(f"{key}/{path.relative_to(folder).as_posix()}", kind(file))


def copy_out(key: str, folder: Path) -> None:
    names = list(names_under(key))
    if not names:
        raise FileNotFoundError(f"The site's storage has nothing under {key}")
    for name in names:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        if stored := in_place(key):
            shutil.copyfile(stored / name, folder / name)
        else:
            bucket.download(f"{key}/{name}", folder / name)


def _cached_copy(key: str) -> Path:
    return settings.DATA_FOLDER / "cache" / key.replace("/", "-")


def local_folder(key: str) -> Path:
    """The stored folder itself or, from S3, this host's cached copy."""
    if folder := in_place(key):
        return folder
    folder = _cached_copy(key)
    cache = folder.parent
    cache.mkdir(exist_ok=True)
    if not folder.exists():
        with tempfile.TemporaryDirectory(dir=cache, prefix=".") as scratch:
            copy_out(key, Path(scratch, "copy"))
            if not folder.exists():  # another worker here may have been quicker
                Path(scratch, "copy").rename(folder)
        trim_cache(cache, keep=folder)
    folder.touch()
    return folder


def trim_cache(cache: Path, keep: Path) -> None:
    total = 0
    for folder in sorted(cache.glob(CACHED), key=lambda path: -path.stat().st_mtime):
        total += sum(path.stat().st_size for path in folder.rglob("*") if path.is_file())
        if total > settings.CACHE_LIMIT and folder != keep:
            shutil.rmtree(folder, ignore_errors=True)


def keep_only_copies_of(keys: Iterable[str]) -> None:
    """`keys` is read after the cache is listed, so a copy that is made meanwhile is kept."""
    if copies := set((settings.DATA_FOLDER / "cache").glob(CACHED)):
        for copy in copies - set(map(_cached_copy, keys)):
            shutil.rmtree(copy, ignore_errors=True)


def remove(key: str) -> None:
    if folder := in_place(key):
        shutil.rmtree(folder, ignore_errors=True)
    else:
        for name in list(names_under(key)):
            default_storage.delete(f"{key}/{name}")
        bucket.abort_uploads(key)
        own = _cached_copy(key)
        for copy in own.parent.glob(f"{own.name}-*"):
            shutil.rmtree(copy, ignore_errors=True)


def remove_empty_folders(key: str) -> None:
    """Files that are still there stay: no row named them, so they may be another site's."""
    if folder := in_place(key):
        for path in [*folder.glob("*"), folder]:
            with suppress(OSError):
                path.rmdir()


def remove_on_commit(key: str) -> None:
    transaction.on_commit(lambda: remove(key), robust=True)
