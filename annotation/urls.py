from django.http import HttpResponse
from django.urls import path

outside = []
inside = [path("studies/", lambda request, project_id: HttpResponse(), name="studies")]
