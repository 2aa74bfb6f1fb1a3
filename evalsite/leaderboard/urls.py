from django.urls import path

from evalsite.leaderboard.views import boards, examples

inside = [
    path("", boards.board, name="leaderboard"),
    path("leaderboard.<slug:format_name>", boards.export, name="leaderboard-export"),
    path("splits/<int:split_id>/examples/<int:position>/", examples.detail, name="example"),
]
