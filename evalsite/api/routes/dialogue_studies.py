from datetime import datetime
from typing import Annotated, Any, Literal

import msgspec
from django.shortcuts import get_object_or_404
from ninja import Field, Router, Schema
from pydantic import Field as BodyField

from annotation import annotators
from annotation.dialogues import exporting, freezing, results, studies
from annotation.dialogues.datasheet import datasheet
from annotation.dialogues.design import BUILT_IN, DEFAULT_CRITERIA, MOST_TASKS, Design, Kind
from annotation.dialogues.forms import DESIGN, FIELDS, OWN_QUESTIONS
from annotation.dialogues.models import DialogueStudy, Person
from annotation.dialogues.topics import NewTopic, topics_in
from annotation.dialogues.views import study_of
from annotation.views.studies import datasheet_download
from evalsite.api import bodies, schemas
from evalsite.api.auth import EDITORS
from evalsite.api.bodies import Body, Flag, Id, Name, Text, Whole, row_named, rows_named, unchanged
from evalsite.api.paging import paged
from evalsite.api.problems import require_confirmation
from evalsite.api.routes.leaderboards import LeaderboardJson, as_json
from evalsite.api.routes.studies import CrowdLinkJson, crowd_link_of
from evalsite.api.study_bodies import OwnCriterion
from evalsite.conversations.talking import able_to_reply
from evalsite.errors import FieldError
from evalsite.projects.access import MemberRequest
from evalsite.projects.pages import download

router = Router(tags=["Studies of dialogues"])
ALL = "/projects/{int:project_id}/dialogue-studies"
ONE = ALL + "/{int:dialogue_study_id}"

BuiltIn: Any = Literal[tuple(BUILT_IN)]
Instructions = Annotated[Text, BodyField(max_length=10_000)]
Ids = Annotated[list[Id], BodyField(max_length=bodies.MOST_IDS)]


class TopicBody(Body):
    title: Text
    goal: Text = ""
    knowledge: list[tuple[Text, Text, Text] | Text] = []


class NewDialogueStudy(Body):
    name: Name
    kind: Kind = Kind.RELAY
    instructions: Instructions = ""
    consent: Instructions = BodyField("", description="What people must agree to before a task.")
    topics: list[TopicBody] = []
    topics_from: Id | None = BodyField(None, description="A split. Each of its graphs is a topic.")
    variants: Ids = BodyField([], description="For `live`.")
    splits: Ids = BodyField([], description="For `stored`. Each counts as one system.")
    board: Id | None = BodyField(None, description="For `live`: the split whose board it joins.")
    dialogues: Whole = BodyField(DESIGN.dialogues, description="For each topic or system.")
    turns: Whole = BodyField(DESIGN.turns, description="Each is a message and its reply.")
    raters: Whole = BodyField(DESIGN.raters, description="Of a collected or stored dialogue.")
    one_turn_each: Flag = BodyField(False, description="For `relay`: always a new worker.")
    side_by_side: Flag = False
    least_wait: bodies.Real = BodyField(DESIGN.least_wait, description="Seconds before a reply.")
    built_in: list[BuiltIn] = DEFAULT_CRITERIA
    own_criteria: list[OwnCriterion] = BodyField([], max_length=OWN_QUESTIONS)


class DialogueStudyChange(Body):
    name: Name = unchanged()
    instructions: Instructions = unchanged()
    consent: Instructions = unchanged()
    dialogues: Whole = unchanged()
    closed: Flag = unchanged()


class NewPeople(Body):
    names: list[Text] = BodyField(max_length=1000, description="An empty one gets a pseudonym.")


class PersonChange(Body):
    excluded: Flag = unchanged()
    has_link: Flag = unchanged(description="True makes a new link, and false revokes it.")


class NewDialogueCrowdLink(Body):
    quota: Whole = BodyField(ge=1, le=MOST_TASKS, description="Tasks per worker.")
    completion_code: Annotated[Text, BodyField(max_length=100)] = ""


