from typing import Any

from ninja import Field, Router
from pydantic import Field as BodyField

from evalsite.api import schemas
from evalsite.api.bodies import (
    Body,
    Count,
    Files,
    Flag,
    Id,
    OptionalName,
    Real,
    Seed,
    row_named,
    uploads_named,
)
from evalsite.api.paging import paged
from evalsite.api.problems import require_confirmation
from evalsite.projects.access import MemberRequest
from evalsite.projects.editing import changing
from evalsite.runs import grids, understanding
from evalsite.runs.downloads import checkpoint_download
from evalsite.runs.registering import runnable_variants
from evalsite.runs.views.understanding import find

router = Router(tags=["NLU models"])
ALL = "/projects/{int:project_id}/nlu-models"
ONE = ALL + "/{int:nlu_id}"


class NewNluModel(Body):
    dataset: Id
    name: OptionalName = None
    epochs: Real | None = None
    patience: Count | None = BodyField(
        None, description="The epochs that may bring no gain on dev."
    )
    seed: Seed = 0


class UploadedNluModel(Body):
    files: Files
    name: OptionalName = BodyField(None, description="By default, the archive's.")


class NewLabelledDataset(Body):
    dataset: Id
    replace: Flag = BodyField(False, description="Also label the user turns that have acts.")


class NewNluVariant(Body):
    variant: Id


class NluModelJson(schemas.Linked):
    name: str
    job: schemas.JobJson = schemas.from_("checkpoint.job")
    scores: dict[str, float] | None = Field(description="Act F1, if the test split has acts.")


class LabelledDatasetJson(schemas.Linked):
    name: str
    job: schemas.JobJson


@router.get(ALL, response=list[NluModelJson])
@paged
def list_nlu_models(request: MemberRequest, project_id: int) -> Any:
    return request.project.nlu_models.select_related("checkpoint__job")


@router.post(ALL, response={201: NluModelJson})
def train_nlu_model(request: MemberRequest, project_id: int, body: NewNluModel) -> Any:
    with changing(request.project):
        dataset = row_named(grids.training_sets(request.project), body.dataset, "dataset")
        return understanding.start_training(
            dataset, body.name or "", body.epochs, body.seed, body.patience
        )


@router.post(ALL + "/uploaded", response={201: NluModelJson})
def upload_nlu_model(request: MemberRequest, project_id: int, body: UploadedNluModel) -> Any:
    """The folder that `evalsite train --model nlu` wrote, as an archive or as its files."""
    with changing(request.project):
        files = uploads_named(request, body.files)
        return understanding.start_upload(request.project, files, body.name or "")


@router.get(ONE, response=NluModelJson)
def get_nlu_model(request: MemberRequest, project_id: int, nlu_id: int) -> Any:
    return find(request, nlu_id)


@router.delete(ONE, response={204: None})
def remove_nlu_model(
    request: MemberRequest, project_id: int, nlu_id: int, confirm: bool = False
) -> None:
    """One that is trained needs `confirm`."""
    deletion = understanding.NluDeletion(nlu := find(request, nlu_id))
    require_confirmation(confirm or not nlu.checkpoint.key, deletion)
    deletion.carry_out()


@router.get(ONE + "/export", openapi_extra=schemas.download("application/zip"))
def export_nlu_model(request: MemberRequest, project_id: int, nlu_id: int) -> Any:
    return checkpoint_download(find(request, nlu_id))


@router.post(ONE + "/datasets", response={201: LabelledDatasetJson})
def label_dataset(
    request: MemberRequest, project_id: int, nlu_id: int, body: NewLabelledDataset
) -> Any:
    """A copy of the dataset, with model-labelled acts for the user turns that had none."""
    with changing(request.project):
        nlu = find(request, nlu_id)
        source = row_named(request.project.datasets.filter(ready=True), body.dataset, "dataset")
        return understanding.start_labelling(nlu, source, replace=body.replace)


@router.post(ONE + "/variants", response={201: schemas.VariantJson})
def add_variant_with_nlu(
    request: MemberRequest, project_id: int, nlu_id: int, body: NewNluVariant
) -> Any:
    """A copy of the variant that takes the user's acts from this model."""
    with changing(request.project):
        nlu = find(request, nlu_id)
        original = row_named(runnable_variants(request.project), body.variant, "variant")
        return understanding.add_variant_with(nlu, original)
