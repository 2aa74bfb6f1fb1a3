import subprocess
import sys
from datetime import timedelta

from django.contrib.auth.models import User
from django.test import Client
from django.utils import timezone

from evalsite.api.models import Token
from tests.api.callers import Caller


def status_with(secret):
    return Client().get("/api/v1/me", headers={"Authorization": f"Bearer {secret}"}).status_code


def test_a_token_is_shown_once_stored_hashed_and_can_be_revoked(editor):
    form = {"name": "<cluster>", "days": 30}
    page = editor.post("/tokens/", form)
    secret = page.context["secret"]
    assert secret in page.text and "no-store" in page["Cache-Control"]
    assert secret[4:] not in repr(list(Token.objects.values()))
    assert status_with(secret) == 200
    assert status_with(Token.objects.get().digest) == 401

    reloaded = editor.post("/tokens/", form)
    assert secret not in reloaded.text and "&lt;cluster&gt;" in reloaded.text
    token = Token.objects.get()
    assert token.used_at and (token.expires_at - timezone.now()).days == 29

    editor.post(f"/tokens/{token.pk}/revoke/")
    assert status_with(secret) == 401


def test_it_is_void_once_expired_or_while_its_user_is_blocked(project, api):
    assert status_with(Caller(project, expires_at=timezone.now() - timedelta(1)).secret) == 401
    User.objects.filter(username="editor").update(is_active=False)
    assert status_with(api.secret) == 401


def test_it_follows_its_users_role(project, api):
    api.upload("a.txt", "a")
    project.memberships.filter(user__username="editor").update(role=1)
    assert "editors" in api.post("uploads", 403)["error"]
    project.memberships.filter(user__username="editor").delete()
    api.get("datasets", 404)


def test_a_session_is_no_token(editor):
    answer = editor.get("/api/v1/projects")
    assert (answer.status_code, answer["WWW-Authenticate"]) == (401, "Bearer")


def test_a_job_does_not_load_the_api():
    code = "import django, sys; django.setup(); print(*sys.modules)"
    modules = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert "evalsite.api.models" in modules
    assert not {"ninja", "pydantic"} & set(modules)
