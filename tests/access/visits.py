"""One request by one person, with all that it showed and changed. It is then undone."""

import io
import json
import re
import zipfile
from dataclasses import dataclass, field
from urllib.parse import urlencode

from django.db import connection, transaction
from django.test import Client
from django.urls import URLResolver, get_resolver

from evalsite.api.app import api
from evalsite.api.models import Token
from tests.access.routes import EDITOR, FIELDS
from tests.access.world import all_rows, rows_after
from tests.support.visitors import SMALL_TRAINING

ARGUMENT = re.compile(r"<(?:\w+:)?(\w+)>")
# Enough for nearly every form to be valid, so that only a check can stop it.
FILLED_IN = SMALL_TRAINING | {
    **{"name": "new", "hub_name": "lab/model", "size": 1, "fingerprint": "f", "role": 3},
    **{"architectures": ["bilstm"], "graph": ["off"], "seeds": [0], "baselines": ["echo"]},
    **{"metrics": ["bleu"], "examples": 2, "overlap": 1, "built_in": ["fluency"], "quota": 1},
    **{"names": ["Eve"], "change": "renew", "text": "Hm", "right_0": "1", "message": "Hi"},
    **{"user": "viewer", "do": "link", "days": 0, "worker": "Eve", "columns": {}, "limit": 1},
}
ASKING_FOR_ALL = {"names": "true", "everything": "true", "confirm": "true", "format": "json"}
ASKING_FOR_ALL |= {"candidate": "template", "baseline": "echo"}


@dataclass(frozen=True)
class Route:
    name: str
    pattern: str
    view: object

    @property
    def is_api(self):
        return self.name.startswith("api:")

    @property
    def arguments(self):
        return ARGUMENT.findall(self.pattern)

    def address(self, values):
        return ARGUMENT.sub(lambda found: str(values[found[1]]), self.pattern)


def every_route():
    def walk(patterns, prefix, space):
        for one in patterns:
            pattern = prefix + str(one.pattern)
            if isinstance(one, URLResolver):
                inner = f"{space}{one.namespace}:" if one.namespace else space
                yield from walk(one.url_patterns, pattern, inner)
            else:
                yield Route(space + (one.name or one.callback.__name__), pattern, one.callback)

    found = {}
    for route in walk(get_resolver().url_patterns, "/", ""):
        found.setdefault(route.pattern, route)
    return list(found.values())


def id_fields(ids):
    return {
        name.removesuffix("[]"): [ids[kind]] if name.endswith("[]") else ids[kind]
        for kind, names in FIELDS.items()
        for name in names
        if kind in ids
    }


@dataclass
class Person:
    name: str
    rank: int
    user: object = None
    link: str = "made-up"  # what they try wherever an address takes a token
    headers: dict = field(default_factory=dict)

    def signed_in(self, **token):
        client = Client()
        client.force_login(self.user, "django.contrib.auth.backends.ModelBackend")
        self.headers = {
            "Cookie": f"evalsite_session={client.session.session_key}",
            "Authorization": f"Bearer {Token.issue(self.user, self.name, **token)}",
        }
        return self


@dataclass
class Visit:
    status: int
    to_sign_in: bool
    shown: str
    rows: dict | None  # the whole database afterwards, if anything in it changed


class Visitor:
    def __init__(self, people, extra_fields):
        self.client = Client(raise_request_exception=False)
        self.extra_fields = extra_fields
        for person in people:  # the first use of a token is noted
            self.client.get("/api/v1/me", headers=person.headers)
        self.before = all_rows()
        schema = api.get_openapi_schema()
        self.paths = schema["paths"]
        self.bodies = {
            (path, method.upper()): schema["components"]["schemas"][name]["properties"]
            for path, operations in schema["paths"].items()
            for method, operation in operations.items()
            for name in re.findall(r"schemas/(\w+)", str(operation.get("requestBody")))
        }

    def methods(self, route):
        """The API turns other methods away before it looks at who is calling. One try shows it."""
        path = ARGUMENT.sub(r"{\1}", route.pattern)
        return [method.upper() for method in self.paths.get(path, ["get", "post"])]

    def visit(self, person, method, route, values, ids):
        fields = FILLED_IN | self.extra_fields | id_fields(ids)
        if route.is_api:
            known = self.bodies.get((ARGUMENT.sub(r"{\1}", route.pattern), method), {})
            body = json.dumps({k: v for k, v in fields.items() if k in known}, default=str)
            kind = "application/json"
        elif route.name == "rate-work":
            body, kind = '{"do": "resume"}', "text/plain"
        else:
            body, kind = urlencode(fields, True), "application/x-www-form-urlencoded"
        address = f"{route.address(values)}?{urlencode(ASKING_FOR_ALL | id_fields(ids), True)}"
        if (
            route.is_api and person.rank < EDITOR
        ):  # it would be refused for asking, and show nothing
            address = address.replace("names=true", "")
        writes = []

        def watch(execute, sql, *more):
            if not sql.lstrip().startswith(("SELECT", "SAVEPOINT", "RELEASE", "ROLLBACK")):
                writes.append(sql)
            return execute(sql, *more)

        self.client.cookies.clear()
        with transaction.atomic(), connection.execute_wrapper(watch):
            headers = person.headers | {"Upload-Offset": "0"}
            answer = self.client.generic(method, address, body, kind, headers=headers)
            content = answer.getvalue()
            rows = rows_after(writes, self.before)
            transaction.set_rollback(True)
        if zipfile.is_zipfile(io.BytesIO(content)):
            with zipfile.ZipFile(io.BytesIO(content)) as archive:
                content += b"".join(map(archive.read, archive.namelist()))
        messages = [str(one) for one in getattr(answer.wsgi_request, "_messages", [])]
        return Visit(
            answer.status_code,
            answer.get("Location", "").startswith("/sign-in/?next="),
            f"{answer.headers} {messages} {content.decode(errors='replace')}",
            None if rows == self.before else rows,
        )
