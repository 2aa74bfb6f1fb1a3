"""Training a checkpoint as a job."""

import shutil
from datetime import timedelta

import msgspec
from django.utils import timezone

from evalsite.corpus import model as corpus
from evalsite.jobs.attempt import Attempt
from evalsite.jobs.lifecycle import enqueue
from evalsite.jobs.models import Queue
from evalsite.projects.models import Dataset, Upload
from evalsite.runs.intake import local_folder, record_description
from evalsite.runs.models import Checkpoint, Training, Variant
from evalsite.runs.variants import add_variant
from generators import hub
from generators.neural.architectures import ARCHITECTURES
from generators.settings import Settings
from generators.training.recipe import FINE_TUNE, Progress, Recipe


def start_training(
    dataset: Dataset,
    name: str,
    recipe: Recipe,
    settings: Settings,
    *,
    base: Checkpoint | None = None,
    vectors: Upload | None = None,
) -> Variant:
    """Call in a transaction. The recipe holds names only; the job puts in the paths."""
    project = dataset.project
    job = enqueue(
        project.pk, "train", f"Train {name}", queue=Queue.GPU, after=base.job if base else None
    )
    checkpoint = project.checkpoints.create(job=job)
    Training.objects.create(
        checkpoint=checkpoint, dataset=dataset, recipe=msgspec.to_builtins(recipe), base=base
    )
    if vectors:
        # A link each, so that a grid shares the gigabytes and none depends on another.
        link = checkpoint.home / "vectors" / vectors.name
        link.parent.mkdir(parents=True, exist_ok=True)
        link.unlink(missing_ok=True)
        link.hardlink_to(vectors.path)
    return add_variant(
        project, name, checkpoint=checkpoint, settings=settings, factors=recipe.factors
    )


def with_paths(training: Training) -> Recipe:
    """Names from the web are never read as paths on this machine."""
    recipe = msgspec.convert(training.recipe, Recipe)
    paths = {}
    if recipe.architecture == FINE_TUNE:
        base = training.base
        paths["base_model"] = local_folder(base) if base else hub.fetch(recipe.base_model)
    elif ARCHITECTURES[recipe.architecture].encoder == "bert":
        paths["encoder"] = hub.fetch(recipe.encoder)
    if recipe.vectors:
        paths["vectors"] = training.checkpoint.home / "vectors" / recipe.vectors
    return msgspec.structs.replace(recipe, **{key: str(path) for key, path in paths.items()})


def train_checkpoint(attempt: Attempt) -> None:
    checkpoint = attempt.job.checkpoint
    training = checkpoint.training
    if checkpoint.description:
        return
    attempt.begin("Preparing")
    from generators.decoding.devices import best_device, describe_device
    from generators.training.trainer import train

    def report(point: Progress) -> None:
        earlier = [old for old in training.curve if old["step"] < point.step]
        # Through JSON, which turns the NaN of a run that diverged into null.
        training.curve = [*earlier, msgspec.json.decode(msgspec.json.encode(point))]
        left = point.seconds * (1 - point.fraction) / max(point.fraction, 1e-6)
        ends_at = timezone.now() + timedelta(seconds=left)
        with attempt.commit(progress=point.fraction, ends_at=ends_at):
            training.save()

    splits = training.dataset.splits.filter(name__in=["train", "dev"])
    dataset = corpus.Dataset(dialogue for split in splits for dialogue in split.read_dialogues())
    recipe = with_paths(training)
    attempt.update(device=describe_device(best_device()))
    attempt.begin("Training")
    train(dataset, recipe, checkpoint.folder, report)
    record_description(attempt, checkpoint)
    shutil.rmtree(checkpoint.home / "vectors", ignore_errors=True)
