"""These pages are for superusers: an address makes the server send requests."""

from contextlib import closing

from django.contrib import messages
from django.db.models import Count
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.http import require_POST

from evalsite.accounts.access import for_administrators
from evalsite.endpoints.forms import EndpointForm
from evalsite.endpoints.models import Endpoint, administrators_projects
from evalsite.errors import InputError

CHECK_SECONDS = 10


@for_administrators
def index(request: HttpRequest) -> HttpResponse:
    endpoints = Endpoint.objects.annotate(variant_count=Count("variants")).order_by("name")
    context = {"endpoints": endpoints, "project_count": administrators_projects().count()}
    return render(request, "endpoints/index.html", context)


@for_administrators
def edit(request: HttpRequest, endpoint_id: int | None = None) -> HttpResponse:
    endpoint = None if endpoint_id is None else get_object_or_404(Endpoint, pk=endpoint_id)
    title = endpoint.name if endpoint else "Add an endpoint"
    form = EndpointForm(request.POST if request.method == "POST" else None, instance=endpoint)
    if form.is_valid():
        messages.success(request, f"Saved {form.save().name}.")
        return redirect("endpoints")
    return render(request, "endpoints/form.html", {"form": form, "title": title})


@for_administrators
@require_POST
def check(request: HttpRequest, endpoint_id: int) -> HttpResponse:
    """It asks only for the list of models, which costs nothing."""
    from generators.endpoint.client import Client  # httpx is slow to import

    server = get_object_or_404(Endpoint, pk=endpoint_id).server
    try:
        with closing(Client(server, CHECK_SECONDS)) as client:
            models = client.models()
    except InputError as error:
        messages.error(request, f"{server.name} {error}")
    else:
        if {server.model, f"{server.model}:latest"} & set(models):
            messages.success(request, f"{server.name} answers, and serves {server.model}.")
        else:
            listed = ", ".join(models[:20])[:1000] or "none"
            messages.error(
                request, f"{server.name} answers, but lists no {server.model}. It lists: {listed}."
            )
    return redirect("endpoints")


@for_administrators
def delete(request: HttpRequest, endpoint_id: int) -> HttpResponse:
    endpoint = get_object_or_404(Endpoint, pk=endpoint_id)
    if request.method != "POST":
        counts = endpoint.variants.aggregate(
            variants=Count("pk"), projects=Count("project", distinct=True)
        )
        return render(request, "endpoints/delete.html", {"name": endpoint.name, **counts})
    endpoint.delete()
    messages.success(request, f"Deleted {endpoint.name}.")
    return redirect("endpoints")
