from datetime import datetime
from typing import Any

import msgspec
from ninja import Field, Router, Schema
from pydantic import BaseModel

from annotation import annotators, designing, importing, quality, studies
from annotation.base_models import BaseStudy
from annotation.deletions import StudyDeletion
from annotation.models import Study
from annotation.schemas import Options
from annotation.unpacking import start_unpacking
from annotation.views.studies import study_of
from evalsite.api import schemas
from evalsite.api.bodies import rows_named, split_named, uploads_named
from evalsite.api.paging import paged
from evalsite.api.problems import require_confirmation
from evalsite.api.study_bodies import NewCrowdLink, NewRatedTable, NewRatings, NewStudy, StudyChange
from evalsite.errors import InputError
from evalsite.projects.access import MemberRequest
from evalsite.projects.editing import changing

router = Router(tags=["Studies"])
ALL = "/projects/{int:project_id}/studies"
ONE = ALL + "/{int:study_id}"


class StudyJson(schemas.Linked):
    name: str
    split_id: int
    closed: bool
    is_imported: bool
    job: schemas.JobJson | None = Field(description="That of an import.")
    created_at: datetime


class SystemJson(Schema):
    name: str
    run_id: int | None = Field(description="The dataset's reference has none.")


class StudyInFullJson(StudyJson):
    instructions: str
    design: dict[str, Any]
    options: dict[str, Any]
    systems: list[SystemJson]
    ratings: int = schemas.from_("count_ratings", "All that are stored, counted or not.")
    progress: tuple[int, int] = Field(description="The tasks that are done, and that it needs.")

    @staticmethod
    def resolve_design(study: Study) -> Any:
        return msgspec.to_builtins(study.design)

    @staticmethod
    def resolve_options(study: Study) -> Any:
        options = msgspec.to_builtins(study.options)
        del options["completion_code"]  # it earns a crowd worker their pay
        return options

    @staticmethod
    def resolve_systems(study: Study) -> Any:
        names, systems = study.system_names(), study.systems.all()
        return [{"name": names[one.number], "run_id": one.run_id} for one in systems]

    @staticmethod
    def resolve_progress(study: Study) -> tuple[int, int]:
        return quality.progress(study)


class CrowdLinkJson(BaseModel):
    link: str
    quota: int
    completion_code: str


def crowd_link_of(request: MemberRequest, study: BaseStudy) -> CrowdLinkJson:
    link, terms = request.build_absolute_uri(study.crowd_url), study.options
    return CrowdLinkJson(link=link, quota=terms.crowd_quota, completion_code=terms.completion_code)


@router.get(ALL, response=list[StudyJson])
@paged
def list_studies(request: MemberRequest, project_id: int) -> Any:
    return request.project.studies.select_related("job")


@router.post(ALL, response={201: StudyInFullJson})
def add_study(request: MemberRequest, project_id: int, body: NewStudy) -> Any:
    split = split_named(request, body.split)
    if body.runs:
        runs = rows_named(designing.finished_runs(split), body.runs, "runs")
    else:
        runs = designing.usual_runs(split)
    return studies.create_study(
        body.name,
        runs,
        body.design(),
        body.options(Options()),
        instructions=body.instructions or "",
        tutorial=body.tutorial,
    )


@router.post(ALL + "/imported", response={201: StudyInFullJson})
def import_ratings(request: MemberRequest, project_id: int, body: NewRatings) -> Any:
    """Ratings that were collected elsewhere. They join to variants by name."""
    with changing(request.project):
        return importing.import_file(
            split_named(request, body.split),
            uploads_named(request, body.files),
            name=body.name or "",
            low=body.low,
            high=body.high,
            criteria=body.criteria or "",
            lower_is_better=body.lower_is_better or "",
            higher_is_better=body.higher_is_better or "",
            **body.choices(),
        )


@router.post("/projects/{int:project_id}/datasets/rated", response={201: schemas.DatasetJson})
def import_rated_table(request: MemberRequest, project_id: int, body: NewRatedTable) -> Any:
    """One table of contexts, systems, responses and ratings: a dataset, its runs and a study."""
    with changing(request.project):
        files, lower = uploads_named(request, body.files), body.lower_is_better or ""
        name, higher = body.name or "", body.higher_is_better or ""
        return start_unpacking(request.project, files, name, lower, higher, **body.choices())


@router.get(ONE, response=StudyInFullJson)
def get_study(request: MemberRequest, project_id: int, study_id: int) -> Any:
    return study_of(request, study_id)


@router.patch(ONE, response=StudyInFullJson)
def change_study(request: MemberRequest, project_id: int, study_id: int, body: StudyChange) -> Any:
    given = body.given()
    with changing(request.project):
        study = study_of(request, study_id)
        if study.is_imported and (unused := sorted(given.keys() - {"name", "z_scores"})):
            raise InputError(f"These don't apply to imported ratings: {', '.join(unused)}.")
        name, instructions = body.name or study.name, given.get("instructions", study.instructions)
        studies.update_study(study, name, instructions or "", body.options(study.options))
    return study


@router.delete(ONE, response={204: None})
def remove_study(
    request: MemberRequest, project_id: int, study_id: int, confirm: bool = False
) -> None:
    """One that has ratings needs `confirm`."""
    study = study_of(request, study_id)
    deletion = StudyDeletion(study)
    require_confirmation(confirm or not study.count_ratings(), deletion)
    deletion.carry_out()


@router.post(ONE + "/close", response=StudyInFullJson)
def close_study(request: MemberRequest, project_id: int, study_id: int) -> Any:
    studies.set_closed(study := study_of(request, study_id, job=None), True)
    return study


@router.post(ONE + "/reopen", response=StudyInFullJson)
def reopen_study(request: MemberRequest, project_id: int, study_id: int) -> Any:
    studies.set_closed(study := study_of(request, study_id, job=None), False)
    return study


@router.put(ONE + "/crowd", response=CrowdLinkJson)
def open_to_crowd(
    request: MemberRequest, project_id: int, study_id: int, body: NewCrowdLink
) -> Any:
    """One link for Prolific, MTurk or a class. It stays the same until it is withdrawn."""
    study = study_of(request, study_id, job=None)
    annotators.open_to_crowd(study, body.quota, body.completion_code or "")
    return crowd_link_of(request, study)


@router.delete(ONE + "/crowd", response={204: None})
def withdraw_crowd_link(request: MemberRequest, project_id: int, study_id: int) -> None:
    annotators.close_to_crowd(study_of(request, study_id, job=None))
