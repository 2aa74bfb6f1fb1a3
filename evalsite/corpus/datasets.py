"""Reading a dataset from files, folders and archives of any known format."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from itertools import count
from pathlib import Path

from msgspec.structs import replace

from evalsite.corpus.checks import Checks
from evalsite.corpus.files import open_sources
from evalsite.corpus.model import Dataset, Dialogue
from evalsite.corpus.readers import text
from evalsite.corpus.readers.registry import reader_for
from evalsite.corpus.source import Source
from evalsite.corpus.splits import draw_splits
from evalsite.errors import InputError

Paths = Path | str | Sequence[Path | str]
Progress = Callable[[float], None]


def read_dataset(
    source: Paths, *, columns: Mapping[str, str] | None = None, split_seed: int | None = None
) -> Dataset:
    """`columns` maps a field to a table's own name for it. `split_seed` draws three splits."""
    return Dataset(iter_dialogues(source, columns=columns, split_seed=split_seed))


def iter_dialogues(
    source: Paths,
    *,
    columns: Mapping[str, str] | None = None,
    split_seed: int | None = None,
    progress: Progress | None = None,
) -> Iterator[Dialogue]:
    """Checked dialogues, as they are read. An error can follow some of them."""
    paths = [Path(source)] if isinstance(source, Path | str) else [Path(path) for path in source]
    report = progress or (lambda fraction: None)
    if split_seed is None:
        return _read(paths, columns or {}, report)
    return _read_and_split(paths, columns or {}, report, split_seed)


def _read(paths: list[Path], columns: Mapping[str, str], progress: Progress) -> Iterator[Dialogue]:
    checks = Checks()
    numbers: dict[str, Iterator[int]] = defaultdict(lambda: count(1))
    kinds: dict[bool, Source] = {}
    with open_sources(paths) as sources:
        total, done, reported = sum(source.size for source in sources), 0, 0.0
        for source in sources:
            source.columns, source.numbers = columns, numbers[source.split]
            reader = reader_for(source)
            # Anything reads as plain text, so a stray note would otherwise become references.
            kinds[reader is text] = source
            if len(kinds) > 1:
                problem = f"this is plain text, and {kinds[False].name} is not. Leave one out."
                raise kinds[True].error(None, problem)
            number, fraction = None, 0.0
            for number, dialogue in reader.read(source):
                try:
                    dialogue = checks.admit(dialogue)
                except InputError as error:
                    raise source.error(number, str(error)) from None
                yield dialogue
                if source.fraction_read != fraction:
                    fraction = source.fraction_read
                    if (now := (done + fraction * source.size) / total) >= reported + 0.01:
                        progress(reported := now)
            if number is None:
                raise source.error(None, "the file holds no dialogues or examples.")
            done += source.size
            source.release()
    if not any(checks.example_ids.values()):
        names = ", ".join(path.name for path in paths)
        raise InputError(f"{names}: no dialogue has a system turn, so there is nothing to score.")
    progress(1.0)


def _read_and_split(
    paths: list[Path], columns: Mapping[str, str], progress: Progress, seed: int
) -> Iterator[Dialogue]:
    dialogues = list(_read(paths, columns, lambda fraction: progress(fraction / 2)))
    if len(given := {dialogue.split for dialogue in dialogues}) > 1:
        names = ", ".join(sorted(given))
        raise InputError(f"The dataset already has splits ({names}). Leave out the split seed.")
    splits = draw_splits((dialogue.part_of or dialogue.id for dialogue in dialogues), seed)
    for done, dialogue in enumerate(dialogues, 1):
        yield replace(dialogue, split=splits[dialogue.part_of or dialogue.id])
        if (len(dialogues) - done) % (len(dialogues) // 50 + 1) == 0:
            progress(0.5 + done / len(dialogues) / 2)
