"""A project with one of everything, all of whose texts can be recognised wherever they show."""

from dataclasses import dataclass

from django.apps import apps
from django.core.files.base import ContentFile
from django.core.files.storage import default_storage

from annotation.annotators import add_annotators, open_to_crowd
from annotation.dialogues import design as dialogue_design
from annotation.dialogues.studies import create_study as create_dialogue_study
from annotation.dialogues.topics import NewTopic
from annotation.exercises import add_exercise
from annotation.importing import start_import as import_ratings
from annotation.schemas import Design
from annotation.studies import create_study
from evalsite.chat import actions as chats
from evalsite.jobs.models import Job
from evalsite.judging.judges import add_imported
from evalsite.leaderboard.addresses import Address
from evalsite.leaderboard.boards import Choices, Scope
from evalsite.leaderboard.models import Suite
from evalsite.leaderboard.named_views import save_view
from evalsite.leaderboard.snapshots import publish
from evalsite.leaderboard.suites import save_suite
from evalsite.projects.importing import start_import
from evalsite.projects.models import Project, Role
from evalsite.projects.uploads import store_whole
from evalsite.runs import understanding, variants
from evalsite.runs.training import start_training
from generators.settings import Settings
from generators.training.recipe import Recipe
from tests.annotation.raters import FLUENCY, Rater
from tests.support.project import json_lines, work_off_jobs
from tests.support.talkers import Talker

# Kept up by any request, and no part of a project.
BOOKKEEPING = {"sessions", "axes", "contenttypes", "web"}


@dataclass
class World:
    ids: dict  # by the name of the argument in a route
    links: dict  # tokens, by what they open
    secrets: dict  # texts, by kind
    more_ids: list  # other rows of the same kinds, in states that show other things


