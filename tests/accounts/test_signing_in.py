import pytest
from django.test import Client

from evalsite.accounts.links import first_user, sign_in_link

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
