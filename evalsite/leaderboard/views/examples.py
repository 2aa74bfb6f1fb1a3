from django.http import Http404, HttpResponse
from django.shortcuts import get_object_or_404, render

from evalsite.corpus.graph import conversation_graph
from evalsite.leaderboard.beliefs import belief_table
from evalsite.leaderboard.drawing import star
from evalsite.projects.access import MemberRequest, for_viewers
from evalsite.runs.models import Response


@for_viewers
def detail(request: MemberRequest, split_id: int, position: int) -> HttpResponse:
    split = get_object_or_404(request.project.splits(), pk=split_id)
    if position >= split.examples:
        raise Http404
    example = split.example_at(position)
    responses = Response.objects.filter(run__in=split.runs.all(), position=position)
    responses = responses.select_related("run__variant").order_by("run__variant__name", "run__size")
    context = {
        "split": split,
        "position": position,
        "example": example,
        "graph": star(conversation_graph(example)),
        "beliefs": belief_table(example),
        "responses": {response.run.variant_id: response for response in responses}.values(),
    }
    return render(request, "leaderboard/example.html", context)
