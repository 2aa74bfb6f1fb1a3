"""Taking down times and peak memory, and printing them beside the peers'."""

import resource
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

# Shorter work is done up to three times, and the best counts. Longer work hides its imports.
REPEATED_BELOW, WARMED_UP_BELOW = 1, 15


class Cost(NamedTuple):
    seconds: float  # of CPU time
    clock: float
    megabytes: float


class Watcher(threading.Thread):
    """Looks at a process and all below it, ten times a second."""

    def __init__(self, pid):
        super().__init__()
        self.pid, self.done = pid, threading.Event()
        self.megabytes = 0.0  # the most that any one of them has held
        self.latest = {}  # each one's CPU seconds

    def look(self):
        with suppress(psutil.Error):
            top = psutil.Process(self.pid)
            for process in [top, *top.children(recursive=True)]:
                with suppress(psutil.Error):
                    self.megabytes = max(self.megabytes, process.memory_info().rss / 1e6)
                    self.latest[process.pid] = sum(process.cpu_times()[:2])

    def run(self):
        while not self.done.wait(0.1):
            self.look()

    def __enter__(self):
        self.look()
        self.at_first = sum(self.latest.values())
        self.start()
        return self

    def __exit__(self, *_):
        self.done.set()
        self.join()
        self.look()
        self.seconds = sum(self.latest.values()) - self.at_first


def _used_by_children():
    return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])


def _used_by_tree(pid):
    """A process's times include those of its children that have ended."""
    top = psutil.Process(pid)
    while True:
        with suppress(psutil.NoSuchProcess):  # One has ended meanwhile, so the sum starts again.
            return sum(sum(one.cpu_times()[:4]) for one in [top, *top.children(recursive=True)])
        top.status()  # This raises if it is the site that has ended.


def run(command, **options):
    """A whole process's cost, and what it printed."""
    used, started, pipe = _used_by_children(), time.perf_counter(), subprocess.PIPE
    process = subprocess.Popen(list(map(str, command)), stdout=pipe, stderr=pipe, **options)
    with Watcher(process.pid) as watcher:
        printed, complaints = process.communicate()
        clock = time.perf_counter() - started
    if process.returncode:
        sys.exit(f"{command} failed:\n{complaints.decode()}")
    return Cost(_used_by_children() - used, clock, watcher.megabytes), printed


def least(measure):
    costs = [measure()]
    while len(costs) < 3 and sum(cost.seconds for cost in costs) < REPEATED_BELOW:
        costs.append(measure())
    return min(costs)


def _runner(function, *folders):
    return run([sys.executable, "-m", "benchmarks.features.runner", function, *folders])


@cache
def script(function, folder):
    """The cost of a process that makes this call, with its imports."""
    return least(lambda: _runner(function, folder)[0])


@cache
def call(function, folder):
    """The cost of the call alone, after a smaller one has imported all that it needs."""
    whole, printed = _runner(function, folder / "warm-up", folder)
    return Cost(*map(float, printed.split()[-2:]), whole.megabytes)


def peer_cost(feature, interface, folder):
    function = f"benchmarks.features.peers:{PEERS[feature].function}"
    whole = script(function, folder)
    alone = interface == "Python" and whole.seconds < WARMED_UP_BELOW
    return call(function, folder) if alone else whole


class Sheet:
    def __init__(self, with_peers):
        self.with_peers = with_peers
        self.costs, self.ratios = {}, {}  # by feature, interface and size

    def add(self, feature, interface, work, cost):
        key = feature, interface, work.size.name
        self.costs[key] = cost
        line = f"{work.size.name}, {interface}: {feature}: {cost.seconds:.2f} s of CPU, "
        line += f"{cost.clock:.2f} by the clock, {cost.megabytes:.0f} MB"
        if self.with_peers and feature in PEERS:
            peer = peer_cost(feature, interface, work.folder).seconds
            self.ratios[key] = peer / cost.seconds
            line += f", {self.ratios[key]:.1f}x the peer's {peer:.2f} s"
        print(line, file=sys.stderr, flush=True)

    @contextmanager
    def timing(self, feature, interface, work, pid):
        """What a running site does meanwhile. The system counts its time in steps of 0.01 s."""
        with Watcher(pid) as watcher:
            used, started = _used_by_tree(pid), time.perf_counter()
            yield
            clock, counted = time.perf_counter() - started, _used_by_tree(pid) - used
        # The system's count misses a process that was killed together with its parent, and the
        # watcher's misses the last moments of each process that has ended.
        seconds = max(0.01, counted, watcher.seconds)
        self.add(feature, interface, work, Cost(seconds, clock, watcher.megabytes))

    def tables(self):
        """Each cell has a figure for each size."""
        seconds = {key: cost.seconds for key, cost in self.costs.items()}
        memory = {}
        for (feature, *_), cost in self.costs.items():
            memory[feature] = max(memory.get(feature, 0), round(cost.megabytes))
        peers = {feature: peer.name for feature, peer in PEERS.items()}
        tables = [_table(seconds, "MB", {key: most or "" for key, most in memory.items()})]
        if self.ratios:
            tables.append(_table(self.ratios, "Times as fast as", peers))
        return "\n\n".join(tables)


def _table(figures, last_title, last_cells):
    features, interfaces, sizes = (
        list(dict.fromkeys(names)) for names in zip(*figures, strict=True)
    )

    def cell(*place):
        found = (figures[*place, size] for size in sizes if (*place, size) in figures)
        return ", ".join(f"{n:.{2 if n < 1 else 1 if n < 20 else 0}f}" for n in found)

    rows = [[one, *(cell(one, way) for way in interfaces), last_cells[one]] for one in features]
    return tabulate(rows, ["Feature", *interfaces, last_title], "github", disable_numparse=True)
