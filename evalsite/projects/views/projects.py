from django.db import transaction
from django.http import HttpResponse
from django.shortcuts import redirect, render
from django.urls import reverse

from evalsite.projects.access import MemberRequest, for_owners
from evalsite.projects.deleting import confirm_delete
from evalsite.projects.files import remove_on_commit
from evalsite.projects.forms import ProjectForm
from evalsite.projects.models import Role


def index(request: MemberRequest) -> HttpResponse:
    memberships = request.user.memberships.select_related("project").order_by("-project_id")
    return render(request, "projects/index.html", {"memberships": memberships})


def new(request: MemberRequest) -> HttpResponse:
    form = ProjectForm(request.POST or None, label_suffix="")
    if form.is_valid():
        with transaction.atomic():
            project = form.save()
            project.memberships.create(user=request.user, role=Role.OWNER)
        return redirect(project)
    return render(request, "projects/new.html", {"form": form})


@for_owners
def edit(request: MemberRequest) -> HttpResponse:
    form = ProjectForm(request.POST or None, instance=request.project, label_suffix="")
    if form.is_valid():
        return redirect(form.save())
    return render(request, "projects/edit.html", {"form": form})


@for_owners
def delete(request: MemberRequest) -> HttpResponse:
    project = request.project

    def delete_all() -> None:
        remove_on_commit(project.key)
        project.delete()

    loses = "All its datasets, checkpoints, runs, studies and ratings go with it."
    return confirm_delete(request, project.name, loses, delete_all, reverse("projects"))
