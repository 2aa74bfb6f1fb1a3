"""A script's view of the API, on Django's test client."""

import json

from django.contrib.auth.models import User
from django.test import Client

from evalsite.api.models import Token


class Caller:
    """A path without a leading slash is inside the project. Each call checks the status."""

    def __init__(self, project, username="editor", **token):
        user = User.objects.get(username=username)
        self.secret = Token.issue(user, "script", **token)
        self.client = Client(
            enforce_csrf_checks=True, headers={"Authorization": f"Bearer {self.secret}"}
        )
        self.project = f"/projects/{project.pk}"

    def send(self, method, path, status, data=b"", **headers):
        if not path.startswith("http"):
            path = "/api/v1" + (path if path[:1] == "/" else f"{self.project}/{path}".rstrip("/"))
        answer = self.client.generic(method, path, data, "application/json", headers=headers)
        content = answer.getvalue()
        assert answer.status_code == status, content
        is_json = content and answer["Content-Type"].split(";")[0] == "application/json"
        return json.loads(content) if is_json else content

    def get(self, path, status=200):
        return self.send("GET", path, status)

    def post(self, path, status=201, /, **body):
        return self.send("POST", path, status, json.dumps(body))

    def patch(self, path, status=200, /, **body):
        return self.send("PATCH", path, status, json.dumps(body))

    def delete(self, path, status=204):
        return self.send("DELETE", path, status)

    def piece(self, upload, offset, content, status=200):
        headers = {"Upload-Offset": str(offset)}
        return self.send("PUT", f"uploads/{upload['id']}", status, content, **headers)

    def upload(self, name, content):
        content = content.encode() if isinstance(content, str) else content
        upload = self.post("uploads", 200, name=name, size=len(content), fingerprint="f")
        return self.piece(upload, 0, content)["id"]