class NewFrozenDataset(Body):
    name: bodies.OptionalName = None
    seed: bodies.Seed = 0


class DialogueStudyJson(schemas.Linked):
    name: str
    kind: Kind
    closed: bool
    created_at: datetime


class FrozenJson(Schema):
    dataset_id: int
    job: schemas.JobJson = schemas.from_("dataset.job")
    counts: dict[str, Any] = Field(description="Empty until the job is done.")


class DialogueStudyInFullJson(DialogueStudyJson):
    instructions: str
    consent: str = schemas.from_("options.consent")
    design: dict[str, Any]
    progress: dict[str, dict[str, int]] = Field(description="Dialogues, by topic or system.")
    frozen: list[FrozenJson]

    @staticmethod
    def resolve_design(study: DialogueStudy) -> Any:
        return msgspec.to_builtins(study.design)

    @staticmethod
    def resolve_progress(study: DialogueStudy) -> Any:
        return results.progress(study)


class PersonJson(Schema):
    id: int
    name: str
    pseudonym: str
    from_crowd: bool
    excluded: bool
    link: str | None

    @staticmethod
    def resolve_link(person: Person, context: schemas.Context) -> str | None:
        return person.token and context["request"].build_absolute_uri(person.get_absolute_url())


@router.get(ALL, response=list[DialogueStudyJson])
@paged
def list_dialogue_studies(request: MemberRequest, project_id: int) -> Any:
    return request.project.dialogue_studies.all()


@router.post(ALL, response={201: DialogueStudyInFullJson})
def add_dialogue_study(request: MemberRequest, project_id: int, body: NewDialogueStudy) -> Any:
    """`relay` and `pairs` collect dialogues, `live` rates variants, and `stored` rates splits."""
    project, asks = request.project, "built_in" in FIELDS[body.kind]
    known = {"kind", *FIELDS[body.kind], *["own_criteria"] * asks}
    if unused := sorted(body.given().keys() - known):
        raise FieldError(unused[0], f"It does not apply to a study of the kind '{body.kind}'.")
    topics = [NewTopic(one.title, one.goal, tuple(one.knowledge)) for one in body.topics]
    if body.topics_from:
        topics += topics_in(row_named(project.splits(), body.topics_from, "topics_from"))
    own = filter(None, (one.criterion() for one in body.own_criteria))
    criteria = (*(BUILT_IN[key] for key in body.built_in), *own) if asks else ()
    return studies.create_study(
        project,
        body.name,
        body.kind,
        Design(**body.given(Design.__struct_fields__), criteria=criteria),
        instructions=body.instructions,
        consent=body.consent,
        topics=topics,
        variants=rows_named(able_to_reply(project), body.variants, "variants"),
        splits=rows_named(project.splits(), body.splits, "splits"),
        board=row_named(project.splits(), body.board, "board") if body.board else None,
    )


@router.get(ONE, response=DialogueStudyInFullJson)
def get_dialogue_study(request: MemberRequest, project_id: int, dialogue_study_id: int) -> Any:
    return study_of(request, dialogue_study_id)


@router.patch(ONE, response=DialogueStudyInFullJson)
def change_dialogue_study(
    request: MemberRequest, project_id: int, dialogue_study_id: int, body: DialogueStudyChange
) -> Any:
    study, given = study_of(request, dialogue_study_id), body.given()
    closed = given.pop("closed", study.closed)
    studies.update_study(study, **studies.settings_of(study) | given)
    studies.set_closed(study, closed)
    return study


@router.delete(ONE, response={204: None})
def remove_dialogue_study(
    request: MemberRequest, project_id: int, dialogue_study_id: int, confirm: bool = False
) -> None:
    """One in which people have worked needs `confirm`."""
    study = study_of(request, dialogue_study_id)
    deletion, has_work = studies.DialogueStudyDeletion(study), study.items.filter(length__gt=0)
    require_confirmation(confirm or not (has_work.exists() or studies.tasks_done(study)), deletion)
    deletion.carry_out()


