"""Datasets by their name on the Hugging Face Hub: hf://datasets/OWNER/NAME[@REVISION][/CONFIG].

Only data files are fetched, and no loading script is ever run.
"""

import re
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from fnmatch import fnmatchcase
from pathlib import Path, PurePath
from typing import Any

from evalsite.corpus import limits
from evalsite.corpus.choices import Choices
from evalsite.corpus.files import open_sources
from evalsite.corpus.reading import some
from evalsite.corpus.source import Source
from evalsite.corpus.splits import split_name
from evalsite.errors import InputError

_PREFIX = re.compile(r"hf:/*(datasets/)?|https?:/+(huggingface|hf)\.co/datasets/")
_PART = r"\w(?:[\w.-]{0,94}\w)?"
_NAME = re.compile(
    rf"({_PART}/{_PART})(?:@([\w.-]{{1,100}}))?(?:/([\w./-]{{1,200}}?))?/?", re.ASCII
)
_DATA = re.compile(r".*\.(parquet|jsonl?|ndjson|csv|tsv|txt|xlsx|ods|zip)(\.gz|\.bz2|\.xz)?")
_NOT_DATA = re.compile(
    r"(.*/)?(\..*|dataset_infos?\.json|(readme|licen[cs]e|requirements).*)", re.I
)


def is_name(typed: Path | str) -> bool:
    """A `Path` has only one slash after `hf:`."""
    return bool(_PREFIX.match(str(typed)))


def full_name(typed: str) -> str:
    """From OWNER/NAME or the address of the dataset's page."""
    name = _PREFIX.sub("", typed.strip(), 1) if is_name(typed.strip()) else typed.strip()
    name = re.sub(r"/(tree/main|viewer)\b", "", name)
    if not _NAME.fullmatch(name) or ".." in name or "--" in name:
        raise InputError(f"'{typed[:200]}' is not a Hub dataset's name, which is OWNER/NAME.")
    return f"hf://datasets/{name.removesuffix('/')}"


@contextmanager
def open_dataset(typed: str, choices: Choices) -> Iterator[list[Source]]:
    from huggingface_hub import dataset_info, hf_hub_download

    match = _NAME.fullmatch(full_name(typed).removeprefix("hf://datasets/"))
    assert match
    name, revision, part = match.groups("")
    with explained(name, "dataset"):
        about = dataset_info(name, revision=revision or None, files_metadata=True, timeout=30)
        sizes = {file.rfilename: file.size or 0 for file in about.siblings or []}
        configs = (about.card_data.get("configs") if about.card_data else None) or []
        splits = _data_files(name, part, sorted(sizes), configs)
        if sum(sizes[file] for file in splits) > limits.TOTAL_BYTES:
            limit = limits.in_words(limits.TOTAL_BYTES)
            raise InputError(f"{name} holds more than the limit of {limit}. Name one of its files.")
        paths = {
            file: Path(hf_hub_download(name, file, repo_type="dataset", revision=about.sha))
            for file in splits
        }
    with ExitStack() as cleanup:
        sources = []
        for file, path in paths.items():
            opened = open_sources([path], names=[PurePath(file)], **choices)
            for source in cleanup.enter_context(opened):
                source.split = split_name(splits[file]) or source.split
                source.reading.notes.append(f"From {name} on the Hub, at commit {about.sha}.")
                sources.append(source)
        yield sources


def _data_files(name: str, part: str, files: list[str], configs: list[Any]) -> dict[str, str]:
    """Each file to read, with the split that the dataset's card gives it, if any."""
    files = [file for file in files if _DATA.fullmatch(file) and not _NOT_DATA.fullmatch(file)]
    by_name = {str(c.get("config_name")): c for c in configs if isinstance(c, dict)}
    if not part and by_name:
        usual = [
            one for one, config in by_name.items() if config.get("default") or one == "default"
        ]
        if len(usual or by_name) > 1:
            raise InputError(
                f"{name} has the configurations {some(list(by_name), 20)}. "
                f"Add one to the name, as in {name}/{next(iter(by_name))}."
            )
        part = (usual or list(by_name))[0]
    if part in by_name:
        folder = f"{by_name[part].get('data_dir') or ''}/".lstrip("/")
        found = {
            file: split
            for split, pattern in _patterns(by_name[part].get("data_files") or "*")
            for file in files
            if fnmatchcase(file, (folder + pattern.removeprefix("./")).replace("**/", "*"))
        }
    else:
        found = {file: "" for file in files if not part or f"{file}/".startswith(f"{part}/")}
    if not found:
        raise InputError(
            f"{name} has no data files{f' for {part!r}' if part else ''}. "
            "A dataset that needs a loading script has to be saved as files first."
        )
    return found


def _patterns(entries: Any) -> Iterator[tuple[str, str]]:
    """A card gives a pattern, or a list of patterns and of splits that have theirs."""
    for entry in entries if isinstance(entries, list) else [entries]:
        if isinstance(entry, dict):
            yield from (
                (str(entry.get("split", "")), one) for _, one in _patterns(entry.get("path"))
            )
        else:
            yield "", str(entry)


@contextmanager
def explained(name: str, kind: str) -> Iterator[None]:
    """The Hub's errors about a model or a dataset, in plain words."""
    from huggingface_hub import errors
    from huggingface_hub.utils import httpx

    try:
        yield
    except errors.GatedRepoError as error:
        raise InputError(
            f"{name} is gated. Accept its terms on the Hub, and set HF_TOKEN where Evalsite runs."
        ) from error
    except errors.RepositoryNotFoundError as error:
        raise InputError(
            f"The Hub has no {kind} {name}. If it is private, set HF_TOKEN where Evalsite runs."
        ) from error
    except errors.HfHubHTTPError as error:
        status = error.response.status_code
        raise InputError(f"The Hub did not give {name} (HTTP {status}). Check the name.") from error
    except (errors.RevisionResolutionError, httpx.TransportError, ConnectionError) as error:
        raise InputError(
            f"The Hub could not be reached for {name}. Check the network, or use its files."
        ) from error
