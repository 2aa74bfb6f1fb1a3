"""From the paths that a user gives (files, folders, archives) to the data files in them."""

import os
import re
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from functools import cached_property
from pathlib import Path, PurePath
from typing import TYPE_CHECKING, Unpack

from evalsite.corpus import limits
from evalsite.corpus.choices import Choices
from evalsite.corpus.reading import some
from evalsite.corpus.source import Source
from evalsite.corpus.splits import is_usual_split
from evalsite.errors import InputError

if TYPE_CHECKING:
    from evalsite.corpus.archives import Allowance

_PACKED = re.compile(rb"PK\x03\x04|\x1f\x8b\x08|BZh\d1AY|\xfd7zXZ|.{257}ustar[\0 ]", re.DOTALL)
_COMPRESSED_SUFFIX = re.compile(r"\.(gz|bz2|xz)$", re.IGNORECASE)
_HIDDEN = re.compile(
    r"(\.|~\$).*|__MACOSX|__pycache__|thumbs\.db|desktop\.ini|_SUCCESS|_(common_)?metadata",
    re.IGNORECASE,
)
# What travels with a corpus without being part of it.
_COMPANION = re.compile(
    r"(readme|licen[cs]e|notice|copying|citation|changelog|authors|requirements)([-_.].*)?"
    r"|(schema|ontology|dummy_data|shuffled_dial_ids|dataset_infos?|dataset_dict)\.json"
    r"|.*_entities\.json"
    r"|.*\.(md|rst|pdf|html?|docx?|bib|py|ipynb|sh|png|jpe?g|gif|svg|ya?ml|toml|cff|log)",
    re.IGNORECASE,
)


def plain_name(name: str) -> str:
    """A compressed file's name as it was before."""
    return _COMPRESSED_SUFFIX.sub("", name)


@contextmanager
def open_sources(
    paths: Sequence[Path], *, names: Sequence[PurePath] = (), **choices: Unpack[Choices]
) -> Iterator[list[Source]]:
    """The data files in order. Packed ones lie in a temporary folder until the block ends.

    Messages and splits go by `names`, which are by default the ends of the paths.
    """
    whole = [Path(os.path.abspath(path)) for path in paths]  # noqa: PTH100  links keep their names
    if not whole:
        raise InputError("No file was given.")
    root = os.path.commonpath([path.parent for path in whole])
    with ExitStack() as cleanup:
        walk = _Walk(cleanup, choices)
        named = zip(whole, names or [path.relative_to(root) for path in whole], strict=True)
        sources = [found for path, name in named for found in walk.visit(path, name)]
        given = ", ".join(path.name for path in whole)
        if not sources:
            raise InputError(f"There is no data file in {given}.")
        if sum(source.size for source in sources) > limits.TOTAL_BYTES:
            limit = limits.in_words(limits.TOTAL_BYTES)
            raise InputError(f"{given} holds more than the limit of {limit}.")
        if walk.passed_over:
            sources[0].reading.notes.append(f"Other files passed over: {some(walk.passed_over)}.")
        yield sources


@contextmanager
def open_source(path: Path, **choices: Unpack[Choices]) -> Iterator[Source]:
    with open_sources([path], **choices) as sources:
        if len(sources) > 1:
            raise InputError(f"{path.name} holds {len(sources)} files. Give one file at a time.")
        yield sources[0]


class _Walk:
    def __init__(self, cleanup: ExitStack, choices: Choices) -> None:
        self.cleanup = cleanup
        self.choices = choices
        self.passed_over: list[str] = []

    @cached_property
    def allowance(self) -> "Allowance":
        from evalsite.corpus.archives import Allowance

        return Allowance(limits.TOTAL_BYTES)

    def scratch(self) -> Path:
        from tempfile import TemporaryDirectory

        return Path(self.cleanup.enter_context(TemporaryDirectory(prefix="evalsite-"))) / "content"

    def visit(self, path: Path, name: PurePath, depth: int = 0) -> Iterator[Source]:
        if path.is_dir():
            for child in self.data_in(path):
                self.allowance.count_entry(str(name))
                yield from self.visit(child, name / child.name, depth)
            return
        if not path.exists():
            raise InputError(f"There is no file {path}.")
        with path.open("rb") as file:
            if not path.is_file():  # a pipe can be read only once
                self.allowance.copy(file, copy := self.scratch(), str(name))
                yield from self.visit(copy, name, depth)
                return
            start = file.read(512)
        if _PACKED.match(start):
            yield from self.visit_packed(path, name, depth + 1, start)
        else:
            yield Source(path, name, self.choices, is_parquet=_is_parquet(start))

    def visit_packed(
        self, path: Path, name: PurePath, depth: int, start: bytes
    ) -> Iterator[Source]:
        from evalsite.corpus import archives, open_document, workbooks

        if depth > limits.ARCHIVE_NESTING:
            raise InputError(f"{name} is packed more than {limits.ARCHIVE_NESTING} times over.")
        if open_document.SIGNATURE in start and open_document.SPREADSHEET not in start:
            raise InputError(f"{name}: this is an OpenDocument file, and no spreadsheet.")
        if start.startswith(b"PK") and workbooks.is_workbook(path):
            yield Source(path, name, self.choices, is_workbook=True)
            return
        content = self.scratch()
        if archives.is_archive(path):
            archives.unpack_within(path, content, self.allowance, str(name))
        else:
            archives.decompress(path, content, self.allowance, str(name))
        yield from self.visit(content, name.parent / plain_name(name.name), depth)

    def data_in(self, folder: Path) -> list[Path]:
        shown = {child.name for child in folder.iterdir() if not _HIDDEN.fullmatch(child.name)}
        names = {name for name in shown if not _COMPANION.fullmatch(name)}
        # A table such as test.csv may hold the references as well as the outputs.
        given = map(Path, self.choices.get("outputs", ()))
        outputs = {path.resolve() for path in given if not is_usual_split(path.stem)}
        names = {one for one in names if (folder / one).resolve() not in outputs} or names
        if "dialogues.json" in names and "ontology.json" in shown:
            names = {"dialogues.json"}  # ConvLab keeps its databases, named at will, beside it
        self.passed_over += sorted(shown - names - set(self.passed_over))
        return sorted((folder / name for name in names), key=_natural_order)


def _is_parquet(start: bytes) -> bool:
    return start.startswith(b"PAR1") and b"\0" in start


def _natural_order(path: Path) -> list[str]:
    return [part.zfill(20) if part.isdigit() else part for part in re.split(r"(\d+)", path.name)]
