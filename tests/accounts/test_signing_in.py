import logging

import pytest
from django.contrib.auth.models import User
from django.test import Client

from evalsite.accounts.links import first_user, sign_in_link
from tests.support.site import wait_for

PASSWORD = "a long and odd phrase"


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


def test_an_administrator_lets_a_forgetful_member_set_a_new_password(project, browse_as):
    User.objects.filter(username="owner").update(is_superuser=True)
    member = User.objects.get(username="viewer")
    member.set_password("forgotten")
    member.save()
    asked = {"user": "viewer", "do": "link"}
    assert browse_as("editor").post("/users/", asked).status_code == 403

    client = Client()
    client.get(browse_as("owner").post("/users/", asked).context["path"])
    client.post("/password/", {"new_password1": PASSWORD, "new_password2": PASSWORD})
    assert User.objects.get(username="viewer").check_password(PASSWORD)


def test_changing_a_password_takes_the_old_one(project, browse_as):
    member = User.objects.get(username="viewer")
    member.set_password("the old one")
    member.save()
    page = browse_as("viewer").post(
        "/password/", {"new_password1": PASSWORD, "new_password2": PASSWORD}
    )
    assert list(page.context["form"].errors) == ["old_password"]


def test_a_blocked_user_is_signed_out(project, browse_as):
    User.objects.filter(username="owner").update(is_superuser=True)
    viewer = browse_as("viewer")
    browse_as("owner").post("/users/", {"user": "viewer", "do": "block"})
    assert not signed_in(viewer)


def test_a_blocked_owner_cannot_come_back_by_an_invitation(project, browse_as, client):
    User.objects.filter(username="outsider").update(is_superuser=True)
    link, administrator = project.invitations.create().get_absolute_url(), browse_as("outsider")
    administrator.post("/users/", {"user": "viewer", "do": "block"})
    assert client.get(link).status_code == 200
    administrator.post("/users/", {"user": "owner", "do": "block"})
    assert client.get(link).status_code == 404


def test_a_link_comes_by_mail_but_not_again_at_once(link, settings, client, mailoutbox):
    settings.SENDS_MAIL = True
    User.objects.update(email="admin@example.org")
    for _ in range(3):
        client.post("/password/forgotten/", {"email": "Admin@example.org"})
    client.get(wait_for(lambda: mailoutbox)[0].body.split()[-1])
    assert signed_in(client)
    assert len(mailoutbox) == 1


@pytest.mark.parametrize(
    "path", ["/rate/s3cret/2/", "/join/s3cret/", "/sign-in/link/?token=s3cret"]
)
def test_links_stay_out_of_the_logs(path):
    [handler] = [h for h in logging.getLogger().handlers if h.name == "stderr"]
    line = handler.format(logging.makeLogRecord({"msg": "Failed: %s", "args": (path,)}))
    assert "Failed: /" in line
    assert "s3cret" not in line
