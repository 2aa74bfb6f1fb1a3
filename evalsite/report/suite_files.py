"""The file that describes a suite to `evalsite suite`. A suite's bundle holds one.

Its options are those of `evalsite.score` and `evalsite.ratings`, under the same names.
"""

import glob
from pathlib import Path
from typing import Any, Literal

import msgspec
from msgspec import Struct

from evalsite.errors import InputError
from evalsite.metrics.options import Value
from evalsite.stats.agreement import Level

MOST_BYTES = 10 * 2**20

Files = str | list[str]  # paths from the suite file's folder, or patterns such as outputs/*.txt


class Part(Struct, frozen=True, forbid_unknown_fields=True, omit_defaults=True, kw_only=True):
    name: str = ""
    columns: dict[str, str] = {}
    sheet: str = ""
    header_row: int | None = None
    encoding: str = ""
    lower_is_better: list[str] = []
    higher_is_better: list[str] = []

    def options(self, *others: str) -> dict[str, Any]:
        """The options that were given, apart from the name and these others."""
        given = msgspec.to_builtins(self)
        return {key: value for key, value in given.items() if key not in ("name", *others)}


class StudyFiles(Part, frozen=True, kw_only=True):
    ratings: str
    judge: Files = []
    scale: Level | Literal[""] = ""
    bounds: tuple[float, float] | None = None
    z_scores: bool = False


class SplitFiles(Part, frozen=True, kw_only=True):
    dataset: Files = []
    outputs: Files | dict[str, str] = []  # A table gives each system's file by its name.
    studies: list[StudyFiles] = []
    split: str = ""
    split_seed: int | None = None
    limit: int | None = None
    metrics: list[str] = []  # in place of the suite's
    metric_options: dict[str, Value | dict[str, Value]] = {}
    lowercase: bool = False
    tokenizer: str = ""
    stem: bool = False
    scores: Files = []
    output_columns: dict[str, str] = {}
    output_sheet: str = ""
    output_header_row: int | None = None


class SuiteFile(Struct, frozen=True, forbid_unknown_fields=True, kw_only=True):
    title: str = ""
    metrics: list[str] = msgspec.field(default_factory=lambda: ["bleu"])
    splits: list[SplitFiles]


def read_suite(path: Path) -> SuiteFile:
    if not path.is_file() or path.stat().st_size > MOST_BYTES:
        raise InputError(f"{path} must be a TOML or JSON file of at most 10 MB.")
    decode: Any = msgspec.json.decode if path.suffix.lower() == ".json" else msgspec.toml.decode
    try:
        found: SuiteFile = decode(path.read_text("utf-8-sig"), type=SuiteFile)
    except (msgspec.DecodeError, UnicodeError, RecursionError) as error:
        raise InputError(f"{path.name}: {error}.") from None
    names = [split.name.strip() for split in found.splits]
    if "" in names or len(set(names)) < len(names):
        raise InputError(f"{path.name}: give each of the splits a name of its own.")
    for split in found.splits:
        if bool(split.dataset) != bool(split.outputs) or not (split.dataset or split.studies):
            raise InputError(f"{path.name}: {split.name} needs a dataset and outputs, or studies.")
    return found


def find_files(folder: Path, given: Files) -> list[Path]:
    found = []
    for name in [given] if isinstance(given, str) else given:
        if name.startswith("hf://") or (folder / name).exists():
            found.append(Path(name) if name.startswith("hf://") else folder / name)
        elif matches := sorted(glob.glob(name, root_dir=folder)):  # noqa: PTH207 (it may be absolute)
            found += [folder / match for match in matches]
        else:
            raise InputError(f"There is no file {folder / name}.")
    return found
