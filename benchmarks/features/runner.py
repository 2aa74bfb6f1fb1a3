"""`python -m benchmarks.features.runner FUNCTION FOLDER...` prints the seconds of each call."""

import sys
import time
from pathlib import Path
from pkgutil import resolve_name

function = resolve_name(sys.argv[1])
for folder in sys.argv[2:]:
    started = time.perf_counter()
    function(Path(folder))
    print(f"\n{time.perf_counter() - started}")
