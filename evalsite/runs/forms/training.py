"""One form launches a grid of architectures, graph on or off, and seeds."""

import re
from typing import Any

from django import forms
from django.contrib.auth.models import User
from django.urls import reverse

from evalsite.projects.forms import InProjectForm
from evalsite.projects.models import Dataset, Project
from evalsite.projects.upload_field import UploadsField
from evalsite.runs import grids
from evalsite.runs.forms.settings import SETTINGS_GROUPS, SettingsForm
from evalsite.runs.forms.variants import HubNameField, limit_field
from evalsite.runs.models import Variant
from generators.neural.architectures import TRAINABLE
from generators.training.recipe import (
    DEFAULT_ENCODER,
    DEFAULT_EPOCHS,
    PRESETS,
    SMALL_ENCODER,
    Recipe,
)

LIMITS = ["epochs", "minutes", "patience"]
TUNING = ["width", "batch_size", "learning_rate"]


def patience_field() -> forms.IntegerField:
    return forms.IntegerField(
        required=False, help_text="Stop after so many epochs with no gain on dev. Try 3."
    )


class TrainingSetField(forms.ModelChoiceField):
    def __init__(self, **kwargs: Any) -> None:
        super().__init__(Dataset.objects.none(), empty_label=None, **kwargs)

    def offer(self, project: Project, user: User) -> None:
        self.queryset = grids.training_sets(project)

    def label_from_instance(self, obj: Any) -> str:
        return obj.name


class BaseVariantField(forms.ModelChoiceField):
    def __init__(self, **kwargs: Any) -> None:
        super().__init__(Variant.objects.none(), required=False, empty_label="None", **kwargs)

    def offer(self, project: Project, user: User) -> None:
        self.queryset = grids.tunable_variants(project)


class TrainingForm(InProjectForm, SettingsForm):
    groups = {
        "source": ["dataset", "architectures", "graph"],
        "run": ["seeds", "preset", *LIMITS, "limit", "run_on_test"],
        "tuning": ["encoder", "vectors", *TUNING],
        "fine_tuning": ["base_model", "base_variant"],
        **SETTINGS_GROUPS,
    }
    dataset = TrainingSetField(help_text="Its train split teaches, and its dev split chooses.")
    architectures = forms.MultipleChoiceField(
        choices=[(name, f"{name}: {one.title}") for name, one in TRAINABLE.items()],
        initial=["bilstm-copy"],
        required=False,
        widget=forms.CheckboxSelectMultiple,
    )
    graph = forms.MultipleChoiceField(
        label="Conversational graph",
        choices=[("off", "Without"), ("on", "With")],
        initial=["off"],
        widget=forms.CheckboxSelectMultiple,
    )
    seeds = forms.CharField(
        initial="0", max_length=500, help_text="A claim about an architecture needs three: 0, 1, 2."
    )
    preset = forms.ChoiceField(choices=list(PRESETS.items()))
    epochs = forms.FloatField(
        required=False, label="Most epochs", help_text=f"With no limit given, {DEFAULT_EPOCHS}."
    )
    minutes = forms.FloatField(
        required=False,
        label="Most minutes",
        help_text="For each model. To compare models, give them equal epochs instead.",
    )
    patience = patience_field()
    run_on_test = forms.BooleanField(
        required=False, initial=True, label="Then run each on the test split"
    )
    limit = limit_field("Only the first test examples")
    encoder = HubNameField(
        initial=DEFAULT_ENCODER, label="BERT encoder", help_text=f"On a CPU, try {SMALL_ENCODER}."
    )
    vectors = UploadsField(
        required=False, label="Word vectors", help_text="A fastText .vec file, for the LSTM models."
    )
    width = forms.IntegerField(required=False)
    batch_size = forms.IntegerField(required=False)
    learning_rate = forms.FloatField(required=False)
    base_model = HubNameField(required=False, label="A model on the Hub")
    base_variant = BaseVariantField(label="A checkpoint in this project")

    def clean_seeds(self) -> list[int]:
        words = re.split(r"[\s,;]+", self.cleaned_data["seeds"].strip(" ,;"))
        if not all(word.isdecimal() for word in words):
            raise forms.ValidationError("Give whole numbers, such as 0, 1, 2.")
        return list(map(int, words))

    def save(self) -> str:
        data = self.cleaned_data
        grid = grids.Grid(
            common=Recipe(**{name: data[name] for name in grids.COMMON_FIELDS}),
            architectures=data["architectures"],
            graphs=[choice == "on" for choice in data["graph"]],
            seeds=data["seeds"],
            vectors=data["vectors"],
            base_model=data["base_model"],
            base_variant=data["base_variant"],
        )
        first, *others = grids.start_grid(
            data["dataset"],
            grid,
            self.settings(),
            run_on_test=data["run_on_test"],
            limit=data["limit"],
        )
        return reverse("variants", args=[self.project.pk]) if others else first.get_absolute_url()
