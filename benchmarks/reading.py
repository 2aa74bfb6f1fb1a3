"""Reading, checking, counting, hashing and encoding a dataset, beside the least an import does.

The floor is `json.loads` of each line plus one bare `executemany` into SQLite.
"""

import csv
import json
import random
import resource
import sqlite3
import tempfile
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import Any

from evalsite.corpus.acts import format_acts
from evalsite.corpus.datasets import iter_dialogues
from evalsite.corpus.model import Act
from evalsite.corpus.summary import Summary

SIZES = (20_000, 200_000)
WORDS = [f"word{number}" for number in range(5000)]


def sentence(draw: random.Random) -> str:
    return " ".join(draw.choices(WORDS, k=draw.randint(5, 20)))


def native_lines(examples: int, draw: random.Random) -> Iterator[dict[str, Any]]:
    for number in range(examples // 5):
        turns = [
            {
                "speaker": speaker,
                "text": sentence(draw),
                "acts": [{"intent": "inform", "slot": "name", "values": [draw.choice(WORDS)]}],
            }
            for speaker in ["user", "system"] * 5
        ]
        facts = [draw.choices(WORDS, k=3) for _ in range(5)]
        yield {"id": f"d{number}", "domain": "movies", "knowledge": facts, "turns": turns}


def flat_lines(examples: int, draw: random.Random) -> Iterator[dict[str, Any]]:
    for number in range(examples):
        ids = {"id": f"e{number}", "dialogue_id": f"d{number // 5}"}
        yield {**ids, "domain": "movies", "context": sentence(draw), "reference": sentence(draw)}


def flat_lines_with_acts(examples: int, draw: random.Random) -> Iterator[dict[str, Any]]:
    for line in flat_lines(examples, draw):
        acts = [Act("inform", slot, (draw.choice(WORDS),)) for slot in ("name", "time")]
        yield {**line, "acts": format_acts(acts)}


def floor(path: Path) -> None:
    database = sqlite3.connect(path.with_suffix(".sqlite3"))
    database.execute("CREATE TABLE IF NOT EXISTS lines (id TEXT, line TEXT)")
    with path.open(encoding="utf-8") as file, database:
        rows = [(json.loads(line)["id"], line) for line in file]
        database.executemany("INSERT INTO lines VALUES (?, ?)", rows)
    database.close()


def read(path: Path) -> None:
    summary = Summary()
    for dialogue in iter_dialogues(path):
        summary.add(dialogue)


def measure(work: Callable[[Path], None], path: Path) -> tuple[float, int]:
    times = []
    for _ in range(3):
        start = time.process_time()
        work(path)
        times.append(time.process_time() - start)
    return min(times), resource.getrusage(resource.RUSAGE_SELF).ru_maxrss // 1024


def alone(work: Callable[[Path], None], path: Path) -> tuple[float, int]:
    """CPU seconds and peak megabytes, in a process of its own."""
    with ProcessPoolExecutor(1) as pool:
        return pool.submit(measure, work, path).result()


def as_csv(path: Path) -> Path:
    with path.open() as lines, path.with_suffix(".csv").open("w", newline="") as file:
        writer = csv.writer(file)
        for number, record in enumerate(map(json.loads, lines)):
            writer.writerows([record.keys(), record.values()] if number == 0 else [record.values()])
    return path.with_suffix(".csv")


def main() -> None:
    kinds = {"native": native_lines, "flat": flat_lines, "flat with acts": flat_lines_with_acts}
    print(f"{'input':22}{'examples':>9}{'floor s':>9}{'read s':>8}{'ratio':>7}{'MB':>6}")
    for kind, lines in kinds.items():
        for size in SIZES:
            with tempfile.TemporaryDirectory() as folder:
                path = Path(folder) / "data.jsonl"
                with path.open("w") as file:
                    file.writelines(json.dumps(x) + "\n" for x in lines(size, random.Random(0)))
                least, _ = alone(floor, path)
                for data in [path, as_csv(path)] if kind == "flat" else [path]:
                    took, peak = alone(read, data)
                    name = f"{kind} {data.suffix[1:]}"
                    print(f"{name:22}{size:9,}{least:9.2f}{took:8.2f}{took / least:7.1f}{peak:6}")


if __name__ == "__main__":
    main()
