"""Child processes that end with their parent, even one killed with -9."""

import os
import sys
import threading
from collections.abc import Callable
from subprocess import PIPE, Popen


def start_child(module: str, *arguments: str) -> Popen[bytes]:
    # -P keeps the working folder off the import path. A session of its own keeps Ctrl-C away, so
    # that the parent stops things in order.
    command = [sys.executable, "-P", "-m", module, *arguments]
    return Popen(command, stdin=PIPE, bufsize=0, start_new_session=True)


def when_parent_ends(action: Callable[[], object]) -> None:
    def watch() -> None:
        while os.read(sys.stdin.fileno(), 1):
            pass
        action()

    threading.Thread(target=watch, daemon=True).start()
