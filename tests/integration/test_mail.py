"""A forgotten password, with a real SMTP server on loopback."""

import email
import email.policy
from contextlib import contextmanager
from urllib.parse import quote

import httpx2
import pytest
from aiosmtpd.controller import Controller
from aiosmtpd.smtp import AuthResult

from tests.support.services import free_port
from tests.support.site import NO_JOBS, Site, migrated, wait_for
from tests.support.visitors import Researcher

# aiosmtpd warns of its own attribute, and does not count TLS from the first byte as TLS.
pytestmark = pytest.mark.filterwarnings("ignore:Session.login_data", "ignore:Requiring AUTH")

USER, SECRET = "site@example.org", "p@ss/w:rd#1+%"
OLD, NEW = "the forgotten phrase", "a new and odd phrase"


class Mailbox:
    def __init__(self):
        self.received, self.logins = [], []

    def authenticate(self, server, session, envelope, mechanism, given):
        self.logins.append((given.login.decode(), given.password.decode()))
        return AuthResult(success=self.logins[-1] == (USER, SECRET), handled=False)

    async def handle_DATA(self, server, session, envelope):
        self.received.append(envelope)
        return "250 OK"


@contextmanager
def site_with_mail(folder, certificates, scheme, password=SECRET, trusted=True):
    """Its administrator has an address and a password. The server takes no mail without a login."""
    mailbox, port = Mailbox(), free_port()
    encryption = {
        "smtp+tls": {"tls_context": certificates.for_servers, "require_starttls": True},
        "smtp+ssl": {"ssl_context": certificates.for_servers, "auth_require_tls": False},
    }
    login = {"authenticator": mailbox.authenticate, "auth_required": True}
    server = Controller(mailbox, "127.0.0.1", port, **login, **encryption[scheme])
    server.start()
    credentials = f"{quote(USER, safe='')}:{quote(password, safe='')}"
    settings = {"EMAIL_URL": f"{scheme}://{credentials}@127.0.0.1:{port}", "EMAIL_FROM": USER}
    settings |= {"SSL_CERT_FILE": str(certificates.authority)} if trusted else {}
    try:
        with (
            (folder / "log").open("w") as log,
            Site(migrated(folder / "site"), *NO_JOBS, stderr=log, **settings) as site,
        ):
            form = {"new_password1": OLD, "new_password2": OLD, "email": "ann@example.org"}
            Researcher(site).post("/password/", **form)
            yield site, mailbox
    finally:
        server.stop()


def send_form(address, **form):
    """As a new browser would. Gives the page that it ends on."""
    with httpx2.Client(trust_env=False, follow_redirects=True, timeout=60) as browser:
        if (page := browser.get(address)).is_error:
            return page
        token = browser.cookies["evalsite_csrf"]
        return browser.post(address, data=form | {"csrfmiddlewaretoken": token})


@pytest.mark.parametrize("scheme", ["smtp+tls", "smtp+ssl"])
def test_a_mailed_link_sets_a_new_password_once(tmp_path, certificates, scheme):
    with site_with_mail(tmp_path, certificates, scheme) as (site, mailbox):
        for address in "nobody@example.org", "Ann@Example.org":
            page = send_form(f"{site.address}/password/forgotten/", email=address)
            assert "on its way" in page.text
        [envelope] = wait_for(lambda: mailbox.received, 30)
        assert (envelope.mail_from, envelope.rcpt_tos) == (USER, ["ann@example.org"])
        assert mailbox.logins == [(USER, SECRET)]
        message = email.message_from_bytes(envelope.content, policy=email.policy.default)
        assert message["Date"] and message["Message-ID"]  # Large providers refuse mail without.
        link = message.get_content().split()[-1]

        form = {"new_password1": NEW, "new_password2": NEW}
        assert "Your password is set" in send_form(link, **form).text
        assert send_form(link, **form).status_code == 403
        for password, ends_on in (OLD, "/sign-in/"), (NEW, "/"):
            page = send_form(f"{site.address}/sign-in/", username="admin", password=password)
            assert page.url.path == ends_on


@pytest.mark.parametrize(
    ("fault", "cause"),
    [({"password": "wrong"}, "535"), ({"trusted": False}, "CERTIFICATE_VERIFY_FAILED")],
)
def test_mail_that_cannot_be_sent_is_one_line_in_the_log(tmp_path, certificates, fault, cause):
    with site_with_mail(tmp_path, certificates, "smtp+tls", **fault) as (site, mailbox):
        send_form(f"{site.address}/password/forgotten/", email="ann@example.org")
        [line] = wait_for((tmp_path / "log").read_text, 30).splitlines()
    assert "EMAIL_URL" in line and cause in line and "token" not in line
    assert not mailbox.received and (USER, SECRET) not in mailbox.logins
