"""Writing the native format, and reading back what was written."""

from collections.abc import Callable, Iterable
from typing import IO

import msgspec

from evalsite.corpus.model import Dialogue

encode: Callable[[Dialogue], bytes] = msgspec.json.Encoder().encode
decode: Callable[[bytes | str], Dialogue] = msgspec.json.Decoder(Dialogue).decode


def write_dataset(file: IO[bytes], dialogues: Iterable[Dialogue]) -> None:
    for dialogue in dialogues:
        file.write(encode(dialogue) + b"\n")
