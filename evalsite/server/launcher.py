"""`evalsite up`: the web server, with its workers beside it."""

import resource
import socket
import sys
from collections.abc import Callable, Sequence
from typing import Any
from urllib.parse import urlsplit

import waitress
from django.conf import settings
from django.urls import get_resolver

from evalsite.accounts.links import first_user, remember_address, sign_in_link, site_address
from evalsite.backups.upgrading import migrate_safely
from evalsite.demo.project import add_demo_once
from evalsite.errors import InputError
from evalsite.jobs.models import Queue
from evalsite.jobs.supervisor import workers
from evalsite.runs.scoring import rescore_outdated
from evalsite.server.channel import PatientChannel
from evalsite.server.dispatcher import Dispatcher
from evalsite.server.page_process import SWITCH_SECONDS, PageProcess


def listen(host: str, port: int) -> socket.socket:
    if host not in ("127.0.0.1", "localhost", "0.0.0.0") and not settings.SITE_URL:
        raise InputError(f"To serve on {host}, set SITE_URL to the address that people will open.")
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        return socket.create_server((host, port), family=family, backlog=1024)
    except OSError as error:
        raise InputError(
            f"Can't listen on {host}:{port}: {error.strerror}. Choose another with --port."
        ) from error


def connection_limit() -> int:
    """Each annotator's browser keeps a connection open, and the usual 1,024 files are too few."""
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    files = max(soft, 10_000 if hard == resource.RLIM_INFINITY else min(hard, 10_000))
    resource.setrlimit(resource.RLIMIT_NOFILE, (files, hard))
    return min(files, 10_000) // 2


def proxy_options() -> dict[str, Any]:
    """waitress takes the header's last entry, which the proxy wrote, and drops anybody else's."""
    if not settings.TRUSTED_PROXY:
        return {}
    return {"trusted_proxy": settings.TRUSTED_PROXY, "trusted_proxy_headers": "x-forwarded-for"}


def serve(
    host: str, port: int, *, demo: bool, queues: Sequence[str], announce: Callable[[str], None]
) -> None:
    listener = listen(host, port)
    if copy := migrate_safely():
        announce(f"The database was upgraded. A copy from before that is in {copy}.")
    remember_address(f"http://127.0.0.1:{listener.getsockname()[1]}")
    get_resolver().check()  # This imports every view, once for both processes.
    server = waitress.create_server(
        PageProcess(not_inherited=[listener]),
        sockets=[listener],
        _dispatcher=Dispatcher(),
        connection_limit=connection_limit(),
        asyncore_use_poll=True,
        # waitress stores a whole body before Django checks who sent it, so uploads come in pieces.
        max_request_body_size=2 * settings.UPLOAD_PIECE,
        url_scheme=urlsplit(site_address()).scheme,
        **proxy_options(),
    )
    server.channel_class = PatientChannel
    sys.setswitchinterval(SWITCH_SECONDS)
    user = first_user()
    queues = queues or Queue.values
    with workers(queues):
        rescore_outdated()
        if demo:
            add_demo_once(user)
        announce(
            f"Evalsite is running, with its data in {settings.DATA_FOLDER}. Ctrl-C stops it.\n"
            f"Sign in (this link works once; `evalsite link` prints another):\n\n"
            f"  {sign_in_link(user)}\n"
        )
        server.run()
