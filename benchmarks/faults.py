"""Faults dealt to a busy site, on SQLite or on PostgreSQL and Redis. A full disk takes root."""

import argparse
import tempfile
from pathlib import Path

from tests.support.faults import torment

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("set_up", choices=["laptop", "team"])
    parser.add_argument("--faults", type=int, default=100)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        print(torment(Path(folder), arguments.set_up == "team", arguments.faults))
