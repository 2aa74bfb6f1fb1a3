"""Scoring beside the usual scripts and the quickest libraries, with one core for each side.

Needs `pip install bleuscore rouge-rust rouge-score`.
"""

import argparse
import json
import multiprocessing
import os
import resource
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

os.environ.update(OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1", RAYON_NUM_THREADS="1")

import bleuscore
import fast_rouge
import numpy as np
import rapidfuzz.process  # noqa: F401  (neither side's imports are timed, but for whole processes)
from rouge_score.rouge_scorer import RougeScorer
from sacrebleu import BLEU, CHRF
from sacrebleu.significance import PairedTest

from benchmarks.responses import Systems, as_examples, distinct, dstc9
from benchmarks.timing import best_of, compare
from evalsite import score
from evalsite.corpus.model import Response
from evalsite.metrics.measuring import Scorer
from evalsite.metrics.registry import METRICS

ROUGES = ["rouge1", "rouge2", "rougeL"]
SAMPLES = 1000

SCRIPT = """
import sys
import sacrebleu
from rouge_score.rouge_scorer import RougeScorer

references, responses = (open(path).read().splitlines() for path in sys.argv[1:])
print(sacrebleu.corpus_bleu(responses, [references]))
print(sacrebleu.corpus_chrf(responses, [references]))
scorer = RougeScorer(["rouge1", "rouge2", "rougeL"])
scores = [scorer.score(*pair) for pair in zip(references, responses)]
for name in scorer.rouge_types:
    print(name, sum(each[name].fmeasure for each in scores) / len(scores))
"""


def afresh(work: Callable[[], object], repeats: int) -> float:
    """The best CPU time in new processes, where no tokeniser has the texts in its cache yet."""
    context = multiprocessing.get_context("fork")
    seconds = context.Value("d", 0.0)

    def child() -> None:
        seconds.value = best_of(work, repeats=1)

    times = []
    for _ in range(repeats):
        process = context.Process(target=child)
        process.start()
        process.join()
        if process.exitcode:
            sys.exit("A timed process failed.")
        times.append(seconds.value)
    return min(times)


def with_bootstrap(size: str, references: list[str], systems: Systems) -> None:
    metrics = ["bleu", "chrf", *ROUGES]
    ours = partial(score, references, systems, metrics=metrics, test="bootstrap", samples=SAMPLES)
    named = list(systems.items())

    def paired_tests(baselines: range) -> None:
        # One PairedTest compares its first system with each of the others.
        cached = {"bleu": BLEU(references=[references]), "chrf": CHRF(references=[references])}
        for i in baselines:
            PairedTest(named[i:], cached, None, test_type="bs", n_samples=SAMPLES)()

    def rouge() -> None:
        # rouge-score has no paired test, so the peer is spared that part of the work.
        scorer = RougeScorer(ROUGES)
        for texts in systems.values():
            list(map(scorer.score, references, texts))

    seconds, rouge_seconds = afresh(ours, 3), afresh(rouge, 1)
    title = f"BLEU, chrF, ROUGE and all-pairs bootstrap, {size}"
    every_pair = afresh(partial(paired_tests, range(len(named) - 1)), 1)
    compare(title, seconds, "sacrebleu + rouge-score", every_pair + rouge_seconds, target=10)
    one_baseline = afresh(partial(paired_tests, range(1)), 1)
    compare("  the peer on one baseline only", seconds, "peer", one_baseline + rouge_seconds)


def alone(size: str, references: list[str], systems: Systems) -> None:
    def ours() -> list[list[float]]:
        scorer = Scorer(as_examples(references), ["bleu", *ROUGES])
        results = (scorer.measure(list(map(Response, texts))) for texts in systems.values())
        return [
            [METRICS.load(name).score(found.rows.sum(axis=0)) for name, found in result.items()]
            for result in results
        ]

    def peer() -> list[list[float]]:
        listed = [[reference] for reference in references]
        table = []
        for texts in systems.values():
            rouge = fast_rouge.score_batch_flat(references, texts)
            means = [np.mean(getattr(rouge, f"{name}_fmeasure")) for name in ROUGES]
            table.append([bleuscore.compute(listed, texts, 4, False)["bleu"], *means])
        return table

    # Taking turns spreads the machine's slow moments over both sides.
    ours_seconds, peer_seconds = np.min([(afresh(ours, 1), afresh(peer, 1)) for _ in range(5)], 0)
    compare(f"BLEU and ROUGE, {size}", ours_seconds, "bleuscore + rouge-rust", peer_seconds, 2)

    def same_work() -> None:
        np.testing.assert_allclose(ours(), 100 * np.array(peer()), atol=0.05)

    afresh(same_work, 1)


def whole_process(folder: Path) -> None:
    references, systems = dstc9()
    files = [folder / "references.txt", folder / "system.txt"]
    for path, texts in zip(files, [references, systems["team03"]], strict=True):
        path.write_text("".join(" ".join(text.split()) + "\n" for text in texts[:100]))

    def run(*arguments: str) -> float:
        command = [sys.executable, *arguments, *files]
        work = partial(subprocess.run, command, check=True, capture_output=True)
        return best_of(work, 1, time.perf_counter)

    times = [(run("-m", "evalsite", "score"), run("-c", SCRIPT)) for _ in range(7)]
    ours, peer = np.min(times, axis=0)
    compare("100 lines, whole process, wall time", ours, "sacrebleu + rouge-score", peer, 2)


def million(folder: Path, systems: int) -> None:
    def write() -> None:
        references, outputs = distinct(systems, 1_000_000 // systems)
        for name, texts in {"references": references, **outputs}.items():
            field = "reference" if texts is references else "response"
            lines = (json.dumps({"id": i, field: text}) + "\n" for i, text in enumerate(texts))
            with (folder / f"{name}.jsonl").open("w") as file:
                file.writelines(lines)

    def run() -> None:
        files = [folder / f"{name}.jsonl" for name in ["references", *names]]
        command = [sys.executable, "-m", "evalsite", "score", *files]
        subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
        usage = resource.getrusage(resource.RUSAGE_CHILDREN)
        gigabytes = usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024) / 1e9
        print(
            f"evalsite score, {systems} x {1_000_000 // systems:,}: "
            f"{usage.ru_utime + usage.ru_stime:.0f} s, {gigabytes:.2f} GB at the peak "
            f"(target under 2 GB{'' if gigabytes < 2 else ', MISSED'})",
            flush=True,
        )

    names = [f"s{i}" for i in range(systems)]
    afresh(write, 1)
    afresh(run, 1)


def main() -> None:
    parts = ["bootstrap", "alone", "process", "million"]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=parts)
    parser.add_argument("--full", action="store_true", help="add the slow runs: about 15 minutes")
    arguments = parser.parse_args()
    chosen = arguments.only or (parts if arguments.full else parts[:3])
    if "bootstrap" in chosen:
        with_bootstrap("11 x 1,981", *dstc9())
        if arguments.full:
            with_bootstrap("10 x 20,000", *distinct(10, 20_000))
    if "alone" in chosen:
        alone("11 x 1,981", *dstc9())
        alone("10 x 20,000", *distinct(10, 20_000))
    with tempfile.TemporaryDirectory() as folder:
        if "process" in chosen:
            whole_process(Path(folder))
        if "million" in chosen:
            million(Path(folder), systems=10)
            million(Path(folder), systems=1)


if __name__ == "__main__":
    main()
