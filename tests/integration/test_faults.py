import tempfile
from pathlib import Path

import pytest

from tests.support.faults import deal_faults


@pytest.mark.parametrize("set_up", ["laptop", "team"])
def test_nothing_is_lost_through_one_fault_of_each_kind(set_up):
    # Not `tmp_path`, which PostgreSQL's own user may not enter.
    with tempfile.TemporaryDirectory() as folder:
        Path(folder).chmod(0o755)
        covered = deal_faults(Path(folder), team=set_up == "team", faults=8, quick=True)
    assert len(covered["faults"]) >= 7 and covered["jobs that were interrupted and resumed"]
