"""What the fork server imports once, so that each job's process starts with all of it loaded."""

import gc
import os
from importlib import import_module

import django

# Elsewhere these are imported inside functions, so that commands without them start quickly.
SLOW_IMPORTS = ["evalsite.celery", "celery.signals", "scipy.special", "rapidfuzz.process"]
SLOW_IMPORTS += [f"evalsite.corpus.{name}" for name in ("delimited", "fairseq", "json_tables")]

gc.set_threshold(50_000)  # Importing, and reading a file, make many objects and hardly any cycles.
os.dup2(2, 1)  # Libraries print, and standard output is kept for the launcher's messages.
os.environ.setdefault("HF_HUB_DISABLE_PROGRESS_BARS", "1")  # The job's page shows progress.
django.setup()
handlers = import_module("evalsite.jobs.child").HANDLERS
for kind in handlers.built_in:
    handlers.load(kind)
for module in ["evalsite.jobs.forkserver", *SLOW_IMPORTS]:
    import_module(module)
readers = import_module("evalsite.corpus.readers.registry").READERS
for name in readers.built_in:
    readers.load(name)
gc.freeze()  # Otherwise each job's first garbage collection would copy every page.
