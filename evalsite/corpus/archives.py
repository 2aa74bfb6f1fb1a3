"""Unpacking archives from strangers: plain files only, inside one folder, up to a size."""

import bz2
import errno
import gzip
import lzma
import stat
import tarfile
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path, PureWindowsPath
from typing import IO, Any, Self

from evalsite.corpus import limits
from evalsite.errors import InputError

_CHUNK = 1024**2
_COMPRESSIONS: dict[bytes, Callable[..., Any]] = {
    b"\x1f\x8b\x08": gzip.open,
    b"BZh": bz2.open,
    b"\xfd7zXZ": lzma.open,
}
DAMAGE = (
    zipfile.BadZipFile,
    tarfile.TarError,
    gzip.BadGzipFile,
    lzma.LZMAError,
    zlib.error,
    EOFError,
    NotImplementedError,
    RecursionError,  # an endless chain of tar's extended headers
    ValueError,
)


class Allowance:
    """Counts the bytes really written, since an archive's headers can say anything."""

    def __init__(self, limit: int) -> None:
        self.limit = limit
        self.bytes = 0
        self.entries = 0

    def expect(self, size: int, name: str) -> None:
        if self.bytes + size > self.limit:
            limit = limits.in_words(self.limit)
            raise InputError(f"{name} unpacks to more than the limit of {limit}.")

    def count_entry(self, name: str) -> None:
        self.entries += 1
        if self.entries > limits.ARCHIVE_ENTRIES:
            raise InputError(f"{name} holds more than {limits.ARCHIVE_ENTRIES:,} files.")

    def copy(self, stream: IO[bytes], target: Path, name: str) -> None:
        with target.open("xb") as file:
            while chunk := stream.read(_CHUNK):
                self.expect(len(chunk), name)
                self.bytes += file.write(chunk)


def is_archive(path: Path) -> bool:
    """Whether this is a zip or a tar, compressed or not. So are xlsx and torch's own files."""
    if _is_zip(path):
        return True
    with _named_damage(path.name), _decompressed(path) as stream:
        return stream.read(512)[257:262] == b"ustar"


def _is_zip(path: Path) -> bool:
    with path.open("rb") as file:
        return file.read(4) in (b"PK\x03\x04", b"PK\x05\x06")


def unpack(archive: Path, into: Path, limit: int) -> None:
    """Write a zip's or a tar's files below `into`. After an error the caller removes `into`."""
    if not is_archive(archive):
        raise InputError(f"{archive.name} is neither a zip nor a tar archive.")
    unpack_within(archive, into, Allowance(limit), archive.name)


def unpack_within(archive: Path, into: Path, allowance: Allowance, name: str) -> None:
    into.mkdir(parents=True, exist_ok=True)
    with _named_damage(name), _decompressed(archive) as stream:
        entries = _zip_entries if _is_zip(archive) else _tar_entries
        for entry, content in entries(stream, allowance, name):
            target = _target(into, entry, name)
            try:
                target.parent.mkdir(parents=True, exist_ok=True)
                allowance.copy(content, target, name)
            except (FileExistsError, NotADirectoryError):
                raise InputError(f"{name} holds '{entry}' twice. Pack it again.") from None


def decompress(path: Path, target: Path, allowance: Allowance, name: str) -> None:
    """Write the content of one gzip, bzip2 or xz file."""
    with _named_damage(name), _decompressed(path) as stream:
        allowance.copy(stream, target, name)


@contextmanager
def _decompressed(path: Path) -> Iterator[Any]:
    with path.open("rb") as file:
        start = file.peek(8)
        opener = next((o for magic, o in _COMPRESSIONS.items() if start.startswith(magic)), None)
        with opener(file) if opener else file as stream:
            yield stream


@contextmanager
def _named_damage(name: str) -> Iterator[None]:
    try:
        yield
    except (*DAMAGE, OSError) as error:
        # bzip2's errors have no number, and a bad offset in a zip is EINVAL. A full disk differs.
        if isinstance(error, OSError) and error.errno not in (None, errno.EINVAL):
            raise
        raise InputError(f"{name} is damaged or cut short ({error}). Pack it again.") from error


def _is_mac_litter(entry: str) -> bool:
    return any(p == "__MACOSX" or p.startswith("._") for p in PureWindowsPath(entry).parts)


def _target(into: Path, entry: str, name: str) -> Path:
    path = PureWindowsPath(entry)  # understands both kinds of slash, and drive letters
    if path.anchor or not path.parts or any(p == ".." or p[1:2] == ":" for p in path.parts):
        raise InputError(f"{name} has an entry outside its own folder: '{entry}'.")
    if len(entry) > 1000 or len(path.parts) > 32 or any(len(p.encode()) > 255 for p in path.parts):
        raise InputError(f"{name} has an entry with too long a path: '{entry[:60]}…'.")
    return into.joinpath(*path.parts)


def _not_a_file(name: str, entry: str) -> InputError:
    return InputError(
        f"{name} holds a link or a device, '{entry}'. Pack the files themselves "
        "(tar -h, or zip without -y)."
    )


def _zip_entries(
    stream: IO[bytes], allowance: Allowance, name: str
) -> Iterator[tuple[str, IO[bytes]]]:
    with zipfile.ZipFile(stream) as archive:
        allowance.expect(sum(info.file_size for info in archive.infolist()), name)
        for info in archive.infolist():
            allowance.count_entry(name)
            if info.filename.endswith(("/", "\\")) or _is_mac_litter(info.filename):
                continue
            if stat.S_IFMT(info.external_attr >> 16) not in (0, stat.S_IFREG, stat.S_IFIFO):
                raise _not_a_file(name, info.filename)  # zip marks piped input as a FIFO
            if info.flag_bits & 1:
                raise InputError(f"{name} has a password. Pack it again without one.")
            # zipfile inflates the other methods without a bound on memory.
            if info.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
                raise InputError(f"{name} uses an unusual compression. Zip it with Deflate.")
            with archive.open(info) as content:
                yield info.filename, content


class _TarStream:
    """tarfile reads an extended header whole, so this bounds what may come before a file."""

    def __init__(self, stream: IO[bytes]) -> None:
        self.stream = stream
        self.left = _CHUNK

    def read(self, size: int) -> bytes:
        self.left -= size
        if self.left < 0:
            raise tarfile.ReadError("a header is too long")
        return self.stream.read(size)


class _TarEntry(tarfile.TarInfo):
    @classmethod
    def fromtarfile(cls, archive: tarfile.TarFile) -> Self:
        """tarfile takes a damaged or missing header for the end, and would lose the rest."""
        try:
            return super().fromtarfile(archive)
        except tarfile.HeaderError as error:
            if type(error).__name__ == "EOFHeaderError":
                raise
            raise tarfile.ReadError(error) from None


def _tar_entries(
    stream: IO[bytes], allowance: Allowance, name: str
) -> Iterator[tuple[str, IO[bytes]]]:
    bounded: Any = _TarStream(stream)
    with tarfile.open(fileobj=bounded, mode="r|", bufsize=64 * 1024, tarinfo=_TarEntry) as archive:
        for info in archive:
            allowance.count_entry(name)
            allowance.expect(info.size, name)
            bounded.left = _CHUNK + (info.size if info.isfile() else 0)
            if _is_mac_litter(info.name):
                allowance.bytes += info.size  # skipping it still takes the time to inflate it
            elif info.isfile() and (content := archive.extractfile(info)):
                yield info.name, content
                bounded.left = _CHUNK
            elif not info.isdir():
                raise _not_a_file(name, info.name)
    # A compressed stream's checksum comes last, after tar's padding.
    stream.read(_CHUNK)
