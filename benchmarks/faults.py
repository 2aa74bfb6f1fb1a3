"""Faults dealt to a busy site, on SQLite or on PostgreSQL and Redis. A full disk takes root."""

import argparse
import tempfile
from pathlib import Path

from tests.support.faults import deal_faults

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("set_up", choices=["laptop", "team"])
    parser.add_argument("--faults", type=int, default=100)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        Path(folder).chmod(0o755)  # PostgreSQL may run as another user.
        covered = deal_faults(
            Path(folder), team=arguments.set_up == "team", faults=arguments.faults
        )
    print("Nothing was lost, doubled or stuck.")
    for heading, counts in covered.items():
        print(f"\n{heading[0].upper()}{heading[1:]}: {sum(counts.values()):,}")
        for name, count in counts.items():
            print(f"{count:>8,}  {name}")
