"""Time every feature through every interface, on a small input and on a large one.

Times are the CPU seconds of all the processes that take part, so the machine may have other work.
The peers need `pip install bleuscore rouge-rust evalica`.
"""

import compileall
import os
import tempfile
from pathlib import Path

import click

from benchmarks.features import commands, site
from benchmarks.features.sheet import Sheet
from benchmarks.features.workload import PARTS, SIZES, write_workload
from benchmarks.timing import SGD

INTERFACES = {
    "command": commands.by_command,
    "python": commands.by_python,
    "page": site.by_page,
    "api": site.by_api,
}
# The API starts the same jobs as a page does, and a call does the same work as a command. So on the
# large input, these two leave out the parts that are nearly all such work.
TIMED_ELSEWHERE = {("large", "api"), ("large", "python")}
LONG_PARTS = {"generating", "models"}
PACKAGES = ["annotation", "benchmarks", "evalsite", "generators"]


def several(name, choices):
    kind = click.Choice(list(choices))
    return click.option(f"--{name}", f"{name}s", type=kind, multiple=True, default=list(choices))


@click.command(help=__doc__)
@several("size", SIZES)
@several("interface", INTERFACES)
@several("part", PARTS)
@click.option(
    "--dataset",
    type=click.Path(exists=True, path_type=Path),
    default=SGD,
    help="The corpus whose dialogues are repeated, with words swapped. By default SGD.",
)
@click.option("--peers/--no-peers", default=True)
def main(sizes, interfaces, parts, dataset, peers):
    os.environ["HF_HUB_DISABLE_PROGRESS_BARS"] = "1"
    os.environ["EVALSITE_SCORE_CACHE"] = "off"  # Otherwise only the first timing would be real.
    # pip compiles an installed package, as it did the peers, but not a checkout.
    for package in PACKAGES:
        compileall.compile_dir(Path(__file__).parents[1] / package, quiet=1)
    sheet = Sheet(with_peers=peers)
    for size in sizes:
        with tempfile.TemporaryDirectory() as folder:
            work = write_workload(Path(folder), dataset, SIZES[size], parts)
            for interface in interfaces:
                left_out = LONG_PARTS if (size, interface) in TIMED_ELSEWHERE else ()
                own = [part for part in parts if part not in left_out]
                INTERFACES[interface](sheet, work._replace(parts=own))
    print(sheet.tables())


main()
