"""Where tests and benchmarks find the public corpora that CONTRIBUTING.md lists."""

import os
from pathlib import Path

# CI mounts the corpora beside the checkout, so it needs no setting.
MOUNTED = Path(__file__).resolve().parents[3] / "shared" / "data"
PUBLIC_DATA = Path(os.environ.get("EVALSITE_PUBLIC_DATA") or MOUNTED).expanduser().resolve()
