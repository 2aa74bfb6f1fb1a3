"""Stanford's in-car corpus as Mem2Seq prepared it.

Dev and test are Mem2Seq's own files. Train is ConvLab's copy, rewritten here in their style.
"""

import json
import re
import zipfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from evalsite.corpus.datasets import read_dataset
from evalsite.errors import InputError

FILES = ("data.zip", "dev.txt", "test.txt", "kvret_entities.json")
FORECAST = re.compile(r"(.+), low of (\w+), high of (\w+)")
RESPELLED = {"doctor s appointment": "doctorappointment", "1 mile": "1 miles", "avenue": "ave"}

Record = dict[str, Any]


class Style:
    def __init__(self, entities: Record) -> None:
        places = [value for place in entities.pop("poi") for value in place.values()]
        names = {bare(name) for name in places + [n for kind in entities.values() for n in kind]}
        self.names = re.compile("|".join(sorted(names, key=lambda name: (-len(name), name))))

    def text(self, text: str) -> str:
        text = re.sub(r"(?i)(\d0)f? ?- ?(\d+0)f", r"\1f to_dash \2f", text)
        text = re.sub(r"(\d) ([ap]m)\b", r"\1\2", bare(text)).replace("to dash", "-")
        for written, theirs in RESPELLED.items():
            text = re.sub(rf"\b{written}\b", theirs, text)
        return self.names.sub(lambda found: found[0].replace(" ", "_"), text)

    def value(self, value: str) -> str:
        return self.text(value).replace(" ", "_")

    def facts(self, domain: str, rows: list[Record]) -> Iterator[str]:
        if domain == "weather" and rows:
            yield f"today {rows[0]['today']}"
        for row in rows:
            key = {"weather": "location", "schedule": "event", "navigate": "poi"}[domain]
            name = self.value(row[key])
            cells = {slot: cell for slot, cell in row.items() if slot not in (key, "today")}
            if domain == "navigate":
                kind = (self.value(row[slot]) for slot in ("distance", "traffic_info", "poi_type"))
                yield f"{' '.join(kind)} poi {name}"
            for slot, cell in cells.items():
                if forecast := FORECAST.fullmatch(cell):
                    sky, low, high = map(self.value, forecast.groups())
                    yield from (f"{name} {slot} {v}" for v in (sky, f"low {low}", f"high {high}"))
                elif cell != "-":
                    yield f"{name} {slot} {self.value(cell)}"

    def lines(self, dialogue: Record) -> Iterator[str]:
        domain, turns = dialogue["domains"][0], dialogue["turns"]
        tables = [turn["db_results"].get(domain) or [] for turn in turns[1::2]]
        # Results that varied by turn would be a query's, and could give away that turn's answer.
        if any(table != tables[0] for table in tables):
            raise InputError(f"The knowledge of {dialogue['dialogue_id']} changes between turns.")
        yield f"#{domain}#"
        yield from (f"0 {fact}" for fact in self.facts(domain, tables[0] if tables else []))
        texts = [self.text(turn["utterance"]) for turn in turns]
        pairs = (pair for pair in zip(texts[::2], texts[1::2], strict=False) if all(pair))
        yield from (f"{i} {user}\t{system}" for i, (user, system) in enumerate(pairs, 1))


def bare(text: str) -> str:
    return " ".join(re.findall("[a-z0-9]+", text.lower()))


def prepare(given: Path, out: Path) -> Path:
    """Writes the three splits into `out`, and checks that no turn's labels reach a model."""
    if missing := [name for name in FILES if not (given / name).is_file()]:
        raise InputError(f"{given} lacks {', '.join(missing)}. See docs/knowledge.md.")
    style = Style(json.loads((given / "kvret_entities.json").read_bytes()))
    with zipfile.ZipFile(given / "data.zip") as archive:
        dialogues = json.loads(archive.read("data/dialogues.json"))
    rewritten = {
        split: [line for d in dialogues if d["data_split"] == split for line in style.lines(d)]
        for split in ("train", "validation")
    }
    out.mkdir(parents=True, exist_ok=True)
    (out / "train.txt").write_text("\n".join(rewritten["train"]) + "\n", "utf-8")
    for name in ("dev.txt", "test.txt"):
        # The one value that their facts leave as two words.
        text = re.sub(
            r"(?m)^(0 .*)clear skies", r"\1clear_skies", (given / name).read_text("utf-8")
        )
        (out / name).write_text(text, "utf-8")

    data = read_dataset(out)
    turns = [turn for split in data.splits.values() for d in split for turn in d.turns]
    if any(turn.acts or turn.knowledge for turn in turns):
        raise InputError("A turn has acts or knowledge of its own, which could hold its answer.")
    ours = {line.split("\t")[1] for line in rewritten["validation"] if "\t" in line}
    theirs = [example.turn.text for example in data.examples("dev")]
    sizes = ", ".join(f"{len(data.examples(split)):,} {split}" for split in data.splits)
    same = sum(text in ours for text in theirs)
    print(f"System turns: {sizes}. Rewriting dev gives {same} of Mem2Seq's {len(theirs)} exactly.")
    return out
