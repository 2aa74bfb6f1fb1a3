"""The files that every interface is given: real dialogues repeated, and simulated systems."""

import csv
import json
import random
from itertools import cycle, product
from pathlib import Path
from typing import NamedTuple

from msgspec.structs import replace

from evalsite.corpus.datasets import iter_dialogues
from evalsite.corpus.model import Response
from evalsite.corpus.native import write_dataset
from evalsite.corpus.outputs import write_outputs
from generators.prompts import preview
from generators.settings import Prompt

CRITERIA = ["fluency", "adequacy", "correctness"]
ANNOTATORS = 20


class Size(NamedTuple):
    name: str
    examples: int  # in each of the train and test splits
    systems: int
    rated: int  # examples, on which three simulated annotators rate every system
    decoded: int  # examples for a Hugging Face model, which is slow on a CPU


# The large one is ten times SGD's test split, and ten times a study of 600 examples.
SIZES = {
    "small": Size("small", 450, 4, 60, 16),
    "large": Size("large", 45_000, 10, 6_000, 160),
}


class Workload(NamedTuple):
    folder: Path
    size: Size
    with_models: bool

    @property
    def dataset(self):
        return self.folder / "dataset.jsonl"

    @property
    def outputs(self):
        return sorted(self.folder.glob("outputs/*.jsonl"))

    @property
    def ratings(self):
        return self.folder / "ratings.csv"


def write_workload(folder, source, size, with_models):
    """With a smaller one inside it, on which Python warms up."""
    pool = [dialogue for dialogue in iter_dialogues(source) if dialogue.examples()]
    for place, own in (folder, size), (folder / "warm-up", Size("warm-up", 120, 2, 30, 1)):
        _write(Workload(place, own, with_models), pool, random.Random(own.name))
    if with_models:
        from tests.metrics import bleurt_reference

        texts = [turn.text for dialogue in pool[:500] for turn in dialogue.turns]
        shape = {"num_hidden_layers": 2, "hidden_size": 128, "num_attention_heads": 2}
        settings = {"tokenizer": "wordpiece", "vocabulary": 8000, "texts": texts}
        settings |= {"shape": shape | {"intermediate_size": 512}, "folder": folder / "bleurt"}
        bleurt_reference.run([("save", settings)])
        (folder / "warm-up" / "bleurt").symlink_to(folder / "bleurt")
    return Workload(folder, size, with_models)


def _write(work, pool, chance):
    size = work.size
    words = [word for dialogue in pool[:500] for t in dialogue.turns for word in t.text.split()]

    def vary(text, share):
        """One word at least, so that no cache can help."""
        parts = [chance.choice(words) if chance.random() < share else w for w in text.split()]
        parts.insert(chance.randint(0, len(parts)), chance.choice(words))
        return " ".join(parts)

    def dialogues(split, examples):
        for number, one in enumerate(cycle(chance.sample(pool, len(pool)))):
            if examples <= 0:
                return
            examples -= len(one.examples())
            turns = tuple(replace(turn, text=vary(turn.text, 0), id="") for turn in one.turns)
            yield replace(one, id=f"d{number}", turns=turns, split=split, part_of="")

    sizes = {"train": size.examples, "dev": size.examples // 10, "test": size.examples}
    splits = {split: list(dialogues(split, count)) for split, count in sizes.items()}
    (work.folder / "outputs").mkdir(parents=True)
    with work.dataset.open("wb") as file:
        write_dataset(file, (dialogue for split in splits.values() for dialogue in split))

    examples = [example for dialogue in splits["test"] for example in dialogue.examples()]
    # The peers read no dialogues, so they are given the references and the prompts.
    (work.folder / "references.json").write_text(json.dumps([e.turn.text for e in examples]))
    prompts = [preview(example, Prompt(), chat=False) for example in examples[: size.decoded]]
    (work.folder / "prompts.json").write_text(json.dumps(prompts))
    (work.folder / "size.json").write_text(json.dumps(size._asdict()))
    names = [f"{kind}_seed{n}" for n in range(size.systems // 2) for kind in ("copy", "plain")]
    for number, name in enumerate(names):
        responses = (Response(vary(e.turn.text, 0.3 + 0.01 * number)) for e in examples)
        with (work.folder / "outputs" / f"{name}.jsonl").open("wb") as file:
            write_outputs(file, examples, responses)

    with work.ratings.open("w", newline="") as file:
        writer = csv.writer(file)
        writer.writerow(["id", "dialogue_id", "system", "annotator", *CRITERIA])
        for example in chance.sample(examples, size.rated):
            for who, name in product(chance.sample(range(ANNOTATORS), 3), names):
                values = (chance.randint(1, 5) for _ in CRITERIA)
                writer.writerow([example.id, example.dialogue_id, name, f"sim{who}", *values])
