"""The files that every interface is given: real dialogues repeated, with simulated systems and
simulated ratings."""

import csv
import json
import random
from collections.abc import Collection
from itertools import cycle, product
from pathlib import Path
from typing import NamedTuple

from msgspec.structs import replace

from benchmarks.features.peers import HUB_MODEL
from evalsite.cli import main as evalsite
from evalsite.corpus.datasets import iter_dialogues
from evalsite.corpus.model import Response
from evalsite.corpus.native import write_dataset
from evalsite.corpus.outputs import write_outputs
from evalsite.inference import hub
from generators.prompts import preview
from generators.settings import Prompt
from tests.support.served import ChatServer, completion

PARTS = ["scoring", "ratings", "studies", "generating", "models"]
CRITERIA = ["fluency", "adequacy", "correctness"]
ANNOTATORS = [f"sim{number}" for number in range(20)]
OTHER_METRICS = ["knowledge_f1", "distinct1", "distinct2", "length"]
MODEL_METRICS = ["bertscore", "faithfulness"]
SMALL_ENCODER = "sentence-transformers/all-MiniLM-L6-v2"
TRAINING = {"width": 32, "epochs": 0.05}
NLU_EPOCHS = 0.02


class Size(NamedTuple):
    name: str
    examples: int  # in each of the train and test splits
    systems: int
    rated: int  # examples, on which three simulated annotators rate every system
    few: int  # examples with two systems, for the models that score or judge
    decoded: int  # examples for a Hugging Face model, which is slow on a CPU


# The large one is ten times SGD's test split, and ten times a study of 800 examples.
SIZES = {
    "small": Size("small", 450, 4, 60, 25, 4),
    "large": Size("large", 45_000, 10, 8_000, 100, 40),
}
WARM_UP = Size("warm-up", 120, 2, 30, 25, 1)


class Workload(NamedTuple):
    folder: Path
    size: Size
    parts: Collection[str]

    @property
    def outputs(self):
        return sorted(self.folder.glob("outputs/*.jsonl"))


def served_judge():
    server = ChatServer()
    server.answer = lambda request: completion(f"{len(str(request)) % 5 + 1}. It is what it is.")
    return server


def write_workload(folder, source, size, parts):
    """With a smaller one inside it, on which Python warms up."""
    pool = [dialogue for dialogue in iter_dialogues(source) if dialogue.examples()]
    for place, own in (folder, size), (folder / "warm-up", WARM_UP):
        chance = random.Random(own.name)
        examples, systems = _write_texts(place, own, pool, chance)
        _write_ratings(place, own, examples, list(systems), chance)
        _write_rated_table(place / "rated.csv", examples[: own.rated], systems, chance)
        two = dict(list(systems.items())[:2])
        _write_rated_table(place / "few.csv", examples[: own.few], two, chance)
        evalsite(["unpack", f"{place}/few.csv", "--out", f"{place}/few"], standalone_mode=False)
    for name in [HUB_MODEL, SMALL_ENCODER] if "models" in parts else []:
        hub.fetch(name)  # Downloading is not timed.
    return Workload(folder, size, parts)


def _write_texts(folder, size, pool, chance):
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
    (folder / "outputs").mkdir(parents=True)
    with (folder / "dataset.jsonl").open("wb") as file:
        write_dataset(file, (dialogue for split in splits.values() for dialogue in split))
    with (folder / "dev.jsonl").open("wb") as file:
        write_dataset(file, splits["dev"])

    examples = [example for dialogue in splits["test"] for example in dialogue.examples()]
    # The peers read no dialogues, so they are given the references and the prompts.
    (folder / "references.json").write_text(json.dumps([e.turn.text for e in examples]))
    prompts = [preview(example, Prompt(), chat=False) for example in examples[: size.decoded]]
    (folder / "prompts.json").write_text(json.dumps(prompts))
    (folder / "size.json").write_text(json.dumps(size._asdict()))
    names = [f"{kind}_seed{n}" for n in range(size.systems // 2) for kind in ("copy", "plain")]
    systems = {}
    for number, name in enumerate(names):
        systems[name] = [vary(e.turn.text, 0.3 + 0.01 * number) for e in examples]
        with (folder / "outputs" / f"{name}.jsonl").open("wb") as file:
            write_outputs(file, examples, map(Response, systems[name]))
    return examples, systems


def _write_table(path, header, rows):
    with path.open("w", newline="") as file:
        csv.writer(file).writerows([header, *rows])


def _points(chance):
    return chance.choices(range(1, 6), k=len(CRITERIA))


def _write_ratings(folder, size, examples, names, chance):
    """People rate a sample, and a judge rates that and as many examples again."""
    judged = chance.sample(examples, 2 * size.rated)
    complete, with_gaps, preferences = [], [], []
    for example in judged[: size.rated]:
        ids, people = [example.id, example.dialogue_id], chance.sample(ANNOTATORS, 3)
        for name in names:
            rows = [[*ids, name, who, *_points(chance)] for who in people]
            complete += rows
            with_gaps += rows if chance.random() >= 0.1 else []
            other = chance.choice([one for one in names if one != name])
            preferences.append([*ids, name, other, people[0], chance.choice(["a", "b", "tie"])])
    header = ["id", "dialogue_id", "system", "annotator", *CRITERIA]
    _write_table(folder / "ratings.csv", header, complete)
    _write_table(folder / "gaps.csv", header, with_gaps)
    header = ["id", "dialogue_id", "system_a", "system_b", "annotator", "winner"]
    _write_table(folder / "preferences.csv", header, preferences)
    rows = ([e.id, e.dialogue_id, name, *_points(chance)] for e, name in product(judged, names))
    _write_table(folder / "judge.csv", ["id", "dialogue_id", "system", *CRITERIA], rows)


def _write_rated_table(path, examples, systems, chance):
    """The shape of most published ratings: texts and ratings in one table."""
    rows = (
        [e.id, e.last_user_text, e.turn.text, e.turn.text, name, texts[place], *_points(chance)]
        for place, e in enumerate(examples)
        for name, texts in systems.items()
    )
    header = ["id", "context", "knowledge", "reference", "system", "response", *CRITERIA]
    _write_table(path, header, rows)
