"""Writes a file that a user has named: whole or not at all, and never over an input."""

import gzip
import os
import secrets
import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO, cast

from evalsite.errors import InputError


def check_destination(path: Path, inputs: Iterable[Path] = ()) -> None:
    """Call this before long work, so that a bad path fails at once.

    A folder among the inputs stands for all the files in it.
    """
    if _is_stream(path):
        return
    folder = path.resolve().parent
    if not folder.is_dir():
        raise InputError(f"Can't write {path}: there is no folder {path.parent}.")
    if path.exists():
        for given in inputs:
            files = given.rglob("*") if given.is_dir() else [given]
            if any(file.exists() and path.samefile(file) for file in files):
                raise InputError(f"{path} is one of the inputs. Choose another name.")
    if not os.access(folder, os.W_OK) or (path.exists() and not os.access(path, os.W_OK)):
        raise InputError(f"Can't write {path}: it or its folder is read-only.")


@contextmanager
def write_whole(path: Path, inputs: Iterable[Path] = ()) -> Iterator[BinaryIO]:
    """A draft beside `path`, which takes its place only if the block ends without an error."""
    check_destination(path, inputs)
    if _is_stream(path):
        with path.open("ab") as stream:
            yield stream
        return
    target = path.resolve()  # A symbolic link keeps pointing at the file.
    draft = target.with_name(f".evalsite-{secrets.token_hex(8)}.partial")
    try:
        with draft.open("xb") as file:
            if target.exists():
                shutil.copymode(target, draft)
            yield file
            file.flush()
            os.fsync(file.fileno())  # Otherwise a power cut could leave an empty file.
        draft.replace(target)
    finally:
        draft.unlink(missing_ok=True)


@contextmanager
def write_whole_or_gzipped(path: Path, inputs: Iterable[Path] = ()) -> Iterator[BinaryIO]:
    """As `write_whole`, and compressed if the name ends in .gz."""
    with write_whole(path, inputs) as file:
        if path.suffix.lower() != ".gz":
            yield file
            return
        with gzip.GzipFile(path.name, "wb", fileobj=file) as packed:
            yield cast(BinaryIO, packed)


def _is_stream(path: Path) -> bool:
    """A pipe or a device, such as /dev/stdout, can be written to but must not be replaced."""
    return path.parent in (Path("/dev"), Path("/dev/fd")) or path.is_fifo() or path.is_char_device()
