import logging
from datetime import timedelta

import pytest
from axes.models import AccessAttempt
from django.contrib.auth.models import User
from django.test import Client
from django.utils import timezone

from evalsite.accounts.links import first_user, password_link, sign_in_link
from evalsite.accounts.mail import asked_for
from tests.api.callers import Caller
from tests.support.site import wait_for

PASSWORD = "a long and odd phrase"
NEW_PASSWORD = {"new_password1": PASSWORD, "new_password2": PASSWORD}


@pytest.fixture
def link(db, settings):
    settings.SITE_URL = "http://testserver"
    return sign_in_link(first_user())


def signed_in(client):
    return client.get("/").status_code == 200


def test_the_first_user_has_no_password(db):
    assert not first_user().has_usable_password()


def test_a_link_works_once(link):
    first, second = Client(), Client()
    first.get(link)
    assert second.get(link).status_code == 403
    assert signed_in(first)
    assert not signed_in(second)


def test_a_preview_of_a_link_does_not_spend_it(link, client):
    Client().head(link)
    client.get(link)
    assert signed_in(client)


@pytest.mark.parametrize("token", ["", "x", "AAAAAQ0rbFrCB7bA1GXFp2sl", "é" * 30])
def test_a_made_up_link_signs_nobody_in(link, client, token):
    assert client.get("/sign-in/link/", {"token": token}).status_code == 403


def test_ten_wrong_passwords_pause_passwords_but_not_links(link, client):
    client.get(link)
    client.post("/password/", {"new_password1": PASSWORD, "new_password2": PASSWORD})

    def try_password(password):
        other = Client()
        other.post("/sign-in/", {"username": "admin", "password": password})
        return signed_in(other)

    assert try_password(PASSWORD)
    assert not any(try_password("wrong") for _ in range(10))
    assert not try_password(PASSWORD)
    rescued = Client()
    rescued.get(sign_in_link(first_user()))
    assert signed_in(rescued)


def test_a_pause_is_for_one_address_until_a_hundred_tries_have_failed(db):
    User.objects.create_user("ann", password=PASSWORD)

    def try_password(password, address, **headers):
        form = {"username": "ann", "password": password}
        return Client().post("/sign-in/", form, REMOTE_ADDR=address, headers=headers).status_code

    # Neither a made-up header nor another address of one IPv6 network gives more tries.
    for n in range(110):
        try_password("wrong", f"2001:db8::{n}", x_forwarded_for=f"198.51.100.{n}")
    assert try_password(PASSWORD, "2001:db8::ffff") == 429
    assert try_password(PASSWORD, "2001:db8:1::1") == try_password(PASSWORD, "no address") == 302

    for n in range(89):
        try_password("wrong", f"198.51.100.{n}")
    assert try_password(PASSWORD, "203.0.113.1") == 302
    try_password("wrong", "198.51.100.99")
    assert try_password(PASSWORD, "203.0.113.1") == 429
    AccessAttempt.objects.update(attempt_time=timezone.now() - timedelta(minutes=16))
    assert try_password(PASSWORD, "2001:db8::ffff") == 302


def test_an_administrator_lets_a_forgetful_member_set_a_new_password(project, browse_as):
    User.objects.filter(username="owner").update(is_superuser=True)
    member = User.objects.get(username="viewer")
    member.set_password("forgotten")
    member.save()
    asked = {"user": "viewer", "do": "link"}
    assert browse_as("editor").post("/users/", asked).status_code == 403

    Client().post(browse_as("owner").post("/users/", asked).context["path"], NEW_PASSWORD)
    assert User.objects.get(username="viewer").check_password(PASSWORD)


def test_changing_a_password_takes_the_old_one(project, browse_as):
    member = User.objects.get(username="viewer")
    member.set_password("the old one")
    member.save()
    page = browse_as("viewer").post(
        "/password/", {"new_password1": PASSWORD, "new_password2": PASSWORD}
    )
    assert list(page.context["form"].errors) == ["old_password"]


@pytest.mark.parametrize("blocked_by_the_page", [True, False])
def test_unblocking_revives_no_session_link_or_token(
    project, browse_as, settings, blocked_by_the_page
):
    settings.SITE_URL = "http://testserver"
    User.objects.filter(username="owner").update(is_superuser=True)
    administrator, seen, unseen = browse_as("owner"), browse_as("viewer"), browse_as("viewer")
    script, viewer = Caller(project, "viewer"), User.objects.get(username="viewer")
    links = [sign_in_link(viewer), password_link(viewer)]
    administrator.post("/users/", {"user": "viewer", "do": "unblock"})
    assert signed_in(seen)

    if blocked_by_the_page:
        administrator.post("/users/", {"user": "viewer", "do": "block"})
    else:
        User.objects.filter(pk=viewer.pk).update(is_active=False)
    assert not signed_in(seen)
    administrator.post("/users/", {"user": "viewer", "do": "unblock"})
    assert not signed_in(unseen) and signed_in(administrator)
    script.get("/me", 401)
    assert [Client().get(link).status_code for link in links] == [403, 403]


def test_a_blocked_owner_cannot_come_back_by_an_invitation(project, browse_as, client):
    User.objects.filter(username="outsider").update(is_superuser=True)
    link, administrator = project.invitations.create().get_absolute_url(), browse_as("outsider")
    administrator.post("/users/", {"user": "viewer", "do": "block"})
    assert client.get(link).status_code == 200
    administrator.post("/users/", {"user": "owner", "do": "block"})
    assert client.get(link).status_code == 404


@pytest.fixture
def ask_for_mail(link, settings):
    settings.SENDS_MAIL = True
    User.objects.update(email="admin@example.org")
    asked_for.clear()
    return lambda address: Client().post("/password/forgotten/", {"email": address}).text


def test_a_mailed_link_survives_a_scanner_and_sets_a_password_once(
    ask_for_mail, client, mailoutbox
):
    ask_for_mail("Admin@example.org")
    link, scanner = wait_for(lambda: mailoutbox)[0].body.split()[-1], Client()
    assert "Set a password" in scanner.get(link, follow=True).text
    assert scanner.get(link.replace("password/link", "sign-in/link")).status_code == 403
    assert not signed_in(scanner)

    assert "too short" in client.post(link, {"new_password1": "a", "new_password2": "a"}).text
    client.post(link, NEW_PASSWORD)
    assert signed_in(client) and first_user().check_password(PASSWORD)
    assert Client().post(link, NEW_PASSWORD).status_code == 403


def test_asking_again_at_once_says_that_nothing_was_sent(ask_for_mail, mailoutbox):
    for address in ["admin@example.org", "nobody@example.org"]:
        assert "on its way" in ask_for_mail(address)
        again = ask_for_mail(address.upper())
        assert "No new link was sent" in again and "on its way" not in again
    assert len(wait_for(lambda: mailoutbox)) == 1


@pytest.mark.parametrize(
    "path", ["/rate/s3cret/2/", "/join/s3cret/", "/sign-in/link/?token=s3cret"]
)
def test_links_stay_out_of_the_logs(path):
    [handler] = [h for h in logging.getLogger().handlers if h.name == "stderr"]
    line = handler.format(logging.makeLogRecord({"msg": "Failed: %s", "args": (path,)}))
    assert "Failed: /" in line
    assert "s3cret" not in line