def build(tag, members):
    """The editor among the members, or else the owner, does the work."""
    project = Project.objects.create(name=f"{tag}project", description=f"{tag}about")
    for role, user in members.items():
        membership = project.memberships.create(user=user, role=role)
    author = members.get(Role.EDITOR) or members[Role.OWNER]

    def upload(name, content):
        return store_whole(project, author, f"{tag}file{name}", content.encode())

    rows = [
        {"id": f"{split}{n}", "split": split, "context": f"{tag}text {n}", "reference": f"to {n}"}
        for split in ["train", "dev", "test"]
        for n in range(3)
    ]
    dataset = start_import(project, f"{tag}dataset", [upload(".jsonl", json_lines(rows))])
    work_off_jobs()
    split = dataset.splits.get(name="test")
    for name in "ab":
        replies = "".join(f"{tag}text {name} {n}\n" for n in range(3))
        variants.add_outputs(split, f"{tag}system-{name}", upload(f"{name}.txt", replies))
    echo = variants.run_baseline(split, "echo").variant
    work_off_jobs()
    runs = list(split.runs.filter(variant__generator="outputs").order_by("pk"))

    study = create_study(f"{tag}study", runs, Design(examples=3, criteria=FLUENCY, overlap=2))
    add_exercise(study, f"{tag}check", {"fluency": (1, 2)}, None, "")
    open_to_crowd(study, 2, f"{tag}code")
    colleague = Rater(study, f"{tag}person-one")
    colleague.rate_one(comment=f"{tag}comment")
    colleague.rate_all()
    annotator = Rater(study, f"{tag}person-two").annotator

    lines = ["id,system,fluency", *(f"test{n},{tag}system-a,{n + 1}" for n in range(3))]
    judge = add_imported(study, [upload("judge.csv", "\n".join(lines))], name=f"{tag}system-judge")
    work_off_jobs()

    def imported(name, header, *cells):
        lines = [header, *(",".join([f"test{n}", f"{tag}system-a", *cells]) for n in range(3))]
        study = import_ratings(split, f"{tag}study-{name}", upload(f"{name}.csv", "\n".join(lines)))
        work_off_jobs()
        return {"study_id": study.pk, "job_id": study.job_id}

    imports = [
        imported("done", "id,system,annotator,fluency", f"{tag}person-three", "4"),
        imported("asks", f"foo,bar,annotator,{tag}person-four", f"{tag}person-five", "4"),
        imported("fails", f"id,foo,system,{tag}person-four", f"{tag}person-six", "4"),
    ]
    done, asks, fails = (Job.objects.get(pk=ids["job_id"]) for ids in imports)
    assert done.is_done and f"{tag}person" in str(asks.result) and f"{tag}person" in fails.error

    # Their weights are never loaded, so they need not be trained.
    variant = start_training(dataset, f"{tag}system-c", Recipe("bilstm"), Settings())
    nlu = understanding.start_training(dataset, f"{tag}system-nlu")
    for checkpoint in variant.checkpoint, nlu.checkpoint:
        checkpoint.key = f"{checkpoint.home}/1"
        checkpoint.description = {"generator": "huggingface", "chat_template": False, "bytes": 9}
        checkpoint.save()
        default_storage.save(f"{checkpoint.key}/config.json", ContentFile(f"{tag}weights"))
        Job.objects.filter(checkpoint=checkpoint).update(state="done")

    chat = chats.start(author, echo, None, (split, 0))
    chats.send(chat, 0, f"{tag}chat", "", "", ())
    chats.stop(chat)
    relay = create_dialogue_study(
        project,
        f"{tag}study-relay",
        dialogue_design.Kind.RELAY,
        dialogue_design.Design(),
        topics=[NewTopic(f"{tag}text topic")],
    )
    open_to_crowd(relay, 2, f"{tag}code")
    writer, talker = add_annotators(relay, [f"{tag}person-seven", f"{tag}person-eight"])
    Talker(writer.get_absolute_url()).next().send(f"{tag}text message")
    snapshot = publish(Scope(split), Choices())
    naming = publish(Scope(split), Choices(), with_annotators=True, with_examples=True)
    suite = save_suite(
        Suite(project=project), f"{tag}dataset-suite", dataset.splits.all(), ["bleu"]
    )
    view = save_view(Scope(split), f"{tag}about-view", Address())
    invitation = project.invitations.create()
    return World(
        ids={
            "project_id": project.pk,
            "membership_id": membership.pk,
            "invitation_id": invitation.pk,
            "upload_id": upload("spare.txt", "one\ntwo\nthree\n").pk,
            "dataset_id": dataset.pk,
            "split_id": split.pk,
            "job_id": dataset.job_id,
            "variant_id": variant.pk,
            "run_id": runs[0].pk,
            "study_id": study.pk,
            "annotator_id": colleague.annotator.pk,
            "judge_id": judge.pk,
            "exercise_id": study.exercises.get().pk,
            "dialogue_study_id": relay.pk,
            "person_id": writer.pk,
            "nlu_id": nlu.pk,
            "chat_id": chat.pk,
            "snapshot_id": snapshot.pk,
            "suite_id": suite.pk,
            "view_id": view.pk,
        },
        more_ids=imports,
        links={
            "rate": annotator.token,
            "crowd": study.crowd_token,
            "talk": talker.token,
            "talk-crowd": relay.crowd_token,
            "join": invitation.token,
            "published": snapshot.token,
        },
        secrets={
            "project": [f"{tag}project"],
            "text": [f"{tag}text"],
            "systems": [f"{tag}system", f"{tag}dataset", f"{tag}study"],
            "contents": [f"{tag}{word}" for word in ["about", "file", "comment", "weights"]],
            "answers": [f"{tag}check", f"{tag}code"],
            "annotators": [
                f"{tag}person",
                colleague.annotator.token,
                study.crowd_token,
                writer.token,
                relay.crowd_token,
                naming.token,
            ],
            "link": [annotator.token],
            "chat": [f"{tag}chat"],
            "invitations": [invitation.token],
        },
    )


def _models():
    models = apps.get_models(include_auto_created=True)
    return [model for model in models if model._meta.app_label not in BOOKKEEPING]


def all_rows(models=None):
    return {
        (model, row[model._meta.pk.attname]): row
        for model in (_models() if models is None else models)
        for row in model._base_manager.values()
    }


def rows_after(writes, before):
    """As `all_rows`, but it reads only the tables that these SQL statements name."""
    written = {model for model in _models() if any(model._meta.db_table in sql for sql in writes)}
    if not written:
        return before
    return {key: row for key, row in before.items() if key[0] not in written} | all_rows(written)


def rows_of(project_id, rows):
    """The project, and every row that points to it, however indirectly."""
    found, size = {(Project, project_id)} & rows.keys(), 0
    targets = {
        key: {(f.related_model, row[f.attname]) for f in key[0]._meta.fields if f.is_relation}
        for key, row in rows.items()
    }
    while len(found) > size:
        size = len(found)
        found |= {key for key in rows if targets[key] & found}
    return {key: rows[key] for key in found}
