"""What the benchmarks share: timing a piece of work, and printing it beside a peer's."""

import time
from collections.abc import Callable

from tests.support.public_data import PUBLIC_DATA

SGD = PUBLIC_DATA / "sgd" / "sgd.zip"
DSTC9 = PUBLIC_DATA / "dstc9"


def best_of(
    work: Callable[[], object], repeats: int = 3, clock: Callable[[], float] = time.process_time
) -> float:
    """The shortest of several runs, in CPU seconds unless another clock is given."""
    times = []
    for _ in range(repeats):
        start = clock()
        work()
        times.append(clock() - start)
    return min(times)


def compare(
    title: str, ours: float, peer_name: str, peer: float, target: float | None = None
) -> None:
    ratio = peer / ours
    line = f"{title}: Evalsite {ours:.3f} s, {peer_name} {peer:.3f} s, {ratio:.1f}x"
    if target is not None:
        line += f" (target {target:g}x{'' if ratio >= target else ', MISSED'})"
    print(line, flush=True)
