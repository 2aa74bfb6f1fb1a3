"""This host's GPUs, found without torch."""

import os
import shutil
import subprocess
from typing import NamedTuple


class Gpu(NamedTuple):
    id: str  # for CUDA_VISIBLE_DEVICES
    name: str


def visible_gpus() -> list[Gpu]:
    program = shutil.which("nvidia-smi")
    if program is None:
        return []
    query = [program, "--query-gpu=index,uuid,name", "--format=csv,noheader"]
    result = subprocess.run(query, capture_output=True, text=True, timeout=60)
    rows = [line.split(", ", 2) for line in result.stdout.splitlines() if result.returncode == 0]
    chosen = os.environ.get("CUDA_VISIBLE_DEVICES")
    if chosen is None:
        return [Gpu(uuid, name) for _, uuid, name in rows]
    # Each entry goes on to CUDA as it was written: a scheduler's numbers need not be nvidia-smi's.
    names = {key: name for index, uuid, name in rows for key in (index, uuid)}
    entries = [entry.strip() for entry in chosen.split(",") if entry.strip() not in ("", "-1")]
    return [Gpu(entry, names.get(entry, "GPU")) for entry in entries if rows]
