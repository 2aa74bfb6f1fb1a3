from django.urls import path

from evalsite.chat import views

inside = [
    path("chat/", views.index, name="chat"),
    path("chat/<int:chat_id>/", views.detail, name="chat-detail"),
    path("chat/<int:chat_id>/transcript/", views.transcript, name="chat-transcript"),
    path("chat/<int:chat_id>/graph/", views.graph, name="chat-graph"),
    path("chat/<int:chat_id>/change/", views.change, name="chat-change"),
    path("chat/<int:chat_id>/export/", views.export, name="chat-export"),
    path("chat/<int:chat_id>/delete/", views.delete, name="chat-delete"),
]
