"""An OpenAI-compatible server on loopback, and a package that adds generators."""

import json
import os
import sys
import threading
import time
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

KEY = "sk-test-5f1c9a7e2b"


def completion(content, finish_reason="stop", **message):
    message = {"role": "assistant", "content": content, **message}
    return 200, {"choices": [{"index": 0, "message": message, "finish_reason": finish_reason}]}


def last_message(request):
    return request["messages"][-1]["content"]


def repeat(request):
    return completion(f"You said: {last_message(request)}")


class ChatServer(ThreadingHTTPServer):
    """`answer(request)` gives a status, a body and perhaps headers; None hangs up."""

    request_queue_size = 64

    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.address = f"http://127.0.0.1:{self.server_port}/v1"
        self.answer = repeat
        self.routes = ["/v1/chat/completions"]
        self.requests, self.times, self.authorisations, self.paid = [], [], [], []
        self.at_once = self.most_at_once = 0
        self.lock = threading.Lock()
        threading.Thread(target=self.serve_forever, args=[0.01], daemon=True).start()

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.authorisations.append(self.headers["Authorization"])
        found = self.path == "/v1/models"
        self.send(*((200, {"data": [{"id": "tiny"}]}) if found else (404, "Not found")))

    def do_POST(self):
        server = self.server
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        with server.lock:
            server.requests.append(request)
            server.times.append(time.monotonic())
            server.authorisations.append(self.headers["Authorization"])
            server.at_once += 1
            server.most_at_once = max(server.most_at_once, server.at_once)
        found = self.path in server.routes
        answer = server.answer(request) if found else (404, "Not found")
        with server.lock:
            server.at_once -= 1
            if answer and answer[0] == 200:
                server.paid.append(last_message(request))
        if answer:
            self.send(*answer)

    def send(self, status, body, headers=None):
        content = (body if isinstance(body, str) else json.dumps(body)).encode()
        with suppress(ConnectionError):
            self.send_response(status)
            for name, value in {"Content-Length": len(content), **(headers or {})}.items():
                self.send_header(name, value)
            self.end_headers()
            self.wfile.write(content)

    def log_message(self, *_):
        pass


def numbered_dialogues(count):
    return "".join(
        json.dumps(
            {
                "id": f"d{n}",
                "turns": [
                    {"speaker": "user", "text": f"question {n}"},
                    {"speaker": "system", "text": f"You said: question {n}"},
                ],
            }
        )
        + "\n"
        for n in range(count)
    )


PLUGIN = '''
import os
import time

from evalsite.corpus.model import Response
from generators.base import Generator


class Shout(Generator):
    def respond(self, examples):
        return [Response(example.last_user_text.upper()) for example in examples]


class Fussy(Shout):
    @classmethod
    def obstacle(cls, *, has_acts, has_context, has_training):
        return "" if has_acts else "It needs acts."


class Moody(Generator):
    """Says which process it is in, unless told to do something else."""

    def respond(self, examples):
        order = examples[0].last_user_text
        if order == "crash":
            os._exit(7)
        if order == "raise":
            raise KeyError("mood")
        if order == "hang":
            time.sleep(300)
        return [Response(str(os.getpid())) for _ in examples]
'''


def install_plugin(folder):
    """As pip would lay it out. Put `folder` on the import path."""
    record = folder / "loud-1.0.dist-info"
    record.mkdir(parents=True)
    (folder / "loud.py").write_text(PLUGIN)
    (record / "METADATA").write_text("Metadata-Version: 2.1\nName: loud\nVersion: 1.0\n")
    entries = "".join(f"{name.lower()} = loud:{name}\n" for name in ["Shout", "Fussy", "Moody"])
    (record / "entry_points.txt").write_text(f"[evalsite.generators]\n{entries}")
    return folder


@pytest.fixture
def chat_server(monkeypatch):
    monkeypatch.setattr("generators.endpoint.client.FIRST_PAUSE", 0.01)
    with ChatServer() as server:
        yield server


@pytest.fixture
def plugin(tmp_path, monkeypatch):
    """Installed for this process, and for those that it starts."""
    from generators.registry import GENERATORS

    folder = install_plugin(tmp_path / "packages")
    monkeypatch.syspath_prepend(folder)
    monkeypatch.setenv("PYTHONPATH", str(folder), prepend=os.pathsep)
    vars(GENERATORS).pop("_targets", None)
    yield folder
    vars(GENERATORS).pop("_targets", None)
    sys.modules.pop("loud", None)
