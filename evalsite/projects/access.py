"""The membership check that stands before every page and file of a project."""

from collections.abc import Callable
from functools import wraps
from typing import Any

from django.contrib.auth.models import User
from django.core.exceptions import PermissionDenied
from django.http import HttpRequest
from django.http.response import HttpResponseBase
from django.shortcuts import get_object_or_404

from evalsite.projects.models import Membership, Project, Role


class MemberRequest(HttpRequest):
    user: User
    project: Project
    membership: Membership


View = Callable[..., HttpResponseBase]


def admit(request: MemberRequest, project_id: int, role: Role) -> None:
    # 404, so that outsiders don't learn which projects exist.
    request.membership = get_object_or_404(
        Membership.objects.select_related("project"), project_id=project_id, user=request.user
    )
    request.project = request.membership.project
    if request.membership.role < role:
        raise PermissionDenied(f"Only a project's {role.label.lower()}s can do this.")


def for_role(role: Role) -> Callable[[View], View]:
    def decorate(view: View) -> View:
        @wraps(view)
        def checked(request: MemberRequest, project_id: int, **path: Any) -> HttpResponseBase:
            admit(request, project_id, role)
            return view(request, **path)

        checked.__dict__["role"] = role  # so that a test can find a view without a check
        return checked

    return decorate


for_viewers = for_role(Role.VIEWER)
for_editors = for_role(Role.EDITOR)
for_owners = for_role(Role.OWNER)
