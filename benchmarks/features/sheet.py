"""Taking down times and peak memory, and printing them beside the peers'."""

import subprocess
import sys
import threading
import time
from contextlib import contextmanager, suppress
from functools import cache
from typing import NamedTuple

import psutil
from tabulate import tabulate

from benchmarks.features.peers import PEERS


class Reading(NamedTuple):
    seconds: float
    megabytes: float


@contextmanager
def watching(pid):
    """Gives a list with the most megabytes that this process, or any one below it, has held."""
    peak, done = [0.0], threading.Event()

    def watch():
        with suppress(psutil.Error):
            top = psutil.Process(pid)
            while True:
                for process in [top, *top.children(recursive=True)]:
                    with suppress(psutil.Error):
                        peak[0] = max(peak[0], process.memory_info().rss / 1e6)
                if done.wait(0.05):
                    return

    watcher = threading.Thread(target=watch)
    watcher.start()
    try:
        yield peak
    finally:
        done.set()
        watcher.join()


def run(command, **options):
    """A whole process's reading, and what it printed."""
    started, pipe = time.perf_counter(), subprocess.PIPE
    process = subprocess.Popen(list(map(str, command)), stdout=pipe, stderr=pipe, **options)
    with watching(process.pid) as peak:
        printed, complaints = process.communicate()
        seconds = time.perf_counter() - started
    if process.returncode:
        sys.exit(f"{command} failed:\n{complaints.decode()}")
    return Reading(seconds, peak[0]), printed


@cache
def call(function, folder):
    """The whole process's reading, and that of the call alone, with all it needs imported."""
    runner = [sys.executable, "-m", "benchmarks.features.runner", function]
    whole, printed = run([*runner, folder])
    inside = float(printed.split()[-1])
    if inside < 20:  # the imports that it made on the way would count
        inside = float(run([*runner, folder / "warm-up", folder])[1].split()[-1])
    return whole, Reading(inside, whole.megabytes)


class Sheet:
    def __init__(self, with_peers):
        self.with_peers = with_peers
        self.rows = {}

    def add(self, feature, interface, work, reading):
        ratio = None
        # BLEURT's peer needs a process of its own, so no call of it can be timed alone.
        comparable = (feature, interface) != ("score, BLEURT", "Python")
        if self.with_peers and feature in PEERS and comparable:
            whole, inside = call(f"benchmarks.features.peers:{PEERS[feature]}", work.folder)
            ratio = (inside if interface == "Python" else whole).seconds / reading.seconds
        self.rows.setdefault(feature, {}).setdefault(interface, {})[work.size.name] = (
            *reading,
            ratio,
        )
        line = f"{work.size.name}, {interface}: {feature}: {reading.seconds:.2f} s, "
        line += f"{reading.megabytes:.0f} MB" + (f", {ratio:.1f}x the peer" if ratio else "")
        print(line, file=sys.stderr, flush=True)

    @contextmanager
    def timing(self, feature, interface, work, pid):
        """What a running site does meanwhile."""
        with watching(pid) as peak:
            started = time.perf_counter()
            yield
            seconds = time.perf_counter() - started
        self.add(feature, interface, work, Reading(seconds, peak[0]))

    def table(self):
        cells = [(f, i, own) for f, by in self.rows.items() for i, own in by.items()]
        sizes = list(dict.fromkeys(size for *_, own in cells for size in own))
        rows = [
            [feature, interface, *(n for size in sizes for n in own.get(size, [None] * 3))]
            for feature, interface, own in cells
        ]
        header = [title for size in sizes for title in (f"{size}, s", "MB", "× peer")]
        formats = ["", "", *[".2f", ".0f", ".1f"] * len(sizes)]
        return tabulate(rows, ["Feature", "Through", *header], "pipe", floatfmt=formats)
