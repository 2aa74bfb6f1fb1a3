"""Pages that are only for the site's administrators."""

from collections.abc import Callable
from functools import wraps
from typing import Any

from django.core.exceptions import PermissionDenied
from django.http import HttpRequest, HttpResponse
from django.views.decorators.debug import sensitive_post_parameters, sensitive_variables

View = Callable[..., HttpResponse]


def for_administrators(view: View) -> View:
    """Such pages handle keys and links, so an error's report leaves out their values."""

    @wraps(view)
    @sensitive_post_parameters()
    @sensitive_variables()
    def checked(request: HttpRequest, **path: Any) -> HttpResponse:
        if not request.user.is_superuser:
            raise PermissionDenied("Only the site's administrators can do this.")
        return view(request, **path)

    return checked
