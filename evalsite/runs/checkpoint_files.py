"""A stored checkpoint's files on this host, with those that it takes from other models."""

from contextlib import AbstractContextManager
from pathlib import Path

from evalsite.inference import hub
from evalsite.projects import files
from evalsite.runs.models import Checkpoint
from generators import finding
from generators.finding import Files, files_in


def opened(checkpoint: Checkpoint, own: Files | None = None) -> AbstractContextManager[Path]:
    """A folder that is whole, while the block lasts. `own` stands for files not yet stored."""
    return finding.assembled(all_files(checkpoint, own))


def all_files(checkpoint: Checkpoint, own: Files | None = None) -> Files:
    if own is None and checkpoint.hub_name:
        own = files_in(hub.download(checkpoint.hub_name, checkpoint.commit))
    elif own is None:
        own = files_in(files.local_folder(checkpoint.key))
    if checkpoint.base:
        own = finding.with_base(own, all_files(checkpoint.base))
    elif checkpoint.base_name:
        base = hub.download(checkpoint.base_name, checkpoint.base_commit)
        own = finding.with_base(own, files_in(base))
    if checkpoint.tokenizer_name:
        source = hub.download_tokenizer(checkpoint.tokenizer_name, checkpoint.tokenizer_commit)
        own = finding.with_tokenizer(own, files_in(source))
    return own


def discard_deleted_copies() -> None:
    """The job that deletes a checkpoint from S3 can't reach the caches of other hosts."""
    files.keep_only_copies_of(Checkpoint.objects.values_list("key", flat=True))
