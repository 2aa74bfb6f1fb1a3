"""What a dataset holds, counted as its dialogues stream past."""

from collections import defaultdict
from hashlib import sha256
from typing import Any

from evalsite.corpus.model import Dialogue
from evalsite.corpus.native import encode


class _Split:
    def __init__(self) -> None:
        self.hash = sha256()
        self.conversations: set[str] = set()
        self.domains: dict[str, int] = defaultdict(int)
        self.intents: dict[str, int] = defaultdict(int)
        self.slots: dict[str, int] = defaultdict(int)

    def as_dict(self) -> dict[str, Any]:
        return {
            "dialogues": len(self.conversations),
            "examples": sum(self.domains.values()),
            "domains": _largest_first(self.domains),
            "intents": _largest_first(self.intents),
            "slots": _largest_first(self.slots),
        }


def _largest_first(counts: dict[str, int]) -> dict[str, int]:
    return {name: counts[name] for name in sorted(counts, key=lambda n: (-counts[n], n)) if name}


class Summary:
    """Counts examples: one that has two `inform` acts counts once for that intent."""

    def __init__(self) -> None:
        self._splits: dict[str, _Split] = defaultdict(_Split)

    def add(self, dialogue: Dialogue) -> bytes:
        """Returns the dialogue's native line, so that whoever stores it needn't encode again."""
        split = self._splits[dialogue.split]
        line = encode(dialogue)
        split.hash.update(line)
        split.conversations.add(dialogue.part_of or dialogue.id)
        for turn in dialogue.turns:
            if turn.is_example:
                split.domains[dialogue.domain] += 1
                if turn.acts:
                    for intent in {act.intent for act in turn.acts}:
                        split.intents[intent] += 1
                    for slot in {act.slot for act in turn.acts}:
                        split.slots[slot] += 1
        return line

    @property
    def content_hash(self) -> str:
        """Order counts within a split, as outputs may be joined by it, and not between splits."""
        digests = (self._splits[name].hash.digest() for name in sorted(self._splits))
        return sha256(b"".join(digests)).hexdigest()

    def as_dict(self) -> dict[str, Any]:
        usual = {"train": 0, "dev": 1, "test": 2}
        names = sorted(self._splits, key=lambda name: (usual.get(name, 3), name))
        splits = {name: self._splits[name].as_dict() for name in names}
        return {"hash": self.content_hash, "splits": splits}
