"""A site's REST API, as `evalsite submit` calls it. No Django here."""

import hashlib
import json
import time
from collections.abc import Callable, Iterator
from itertools import count
from pathlib import Path
from typing import Any

import httpx2

from evalsite.errors import InputError

PATIENCE = 300  # seconds for which a site may be away, as during a restart
LOOPBACK = {"localhost", "127.0.0.1", "::1"}
PASSING = {429, 502, 503, 504}


class Client:
    def __init__(self, address: str, token: str, say: Callable[[str], None]) -> None:
        try:
            url = httpx2.URL(address.strip())
        except httpx2.InvalidURL:
            url = httpx2.URL()
        if url.scheme not in ("http", "https") or not url.host or url.userinfo:
            raise InputError("The site's address must look like https://evalsite.example.org.")
        if not (token.isascii() and token.isprintable()):
            raise InputError("The token has characters that no token has. Copy it again.")
        if url.scheme == "http" and url.host not in LOOPBACK:
            say(f"{url.host} is reached without TLS, so others on the network can read the token.")
        # Only its origin, so that the address of any of its pages will do.
        self.address = f"{url.scheme}://{url.netloc.decode()}"
        self.say, self.has_answered = say, False
        self.http = httpx2.Client(
            base_url=f"{self.address}/api/v1",
            headers={"Authorization": f"Bearer {token}"},
            timeout=120,
            trust_env=url.host not in LOOPBACK,  # a proxy can't reach this machine's loopback
        )

    def close(self) -> None:
        self.http.close()

    def send(self, method: str, path: str, *, repeatable: bool = True, **request: Any) -> bytes:
        """A request that would make something twice is repeated only if it never arrived."""
        deadline = time.monotonic() + PATIENCE
        for tries in count():
            try:
                answer = self.http.request(method, path, **request)
            except httpx2.TransportError as error:
                trouble = str(error) or type(error).__name__
                unsent = isinstance(error, httpx2.ConnectError | httpx2.ConnectTimeout)
            else:
                if answer.status_code not in PASSING:
                    self.has_answered = True
                    return self._content(answer)
                trouble, unsent = f"HTTP {answer.status_code}", False
            if not (repeatable or unsent):
                raise InputError(
                    f"{self.address} did not answer ({trouble}). It may have taken the request: "
                    "look there before you send it again."
                )
            if not self.has_answered or time.monotonic() > deadline:
                break
            if not tries:
                self.say(f"{self.address} does not answer ({trouble}). Trying again.")
            time.sleep(min(0.25 * 2**tries, 10))
        raise InputError(f"Can't reach {self.address}: {trouble}.")

    def call(self, method: str, path: str, **request: Any) -> Any:
        content = self.send(method, path, **request)
        try:
            return json.loads(content)
        except ValueError:
            raise InputError(f"{self.address} does not answer as an Evalsite does.") from None

    def every(self, path: str, **query: Any) -> Iterator[Any]:
        for offset in count(0, 1000):
            page = self.call("GET", path, params={"limit": 1000, "offset": offset, **query})
            yield from page["items"]
            if not page["next"]:
                return

    def upload(self, project: str, path: Path, advance: Callable[[int], None]) -> str:
        """One piece is in memory at a time, and what arrived in an earlier try is not sent."""
        stamp = _stamp(path)
        with path.open("rb") as file:
            # Of all of it: two epochs' weights have the same name, size and header.
            fingerprint = hashlib.file_digest(file, "sha256").hexdigest()
            about = {"name": path.name, "size": stamp[0], "fingerprint": fingerprint}
            state = self.call("POST", f"{project}/uploads", json=about)
            address = f"{project}/uploads/{state['id']}"
            advance(state["received"])
            while (offset := state["received"]) < state["size"] and _stamp(path) == stamp:
                file.seek(offset)
                piece = _Piece(file.read(state["piece"]))
                headers = {"Upload-Offset": str(offset), "Content-Length": str(len(piece.content))}
                state = self.call("PUT", address, content=piece, headers=headers)
                piece.content = b""
                advance(state["received"] - offset)
        if _stamp(path) != stamp:
            self.send("DELETE", address)
            raise InputError(f"{path} changed while it was being sent. Wait until it is saved.")
        return state["id"]

    def _content(self, answer: httpx2.Response) -> bytes:
        if answer.is_success:
            return answer.content
        if answer.is_redirect:  # not followed, so that the token goes only where it was meant to
            raise InputError(f"{self.address} redirects to {answer.headers['Location']}.")
        try:
            reason = str(answer.json()["error"])
        except (ValueError, KeyError, TypeError):
            reason = f"{self.address} answered with HTTP {answer.status_code}."
        raise InputError(reason)


class _Piece:
    """A body that can be let go: httpx holds a request in a cycle, until garbage is collected."""

    def __init__(self, content: bytes) -> None:
        self.content = content

    def __iter__(self) -> Iterator[bytes]:
        yield self.content


def _stamp(path: Path) -> tuple[int, int, int]:
    about = path.stat()
    return about.st_size, about.st_mtime_ns, about.st_ino
