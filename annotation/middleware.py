from django.http import HttpRequest, HttpResponse
from django.urls import Resolver404, resolve

from evalsite.web.middleware import Handler


def without_sessions(get_response: Handler) -> Handler:
    """Answers the routes of `work_urls.py` before the middleware that follows this one.

    The rating page's requests use no session, user or message, and those take a third of a save.
    """

    def middleware(request: HttpRequest) -> HttpResponse:
        try:
            route = resolve(request.path_info, "annotation.work_urls")
        except Resolver404:
            route = None
        if route is None:  # This is outside `except`, or any later error's log would begin with it.
            return get_response(request)
        response = route.func(request, **route.kwargs)
        response["Content-Length"] = len(response.content)
        return response

    return middleware
