from django.urls import path

from evalsite.endpoints import views

urlpatterns = [
    path("", views.index, name="endpoints"),
    path("new/", views.edit, name="endpoint-new"),
    path("<int:endpoint_id>/", views.edit, name="endpoint"),
    path("<int:endpoint_id>/check/", views.check, name="endpoint-check"),
    path("<int:endpoint_id>/delete/", views.delete, name="endpoint-delete"),
]
