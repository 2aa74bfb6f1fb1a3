import json
from typing import Annotated, Any, Literal

from django.shortcuts import get_object_or_404
from msgspec import structs
from ninja import Field, Query, Router, Schema
from pydantic import BaseModel, StrictBool, StrictFloat, StrictInt

from evalsite.api import schemas
from evalsite.api.bodies import (
    MOST_IDS,
    Body,
    Files,
    Flag,
    Id,
    Limit,
    OptionalName,
    one_of,
    rows_named,
    split_named,
    unchanged,
    uploads_named,
)
from evalsite.api.paging import Page, Window, page, paged
from evalsite.api.problems import Conflict
from evalsite.api.reading_bodies import ReadingBody
from evalsite.api.routes.datasets import SPLIT, examples_in, find_split
from evalsite.metrics.registry import METRICS
from evalsite.metrics.tokenizers import TOKENIZERS
from evalsite.projects.access import MemberRequest
from evalsite.projects.editing import changing
from evalsite.runs import registering
from evalsite.runs.deletions import RunDeletion
from evalsite.runs.downloads import run_download
from evalsite.runs.models import Run, ScoringPlan
from evalsite.runs.scoring import change_plan
from evalsite.runs.variants import run_baseline, start_run
from evalsite.runs.views.runs import runs_of
from generators.registry import BASELINES

router = Router(tags=["Runs"])
ALL = "/projects/{int:project_id}/runs"
ONE = ALL + "/{int:run_id}"
Tokenizer: Any = Literal[("", *TOKENIZERS)]


class NewRuns(Body):
    variants: list[Id] = Field(min_length=1, max_length=MOST_IDS)
    split: Id
    limit: Limit = None


class NewOutputs(ReadingBody):
    files: Files
    split: Id = Field(description="The split that they respond to.")
    name: OptionalName = Field(None, description="By default, each is named after its file.")


class NewBaselines(Body):
    baselines: list[Annotated[str, one_of(registering.generators_without_checkpoint)]] = Field(
        list(BASELINES), min_length=1, description="Generators that need no checkpoint."
    )
    split: Id
    limit: Limit = None


OptionValue = StrictBool | StrictInt | StrictFloat | Annotated[str, Field(max_length=200)]
OPTIONS = 'Options of single metrics, such as {"bertscore.model": "FacebookAI/roberta-base"}.'


class ScoringChange(Body):
    metrics: list[Annotated[str, one_of(METRICS.names)]] = unchanged(min_length=1)
    tokenizer: Tokenizer | None = unchanged(
        description="BLEU's. Empty chooses from the references."
    )
    lowercase: Flag = unchanged(description="Ignore case in BLEU and chrF.")
    stem: Flag = unchanged(description="Stem English words in ROUGE.")
    metric_options: dict[str, OptionValue] = unchanged(
        description=f"{OPTIONS} These replace all earlier ones. A model is given by its Hub name.",
    )


class ResponseJson(BaseModel):
    position: int
    id: str = Field(description="The example's.")
    text: str
    truncated: bool = Field(description="The input was too long for the model, and was shortened.")
    cut_off: bool = Field(description="It reached the most new tokens before the model ended it.")
    absent: bool = Field(description="The system was not given this example, and is not scored.")
    loss: float | None = Field(description="Of the reference, summed over its `tokens`.")
    tokens: int | None
    usage: dict[str, Any] | None = Field(
        description="Of a served model: seconds, and perhaps input_tokens, output_tokens, cost "
        "and filtered."
    )


class ScoringJson(Schema):
    metrics: list[str]
    tokenizer: str = schemas.from_("options.tokenizer")
    lowercase: bool = schemas.from_("options.lowercase")
    stem: bool = schemas.from_("options.stem")
    metric_options: dict[str, OptionValue] = schemas.from_("options.metric_options")


def find(request: MemberRequest, run_id: int) -> Run:
    return get_object_or_404(runs_of(request), pk=run_id)


@router.get(ALL, response=list[schemas.RunJson])
@paged
def list_runs(request: MemberRequest, project_id: int, split: int | None = None) -> Any:
    runs = runs_of(request)
    return runs if split is None else runs.filter(split=find_split(request, split))


@router.post(ALL, response={201: list[schemas.RunJson]})
def run_variants(request: MemberRequest, project_id: int, body: NewRuns) -> Any:
    """A run that exists already is given back, not repeated."""
    with changing(request.project):
        chosen = rows_named(
            registering.runnable_variants(request.project), body.variants, "variants"
        )
        split = split_named(request, body.split)
        return [start_run(variant, split, body.limit) for variant in chosen]


@router.post(ALL + "/outputs", response={201: list[schemas.RunJson]})
def add_outputs(request: MemberRequest, project_id: int, body: NewOutputs) -> Any:
    with changing(request.project):
        split, files = split_named(request, body.split), uploads_named(request, body.files)
        return registering.add_output_files(split, files, body.name or "", **body.choices())


@router.post(ALL + "/baselines", response={201: list[schemas.RunJson]})
def run_baselines(request: MemberRequest, project_id: int, body: NewBaselines) -> Any:
    with changing(request.project):
        split = split_named(request, body.split)
        return [run_baseline(split, name, body.limit) for name in body.baselines]


@router.get(ONE, response=schemas.RunJson)
def get_run(request: MemberRequest, project_id: int, run_id: int) -> Any:
    return find(request, run_id)


@router.delete(ONE, response={204: None})
def remove_run(request: MemberRequest, project_id: int, run_id: int) -> None:
    """Refused while it is in a study."""
    run = find(request, run_id)
    RunDeletion(run).carry_out()


@router.get(ONE + "/responses", response=Page[ResponseJson])
def list_responses(
    request: MemberRequest, project_id: int, run_id: int, window: Query[Window]
) -> Any:
    """Refused until all are there, so that part of a run is never taken for the whole."""
    run = find(request, run_id)
    if not run.job.is_done:
        raise Conflict(f"The run's job is {run.job.state}, not done.")
    ids = {position: example.id for position, example in examples_in(run.split, window)}
    found = run.responses.filter(position__gte=window.offset, position__lt=window.stop)
    rows = [
        {
            **row,
            "id": ids[row["position"]],
            "usage": json.loads(row["stored_usage"] or "null"),
            "absent": not row["text"] and not row["empty"],
        }
        for row in found.values(
            "stored_usage", "empty", *ResponseJson.model_fields.keys() - {"id", "usage", "absent"}
        )
    ]
    return page(request, window, rows, run.size)


@router.get(ONE + "/export", openapi_extra=schemas.download("application/jsonl"))
def export_run(request: MemberRequest, project_id: int, run_id: int) -> Any:
    """A file of outputs, which `evalsite score` reads."""
    return run_download(find(request, run_id))


@router.get(SPLIT + "/scoring", response=ScoringJson)
def get_scoring(request: MemberRequest, project_id: int, split_id: int) -> Any:
    return ScoringPlan.of(find_split(request, split_id))


@router.patch(SPLIT + "/scoring", response=ScoringJson)
def change_scoring(
    request: MemberRequest, project_id: int, split_id: int, body: ScoringChange
) -> Any:
    """Every run on the split is scored again."""
    split = find_split(request, split_id)
    changes: dict[str, Any] = {
        name: "" if value is None else value for name, value in body.given().items()
    }
    with changing(request.project):
        plan = ScoringPlan.of(split)
        metrics = changes.pop("metrics", plan.metrics)
        change_plan(split, metrics, structs.replace(plan.options, **changes))
    return ScoringPlan.of(split)
