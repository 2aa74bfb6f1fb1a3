"""A script's view of one project of a running site, through the API."""

import csv
import io
import json

import httpx2

# Sentences may be reworded, and addresses hold the site's port.
NOT_COMPARED = {"notes", "note", "summary", "reason", "missing", "left_out", "page", "link"}


class Script:
    def __init__(self, researcher, site, token, project):
        """Pages take no token, so it borrows the researcher's session for them."""
        self.site, self.root = site, f"/api/v1/projects/{project}/"
        headers = {"Authorization": f"Bearer {token}"}
        self.client = httpx2.Client(
            base_url=site.address,
            headers=headers,
            cookies=researcher.client.cookies,
            timeout=120,
            trust_env=False,
        )

    def send(self, method, path, **request):
        answer = self.client.request(
            method, path if path[0] == "/" else self.root + path, **request
        )
        assert answer.is_success, f"{path}: {answer.status_code} {answer.text}"
        return answer

    def get(self, path):
        return self.send("GET", path)

    def post(self, path, **body):
        """Waits for the jobs that the request starts."""
        answer = self.send("POST", path, json=body).json()
        self.site.finish_jobs()
        return answer

    def upload(self, name, content):
        content = content.encode() if isinstance(content, str) else content
        upload = self.post("uploads", name=name, size=len(content), fingerprint=name)
        self.send("PUT", f"uploads/{upload['id']}", content=content, headers={"Upload-Offset": "0"})
        return [upload["id"]]

    def read(self, paths):
        """Every value in the answers to these requests, by its path and its place in the answer."""
        return dict(pair for path in paths for pair in _values(_parsed(self.get(path)), path))


def _parsed(answer):
    text = answer.content.decode("utf-8-sig")
    if "csv" in answer.headers["Content-Type"]:
        return list(csv.DictReader(io.StringIO(text)))
    if answer.headers["Content-Type"].split(";")[0] == "application/json":
        return json.loads(text)
    return [json.loads(line) for line in text.splitlines()]


def _values(value, place):
    if isinstance(value, list):
        yield f"{place} length", len(value)
        value = dict(enumerate(value))
    if not isinstance(value, dict):
        yield place, value
        return
    for key, inner in value.items():
        if key not in NOT_COMPARED:
            yield from _values(inner, f"{place} {key}")
