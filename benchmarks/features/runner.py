"""`python -m benchmarks.features.runner FUNCTION FOLDER...` prints the last call's seconds."""

import sys
import time
from pathlib import Path
from pkgutil import resolve_name

function = resolve_name(sys.argv[1])
for folder in sys.argv[2:]:
    cpu, clock = time.process_time(), time.perf_counter()
    function(Path(folder))
print(f"\n{time.process_time() - cpu} {time.perf_counter() - clock}")
