from typing import Annotated, Any, Literal

from django.shortcuts import get_object_or_404
from ninja import Field, Query, Router, Schema
from pydantic import BaseModel

from annotation import annotators, exporting, models
from annotation.datasheet import datasheet
from annotation.views import studies as pages
from annotation.views.annotators import CHANGES
from evalsite.api import schemas
from evalsite.api.bodies import Body
from evalsite.api.paging import Page, Window, page, paged
from evalsite.api.routes.studies import ONE as STUDY
from evalsite.projects.access import MemberRequest, admit
from evalsite.projects.models import Role
from evalsite.projects.pages import download

router = Router(tags=["Annotators and ratings"])
# On one line, since the form takes one name a line.
Name = Annotated[str, Field(pattern=r"^[^\x00-\x1f\x85\u2028\u2029]+$")]


class AnnotatorJson(Schema):
    id: int
    pseudonym: str
    name: str | None = Field(description="For editors.")
    link: str | None = Field(description="For editors, unless it is revoked.")
    from_crowd: bool
    excluded: bool
    examples: int = schemas.from_("done", "Those that they have finished.")

    @staticmethod
    def resolve_name(annotator: models.Annotator, context: schemas.Context) -> str | None:
        return annotator.name if context["request"].membership.can_edit else None

    @staticmethod
    def resolve_link(annotator: models.Annotator, context: schemas.Context) -> str | None:
        request = context["request"]
        if annotator.token and request.membership.can_edit:
            return request.build_absolute_uri(annotator.get_absolute_url())
        return None


class NewAnnotators(Body):
    names: list[Name] = Field([], description="With none, one unnamed link is made.")


class AnnotatorChange(Body):
    change: Literal[tuple(CHANGES)]  # type: ignore[valid-type]


class RatingJson(BaseModel):
    id: str = Field(description="The example's.")
    dialogue_id: str
    system: str
    annotator: str
    response_id: str = Field(description="Shared where systems gave the same response.")
    values: dict[str, float | str | list[Any]] = Field(
        description="By criterion: a number, a label, a list of labels or of error spans, or the "
        "winner of a preference, which is `a` for `system`, `b` for `opponent`, or `tie`."
    )
    seconds: float | None
    status: str
    comment: str
    opponent: str = Field("", description="In a preference, the system that was shown second.")
    skip_reason: str = Field("", description="With `everything`, if the example was skipped.")
    check_passed: str = Field("", description="With `everything`: yes or no, if it had a check.")


class Selection(Schema):
    names: bool = Field(False, description="For editors: real names in place of pseudonyms.")
    everything: bool = Field(
        False, description="Also spare and excluded ratings, checks and skips."
    )

    def choices(self, request: MemberRequest) -> dict[str, bool]:
        if self.names:
            admit(request, request.project.pk, Role.EDITOR)
        return {"real_names": self.names, "everything": self.everything}


def as_rating(export: exporting.Export, row: list[Any]) -> dict[str, Any]:
    names = ({"system_a": "system", "system_b": "opponent"}.get(one, one) for one in export.header)
    start = export.header.index("response_id") + 1
    cells = list(zip(names, row, strict=True))
    about = cells[:start] + cells[start + len(export.keys) :]
    values = zip(export.keys, row[start:], strict=False)
    return dict.fromkeys(["system", "response_id", "comment"], "") | {
        **{name: cell for name, cell in about if cell is not None or name == "seconds"},
        "values": {key: value for key, value in values if value is not None},
    }


@router.get(STUDY + "/annotators", response=list[AnnotatorJson])
@paged
def list_annotators(request: MemberRequest, project_id: int, study_id: int) -> Any:
    return pages.study_of(request, study_id).annotators.all()


@router.post(STUDY + "/annotators", response={201: list[AnnotatorJson]})
def add_annotators(
    request: MemberRequest, project_id: int, study_id: int, body: NewAnnotators
) -> Any:
    study = pages.study_of(request, study_id)
    return annotators.add_annotators(study, list(filter(None, map(str.strip, body.names))) or [""])


@router.post(STUDY + "/annotators/{int:annotator_id}", response=AnnotatorJson)
def change_annotator(
    request: MemberRequest, project_id: int, study_id: int, annotator_id: int, body: AnnotatorChange
) -> Any:
    """Exclude or include their ratings, or revoke or renew their link."""
    annotator = get_object_or_404(pages.study_of(request, study_id).annotators, pk=annotator_id)
    act, _ = CHANGES[body.change]
    act(annotator)
    annotator.refresh_from_db()
    return annotator


@router.get(STUDY + "/ratings", response=Page[RatingJson])
def list_ratings(
    request: MemberRequest,
    project_id: int,
    study_id: int,
    window: Query[Window],
    selection: Query[Selection],
) -> Any:
    """By example. For all of a large or an open study, `ratings.csv` is quicker and can't shift."""
    study = pages.study_of(request, study_id)
    export = exporting.Export(study, **selection.choices(request))
    rows = (as_rating(export, row) for row in export.rows(window.offset, window.stop))
    return page(request, window, rows, len(export))


@router.get(STUDY + "/datasheet.md", openapi_extra=schemas.download("text/markdown"))
def export_datasheet(request: MemberRequest, project_id: int, study_id: int) -> Any:
    """How the study was run, with blanks for what only the researcher knows."""
    return pages.datasheet_download(study := pages.study_of(request, study_id), datasheet(study))


@router.get(STUDY + "/ratings.csv", openapi_extra=schemas.download("text/csv"))
def export_ratings(
    request: MemberRequest, project_id: int, study_id: int, selection: Query[Selection]
) -> Any:
    """The table that `evalsite ratings` reads."""
    study = pages.study_of(request, study_id)
    pieces = exporting.as_csv(study, **selection.choices(request))
    return download(pieces, f"{study.name} ratings", "csv", "text/csv; charset=utf-8")
