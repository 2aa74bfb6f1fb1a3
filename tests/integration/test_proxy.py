"""The site behind nginx with TLS, set up by deploy/nginx.conf."""

import random
import signal

import httpx2
import pytest

from tests.support.services import Service, free_port, program
from tests.support.site import CHECKOUT, NO_JOBS, Site, migrated
from tests.support.visitors import Researcher

PASSWORD = "a long and odd phrase"


class Nginx(Service):
    stop_signal = signal.SIGTERM

    def __init__(self, site_port, certificate):
        super().__init__()
        self.plain_port = free_port()
        ours = (CHECKOUT / "deploy" / "nginx.conf").read_text()
        for theirs, here in {
            "listen 80": f"listen 127.0.0.1:{self.plain_port}",
            "listen 443": f"listen 127.0.0.1:{self.port}",
            "127.0.0.1:8000;": f"127.0.0.1:{site_port};",
            "/etc/ssl/evalsite/fullchain.pem": certificate,
            "/etc/ssl/evalsite/privkey.pem": certificate,
            "/var/log/nginx": self.folder,
        }.items():
            assert theirs in ours
            ours = ours.replace(theirs, str(here))
        kinds = ["client_body", "proxy", "fastcgi", "uwsgi", "scgi"]
        scratch = "".join(f"{kind}_temp_path {kind};" for kind in kinds)
        main = "daemon off; master_process off; pid nginx.pid; events {}"
        (self.folder / "nginx.conf").write_text(f"{main}\nhttp {{ {scratch}\n{ours} }}")

    def command(self):
        return [program("nginx"), "-p", self.folder, "-c", "nginx.conf", "-e", "errors.log"]


@pytest.fixture
def served(tmp_path, certificates):
    port = free_port()
    with Nginx(port, certificates.server) as nginx:
        address = f"https://127.0.0.1:{nginx.port}"
        with Site(migrated(tmp_path / "site"), *NO_JOBS, port=port, SITE_URL=address) as site:
            options = {"verify": certificates.for_clients, "headers": {"Origin": address}}
            yield site, nginx, Researcher(site, **options), f"http://127.0.0.1:{port}"


def test_pages_and_uploads_pass_and_no_link_is_logged(served):
    site, nginx, researcher, _ = served
    page = researcher.new_project().get("")
    assert "max-age=31536000" in page.headers["Strict-Transport-Security"]
    assert all(cookie.secure for cookie in researcher.client.cookies.jar)
    plain = httpx2.get(f"http://127.0.0.1:{nginx.plain_port}/projects/1/", trust_env=False)
    assert plain.headers["Location"] == "https://127.0.0.1/projects/1/"

    content = random.Random(0).randbytes(9 * 2**20)
    researcher.upload("two-pieces.zip", content)
    pieces = sorted(site.folder.glob("files/projects/*/uploads/*/*"))
    assert len(pieces) == 2 and b"".join(piece.read_bytes() for piece in pieces) == content

    for path in "rate", "rate/crowd", "join", "published":
        researcher.client.get(f"/{path}/s3cret/")
    researcher.get("runs/")
    logs = "".join(path.read_text() for path in nginx.folder.glob("*.log"))
    assert "/rate/hidden" in logs and "/projects/1/" in logs
    assert "s3cret" not in logs and site.first_link.split("=")[-1] not in logs


def test_wrong_passwords_pause_only_the_address_that_gave_them(served, certificates):
    site, _, researcher, past_the_proxy = served
    researcher.post("/password/", new_password1=PASSWORD, new_password2=PASSWORD)

    def sign_in(source, password, claimed, address=site.address):
        transport = httpx2.HTTPTransport(verify=certificates.for_clients, local_address=source)
        token = "x" * 32
        headers = {"Origin": site.address, "Cookie": f"evalsite_csrf={token}"}
        headers |= {"X-CSRFToken": token, "X-Forwarded-For": claimed}
        with httpx2.Client(transport=transport, headers=headers, timeout=60) as client:
            form = {"username": "admin", "password": password}
            return client.post(f"{address}/sign-in/", data=form).status_code

    # The header is made up, and half of the tries go to the site's own port.
    ways = [site.address, past_the_proxy] * 5
    tries = [sign_in("127.0.0.2", "no", f"198.51.100.{n}", way) for n, way in enumerate(ways)]
    assert tries == [200] * 9 + [429]
    assert [sign_in("127.0.0.2", PASSWORD, "127.0.0.3", way) for way in ways[:2]] == [429, 429]
    assert sign_in("127.0.0.3", PASSWORD, "127.0.0.2") == 302
