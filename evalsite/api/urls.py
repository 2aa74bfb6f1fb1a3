from typing import Any

from django.contrib.auth.decorators import login_not_required
from django.http import HttpRequest, HttpResponse
from django.urls import path
from django.views.decorators.cache import never_cache
from django.views.decorators.csrf import csrf_exempt

from evalsite.api import pages
from evalsite.api.app import api
from evalsite.api.problems import problem


@csrf_exempt
def unknown(request: HttpRequest, rest: str) -> HttpResponse:
    return problem(404, "The API has no such address. /api/ lists them; none ends in a slash.")


routes: list[Any]
routes, *names = api.urls
routes.append(path("<path:rest>", unknown, name="unknown"))
for route in routes:  # a token, not a session, says who is calling
    route.callback = login_not_required(never_cache(route.callback))

urlpatterns = [
    path("tokens/", pages.tokens, name="tokens"),
    path("tokens/<int:token_id>/revoke/", pages.revoke, name="token-revoke"),
    path("api/", pages.reference, name="api-reference"),
    path("api/v1/", (routes, *names)),
]