@router.get(ONE + "/people", response=list[PersonJson], auth=EDITORS)
@paged
def list_people(request: MemberRequest, project_id: int, dialogue_study_id: int) -> Any:
    return study_of(request, dialogue_study_id).annotators.all()


@router.post(ONE + "/people", response={201: list[PersonJson]})
def add_people(
    request: MemberRequest, project_id: int, dialogue_study_id: int, body: NewPeople
) -> Any:
    return annotators.add_annotators(study_of(request, dialogue_study_id), body.names)


@router.patch(ONE + "/people/{int:person_id}", response=PersonJson)
def change_person(
    request: MemberRequest,
    project_id: int,
    dialogue_study_id: int,
    person_id: int,
    body: PersonChange,
) -> Any:
    person = get_object_or_404(study_of(request, dialogue_study_id).annotators, pk=person_id)
    if body.excluded is not None:
        annotators.set_excluded(person, body.excluded)
    if body.has_link is not None:
        (annotators.renew_link if body.has_link else annotators.revoke)(person)
    person.refresh_from_db()
    return person


@router.put(ONE + "/crowd", response=CrowdLinkJson)
def open_dialogues_to_crowd(
    request: MemberRequest, project_id: int, dialogue_study_id: int, body: NewDialogueCrowdLink
) -> Any:
    study = study_of(request, dialogue_study_id)
    annotators.open_to_crowd(study, body.quota, body.completion_code)
    return crowd_link_of(request, study)


@router.delete(ONE + "/crowd", response={204: None})
def withdraw_dialogues_from_crowd(
    request: MemberRequest, project_id: int, dialogue_study_id: int
) -> None:
    annotators.close_to_crowd(study_of(request, dialogue_study_id))


@router.post(ONE + "/datasets", response={201: FrozenJson})
def freeze_dialogues(
    request: MemberRequest, project_id: int, dialogue_study_id: int, body: NewFrozenDataset
) -> Any:
    """A dataset of the collected dialogues that are kept now, split 80/10/10.

    A dialogue that an earlier dataset has stays in the same split.
    """
    study = study_of(request, dialogue_study_id)
    return study.frozen.get(dataset=freezing.start_freezing(study, body.name or "", body.seed))


@router.get(ONE + "/leaderboard", response=LeaderboardJson)
def get_dialogue_results(request: MemberRequest, project_id: int, dialogue_study_id: int) -> Any:
    return as_json(results.study_board(study_of(request, dialogue_study_id)))


@router.get(ONE + "/dialogues", openapi_extra=schemas.download("application/jsonl"))
def export_dialogues(
    request: MemberRequest, project_id: int, dialogue_study_id: int, everything: bool = False
) -> Any:
    study = study_of(request, dialogue_study_id)
    lines = exporting.dialogue_lines(study, everything=everything)
    return download(lines, study.name, "jsonl", "application/jsonl")


@router.get(ONE + "/datasheet.md", openapi_extra=schemas.download("text/markdown"))
def export_dialogue_datasheet(
    request: MemberRequest, project_id: int, dialogue_study_id: int
) -> Any:
    """How the study was run, with blanks for what only the researcher knows."""
    return datasheet_download(study := study_of(request, dialogue_study_id), datasheet(study))


@router.get(ONE + "/ratings", openapi_extra=schemas.download("text/csv"))
def export_dialogue_ratings(
    request: MemberRequest, project_id: int, dialogue_study_id: int, preferences: bool = False
) -> Any:
    study = study_of(request, dialogue_study_id)
    pieces = exporting.judgements_csv(study, preferences=preferences)
    return download(pieces, study.name, "csv", "text/csv; charset=utf-8")
