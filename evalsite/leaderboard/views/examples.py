from django.http import Http404, HttpResponse
from django.shortcuts import get_object_or_404, render

from annotation.marks import example_marks
from annotation.results import example_ratings
from evalsite.corpus.graph import conversation_graph
from evalsite.corpus.model import Example
from evalsite.judgements.question import Question
from evalsite.judgements.table import Judgement
from evalsite.judging.results import opinions
from evalsite.leaderboard import browsing, stored
from evalsite.leaderboard.addresses import FIELDS, as_query
from evalsite.leaderboard.beliefs import belief_table
from evalsite.leaderboard.boards import slices_of
from evalsite.leaderboard.drawing import star
from evalsite.leaderboard.scope import Scope
from evalsite.leaderboard.views.opening import with_reading
from evalsite.leaderboard.views.reading import Reading, one_of
from evalsite.projects.access import MemberRequest, for_viewers
from evalsite.projects.pages import page_of
from evalsite.report.marking import Marker
from evalsite.report.slicing import DIMENSIONS
from evalsite.runs.models import Response

RESPONSES_SHOWN = 150
MAX_SEARCH = 200


@for_viewers
@with_reading(page=True)
def index(reading: Reading) -> HttpResponse:
    request, scope = reading.request, reading.scope
    search = browsing.Search(
        request.GET.get("q", "").replace("\0", "").strip()[:MAX_SEARCH],
        one_of(request, "system", scope.runs),
        one_of(request, "only", browsing.KINDS),
        one_of(request, "order", browsing.ORDERS),
    )
    names = [search.system] if search.system else sorted(scope.runs)
    found = browsing.find_examples(scope, reading.part, reading.column, search)
    page = page_of(request, found, min(20, max(3, RESPONSES_SHOWN // len(names))))
    return reading.page(
        "examples",
        search=search,
        names=sorted(scope.runs),
        kinds=browsing.KINDS,
        orders=browsing.ORDERS,
        slices={DIMENSIONS[name]: parts for name, parts in slices_of(scope).items()},
        page=page,
        examples=browsing.show(scope, page, names, reading.column),
    )


@for_viewers
@with_reading(page=True)
def compare(reading: Reading) -> HttpResponse:
    request, scope, board, column = reading.request, reading.scope, reading.board, reading.column
    names = [row.name for row in board.rows if row.name in scope.runs]
    if len(names) < 2 or column is None:
        return reading.page("compare")
    a = one_of(request, "a", names, names[0])
    others = [name for name in names if name != a]
    b = one_of(request, "b", others, board.baseline if board.baseline in others else others[0])
    cells = {row.name: row.cells for row in board.rows}
    pairs = {c.metric: c.seen_from(a) for c in board.comparisons if c.a in (a, b) and c.b in (a, b)}
    rows = []
    for heading, first, second in zip(board.headings, cells[a], cells[b], strict=True):
        pair = pairs.get(heading.key)
        rows.append((heading, first, second, pair, pair and pair.verdict(heading.higher_is_better)))
    # Scores of two signatures, such as perplexities over two vocabularies, have no winner.
    duel = browsing.head_to_head(scope, reading.part, column, a, b) if column.key in pairs else None
    side = one_of(request, "side", ("wins", "losses", "only_first", "only_second"), "widest")
    page = page_of(request, getattr(duel, side, []), 15)
    examples = browsing.show(scope, page, [a, b], column, differences=True)
    return reading.page(
        "compare",
        names=names,
        a=a,
        b=b,
        rows=rows,
        duel=duel,
        side=side,
        page=page,
        examples=examples,
    )


@for_viewers
def detail(request: MemberRequest, split_id: int, position: int) -> HttpResponse:
    split = get_object_or_404(request.project.splits(), pk=split_id)
    if position >= split.examples:
        raise Http404
    example = split.example_at(position)
    uses_guide = request.project.variants.filter(generator="guide").exists()
    context = {
        "split": split,
        "query": _query(request, split.pk),
        "position": position,
        "example": example,
        "graph": star(conversation_graph(example)),
        "beliefs": belief_table(example) if uses_guide else None,
        **_responses(Scope(split), position, example),
    }
    return render(request, "leaderboard/example.html", context)


def _query(request: MemberRequest, split_id: int) -> str:
    """The reader's choices about the board, which this page only passes on."""
    kept = {name: own for name, own in request.GET.lists() if name in (*FIELDS, "view")}
    return as_query({"split": [str(split_id)]} | kept).urlencode()


def _responses(whole: Scope, position: int, example: Example) -> dict[str, object]:
    """Every variant's response, even from an unfinished run, with its scores and ratings."""
    split = whole.split
    size = min((size for size in whole.sizes if size > position), default=None)
    scope = whole if size in (None, whole.size) else Scope(split, size)
    columns = [one for one in stored.metric_columns(scope) if one.entries] if size else []
    runs = {run.variant.name: run for run in whole.all_runs if run.size > position}
    runs |= scope.runs if size else {}
    found = Response.objects.filter(run__in=[run.pk for run in runs.values()], position=position)
    responses = {response.run_id: response for response in found.exclude(text="", empty=False)}

    studies = example_ratings(split, position, runs)
    criteria: list[tuple[str, str, Question, list[Judgement]]] = [
        (one.title or one.key, study.name, one, list(table))
        for study, table in studies
        for one in study.questions
    ]

    def ratings_of(name: str) -> list[str]:
        return [
            ", ".join(filter(None, (question.about(name, rating) for rating in ratings)))
            for _, _, question, ratings in criteria
        ]

    marker = Marker(example, position, stored.split_values(scope))
    rated = {name for _, table in studies for name in table.systems()}
    texts = dict.fromkeys(rated - {*runs}, example.turn.text)
    texts |= {name: responses[run.pk].text for name, run in runs.items() if run.pk in responses}
    return {
        "columns": columns,
        "criteria": criteria,
        "opinions": opinions(split, position, example, runs),
        "marks": example_marks(studies, texts),
        "has_entities": bool(marker.lexicon),
        "responses": [
            {
                "run": run,
                "response": responses[run.pk],
                "marked": marker.mark(responses[run.pk].text, claims=stored.claims(scope, name)),
                "scores": [browsing.score_texts(scope, c, name, [position])[0] for c in columns],
                "ratings": ratings_of(name),
            }
            for name, run in sorted(runs.items())
            if run.pk in responses
        ],
        "rated_references": [(name, ratings_of(name)) for name in sorted(rated - {*runs})],
    }
