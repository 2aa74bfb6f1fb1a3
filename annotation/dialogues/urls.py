from django.urls import include, path

from annotation.dialogues import views, work_views

# Under /rate/, they get the annotators' threads, and logs hide their tokens.
outside = [
    path("rate/talk/<str:token>/", work_views.talk, name="talk"),
    path("rate/crowd/talk/<str:token>/", work_views.crowd, name="talk-crowd"),
]

of_study = [
    path("", views.detail, name="dialogue-study"),
    path("dialogues/", views.dialogues, name="dialogue-study-dialogues"),
    path("dialogues.jsonl", views.export_dialogues, name="dialogue-study-export"),
    path("ratings.csv", views.export_ratings, name="dialogue-study-ratings"),
    path("datasheet.md", views.export_datasheet, name="dialogue-study-datasheet"),
    path("settings/", views.settings, name="dialogue-study-settings"),
    path("people/", views.add_people, name="dialogue-study-people"),
    path("people/<int:person_id>/", views.change_person, name="dialogue-study-person"),
    path("crowd/", views.crowd, name="dialogue-study-crowd"),
    path("freeze/", views.freeze, name="dialogue-study-freeze"),
    path("close/", views.close, name="dialogue-study-close"),
    path("delete/", views.delete, name="dialogue-study-delete"),
]

inside = [
    path("studies/dialogues/", views.index, name="dialogue-studies"),
    path("studies/dialogues/new/<str:study_kind>/", views.new, name="dialogue-study-new"),
    path("studies/dialogues/<int:dialogue_study_id>/", include(of_study)),
]
