from typing import Any

from django import forms
from django.contrib.auth.models import User

from evalsite.projects.forms import InProjectForm, seed_field
from evalsite.projects.models import Dataset, Project
from evalsite.projects.upload_field import UploadsField
from evalsite.runs import understanding
from evalsite.runs.forms.training import TrainingSetField, patience_field
from evalsite.runs.forms.variants import name_field
from evalsite.runs.models import NluModel, Variant
from evalsite.runs.registering import runnable_variants
from generators.training.recipe import DEFAULT_EPOCHS


class NluTrainingForm(InProjectForm):
    dataset = TrainingSetField(help_text="Its train split needs acts for the user's turns.")
    name = forms.CharField(max_length=100, required=False, help_text="By default, the dataset's.")
    epochs = forms.FloatField(required=False, help_text=f"By default, {DEFAULT_EPOCHS}.")
    patience = patience_field()
    seed = seed_field(initial=0)

    def save(self) -> str:
        return understanding.start_training(**self.cleaned_data).get_absolute_url()


class NluUploadForm(InProjectForm):
    files = UploadsField(  # type: ignore[assignment]
        label="NLU model",
        help_text="The folder from evalsite train --model nlu: a zip, a tar, or all its files.",
    )
    name = name_field("the archive's name")

    def save(self) -> str:
        return understanding.start_upload(self.project, **self.cleaned_data).get_absolute_url()


class ReadyDatasetField(TrainingSetField):
    def offer(self, project: Project, user: User) -> None:
        self.queryset = Dataset.objects.filter(project=project, ready=True).order_by("-pk")


class WithModelForm(InProjectForm):
    def __init__(self, *args: Any, nlu: NluModel) -> None:
        super().__init__(*args)
        self.nlu = nlu


class LabellingForm(WithModelForm):
    dataset = ReadyDatasetField(help_text="A copy is made, in which the user's turns have acts.")
    replace = forms.BooleanField(required=False, label="Also replace the acts that turns have")

    def save(self) -> str:
        source, replace = self.cleaned_data.values()
        return understanding.start_labelling(self.nlu, source, replace=replace).get_absolute_url()


class NluVariantForm(WithModelForm):
    variant = forms.ModelChoiceField(
        Variant.objects.none(),
        empty_label=None,
        help_text="A copy is made, which builds its graph from this model's acts. That changes the "
        "responses only of a variant that reads the user's acts, such as one with the graph.",
    )

    def __init__(self, *args: Any, nlu: NluModel) -> None:
        super().__init__(*args, nlu=nlu)
        self.fields["variant"].queryset = runnable_variants(self.project)  # type: ignore[attr-defined]

    def save(self) -> str:
        original = self.cleaned_data["variant"]
        return understanding.add_variant_with(self.nlu, original).get_absolute_url()
