"""The inside of a model process, which has no Django and no secrets.

Calls arrive pickled, from the trusted parent. Answers leave as plain data, so that a model
gone wrong can't run anything there.
"""

import gc
import os
import pickle
import sys
from functools import cache
from multiprocessing.connection import Connection

import msgspec

from evalsite.errors import in_plain_words
from evalsite.jobs.processes import when_parent_ends


@cache
def _parent() -> "Connection[object, object]":
    return Connection(int(sys.argv[1]))


def _send(kind: str, value: object) -> None:
    _parent().send_bytes(msgspec.msgpack.encode((kind, value)))


def report(value: object) -> None:
    """A callback to pass in a call. Its values reach that call's `on_report`."""
    _send("report", value)


def serve() -> None:
    gc.set_threshold(50_000)  # Importing torch makes a million objects, which all stay alive.
    when_parent_ends(lambda: os._exit(0))
    while True:
        try:
            call = _parent().recv_bytes()
        except (EOFError, OSError):
            os._exit(0)
        try:
            function, arguments = pickle.loads(call)
            result = function(*arguments)
        except Exception as error:
            _send("error", in_plain_words(error))
        else:
            _send("result", result)


if __name__ == "__main__":
    # A pickled reference to `report` names this module, and not `__main__`.
    from evalsite.jobs import model_process

    model_process.serve()
