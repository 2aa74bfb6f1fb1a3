"""How well the metrics agree with people, on parts of the data that chose none of their settings.

`--unieval` is a clone of maszhongming/UniEval, with Topical-Chat's ratings and UniEval's scores.
`--e2e-eval` is one of tuetschek/e2e-eval, and `--e2e-figures` a CSV file of each system's name and
its slot error by slot_error.py of tuetschek/e2e-cleaning.
"""

import argparse
import csv
import json
import tempfile
from pathlib import Path

import numpy as np
from scipy.stats import mannwhitneyu, spearmanr

import evalsite
from benchmarks.timing import DSTC9
from evalsite.corpus.datasets import read_dataset
from evalsite.corpus.model import Dialogue, Response, Turn
from evalsite.judgements.reading import read_ratings
from evalsite.judgements.table import Judgement
from evalsite.metrics.measuring import Scorer
from evalsite.report.writers.table import titled
from tests.support.public_data import PUBLIC_DATA

METRICS = "faithfulness,knowledge_f1,bertscore,bleu,chrf,rougeL,length"
REFERENCE = "Original Ground Truth"


def show(table) -> None:
    for criterion in table.criteria:
        print(titled(table.agreement_table(criterion)), table.verdict(criterion), "", sep="\n")


def dstc9(metrics: str) -> None:
    """Every fifth example. Settings were chosen on every tenth from the third on."""
    dataset = read_dataset(DSTC9 / "dataset-with-passages.jsonl")
    ratings = read_ratings(DSTC9 / "ratings.csv")
    ratings = ratings[ratings.unit.among({example.id for example in dataset.examples()[::5]})]
    show(evalsite.correlate(dataset, sorted(DSTC9.glob("outputs/*")), ratings, metrics=metrics))


def begin() -> None:
    """Every second row from the second on. Settings were chosen on the others."""
    with (PUBLIC_DATA / "begin" / "begin_dev_wow.tsv").open() as file:
        rows = list(csv.DictReader(file, delimiter="\t", quoting=csv.QUOTE_NONE))[1::2]
    examples = [_dialogue("", row["message"], "", row["knowledge"]).examples()[0] for row in rows]
    found = Scorer(examples, ["faithfulness", "knowledge_f1"]).measure(
        [Response(row["response"]) for row in rows]
    )
    supported = np.array([row["begin_label"] == "Fully attributable" for row in rows])
    # BEGIN's annotators nearly always count a question as unsupported, and faithfulness doesn't.
    parts = {"all": rows, "no question": [row for row in rows if "?" not in row["response"]]}
    for name, statistics in found.items():
        for title, part in parts.items():
            chosen, scores = np.array([row in part for row in rows]), statistics.rows[:, 0]
            good, bad = scores[chosen & supported], scores[chosen & ~supported]
            auc = mannwhitneyu(good, bad).statistic / len(good) / len(bad)
            print(f"BEGIN, {title} ({len(part)}): {name} has AUC {auc:.3f}")


def _dialogue(name: str, asked: str, reference: str, passage: str) -> Dialogue:
    turns = (Turn("user", asked), Turn("system", reference, id=name))
    return Dialogue(name, turns, knowledge=(passage,))


def topical_chat(clone: Path, metrics: str) -> None:
    """The five systems other than the reference, which would be scored against itself."""
    path = clone / "reproduce/unieval_predict/dialogue/topical_chat_result.json"
    dialogues, outputs, ratings, predicted = [], {}, [], []
    for row in json.loads(path.read_text()):
        if row["system_id"] == REFERENCE:  # Each example's rows begin with this one.
            asked = row["source"].strip().splitlines()[-1]
            name = str(len(dialogues))
            dialogues.append(_dialogue(name, asked, row["system_output"], row["context"]))
            continue
        unit, system = dialogues[-1].id, row["system_id"]
        outputs.setdefault(system, []).append(row["system_output"])
        keys = ("groundedness", "overall")
        ratings.append(Judgement(unit, system, {key: row["scores"][key] for key in keys}))
        scores = {f"UniEval {key}": row["predict_scores"][key] for key in keys}
        predicted.append(json.dumps({"id": unit, "system": system, **scores}))
    with tempfile.TemporaryDirectory() as folder:
        (table := Path(folder, "unieval.jsonl")).write_text("\n".join(predicted))
        show(evalsite.correlate(dialogues, outputs, ratings, metrics=metrics, scores=table))


def e2e(clone: Path, figures: Path) -> None:
    theirs = {name: float(value) for name, value in csv.reader(figures.read_text().splitlines())}
    outputs = {}
    for name in theirs:
        with (clone / f"system_outputs/primary/{name}.tsv").open(encoding="utf-8-sig") as file:
            outputs[name] = [row[1] for row in csv.reader(file, delimiter="\t") if row][-630:]
    board = evalsite.score(PUBLIC_DATA / "e2e/testset_w_refs.csv", outputs, metrics="slot_error")
    ours = [board.cell(name, "slot_error").value for name in theirs]
    for (name, value), own in zip(theirs.items(), ours, strict=True):
        print(f"{name:<10}{own:6.2f} against {value:5.2f}")
    print(f"E2E: Spearman {spearmanr(ours, list(theirs.values())).statistic:.3f} (target 0.92)")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=["dstc9", "begin", "topical-chat", "e2e"])
    parser.add_argument("--metrics", default=METRICS)
    for option in "--unieval", "--e2e-eval", "--e2e-figures":
        parser.add_argument(option, type=Path)
    given = parser.parse_args()
    if given.only in (None, "dstc9"):
        dstc9(given.metrics)
    if given.only in (None, "begin"):
        begin()
    if given.only in (None, "topical-chat") and given.unieval:
        topical_chat(given.unieval, given.metrics)
    if given.only in (None, "e2e") and given.e2e_eval:
        e2e(given.e2e_eval, given.e2e_figures)


if __name__ == "__main__":
    main()
