"""Trains `bilstm-copy` on SGD, and scores it under each search."""

import argparse
from pathlib import Path

import evalsite
from benchmarks.studies import METRICS, searches, show, train
from benchmarks.timing import SGD

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("out", type=Path, help="a folder for the checkpoint and outputs")
    out = parser.parse_args().out
    train(SGD, out / "bilstm-copy", "--model", "bilstm-copy", "--epochs", "6")
    show(evalsite.score(SGD, searches(SGD, out, "bilstm-copy"), metrics=METRICS))
