"""Where the model that an option names is, and a hash of its files for the signature."""

import hashlib
from collections.abc import Iterable
from pathlib import Path

# A name that starts like this is never taken for a folder. A site writes members' choices so.
HUB = "https://huggingface.co/"


def is_path(value: object) -> bool:
    """Whether an option's value can't be a Hub name."""
    return str(value).startswith(("/", ".", "~"))


def local_folder(source: str) -> Path | None:
    if source.startswith(HUB):
        return None
    folder = Path(source).expanduser()
    return folder if folder.is_dir() else None


def fingerprint(paths: Iterable[Path]) -> str:
    digest = hashlib.sha256()
    for path in filter(Path.is_file, paths):
        with path.open("rb") as file:
            digest.update(hashlib.file_digest(file, "sha256").digest())
    return digest.hexdigest()[:12]
