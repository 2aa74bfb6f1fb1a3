from collections.abc import Callable
from typing import Any

from django import forms
from django.contrib.auth.models import User
from django.urls import reverse

from evalsite.errors import InputError
from evalsite.leaderboard.addresses import Address
from evalsite.leaderboard.boards import Choices
from evalsite.leaderboard.models import NamedView, Suite
from evalsite.leaderboard.named_views import save_view
from evalsite.leaderboard.scope import Scope
from evalsite.leaderboard.snapshots import EXAMPLES, publish
from evalsite.leaderboard.suites import SuiteScope, run_on_suite, save_suite, suite_metrics
from evalsite.projects.forms import InProjectForm
from evalsite.projects.models import Project, Split
from evalsite.report.ablations import parse_factors
from evalsite.runs.forms.variants import VariantsField
from evalsite.web.forms import StaleCheck
from generators.registry import BASELINES


class SnapshotForm(StaleCheck, InProjectForm):
    title = forms.CharField(max_length=200, required=False, help_text="By default, the board's.")
    with_examples = forms.BooleanField(
        required=False,
        label=f"Show {EXAMPLES} examples, with their references and responses",
        help_text="Only if the dataset's licence lets you.",
    )
    with_annotators = forms.BooleanField(
        required=False,
        label="Name the annotators",
        help_text="As a list for each study, crowd workers' ids included. Ask them first.",
    )

    def __init__(self, *args: Any, scope: Scope | SuiteScope, choices: Choices) -> None:
        super().__init__(*args)
        self.scope, self.choices = scope, choices
        if isinstance(scope, SuiteScope):
            del self.fields["with_examples"], self.fields["with_annotators"]

    def stored_state(self) -> object:
        """What the owner has not seen on the page is not made public."""
        return sorted(self.scope.runs), self.scope.subset.columns

    def save(self) -> str:
        publish(self.scope, self.choices, **self.cleaned_data)
        return reverse("snapshots", args=[self.project.pk])


class ViewForm(StaleCheck, InProjectForm):
    name = forms.CharField(max_length=100)

    def __init__(
        self, *args: Any, scope: Scope | SuiteScope, address: Address, view: NamedView | None
    ) -> None:
        super().__init__(*args, initial={"name": view.name if view else ""})
        self.scope, self.address, self.view = scope, address, view
        if view:
            self.fields["name"].help_text = "Keep it to change that view. Another makes a new one."

    def stored_state(self) -> object:
        return self.view.content if self.view else ""

    def save(self) -> str:
        name = self.cleaned_data["name"]
        old = self.view if self.view and self.view.name == name else None
        return save_view(self.scope, name, self.address, old).get_absolute_url()


class SplitsField(forms.ModelMultipleChoiceField):
    widget = forms.CheckboxSelectMultiple

    def __init__(self) -> None:
        super().__init__(Split.objects.none())

    def offer(self, project: Project, user: User) -> None:
        self.queryset = project.splits().order_by("dataset_id", "pk")


class SuiteForm(StaleCheck, InProjectForm):
    name = forms.CharField(max_length=100)
    splits = SplitsField()
    metrics = forms.MultipleChoiceField(
        choices=lambda: list(suite_metrics().items()),
        widget=forms.CheckboxSelectMultiple,
        help_text="Each gets a column for every split. All but distinct-n and length also get a "
        "mean, and count for the mean rank.",
    )

    def __init__(self, *args: Any, suite: Suite) -> None:
        initial = {
            "name": suite.name,
            "splits": suite.split_ids,
            "metrics": suite.metrics or ["bleu"],
        }
        super().__init__(*args, initial=initial)
        self.suite = suite

    def save(self) -> str:
        return save_suite(self.suite, **self.cleaned_data).get_absolute_url()


class SuiteRunsForm(InProjectForm):
    variants = VariantsField()

    def __init__(self, *args: Any, suite: Suite, warn: Callable[[str], None], **more: Any) -> None:
        super().__init__(*args, **more)
        self.suite, self.warn = suite, warn

    def save(self) -> str:
        for refusal in run_on_suite(self.suite, self.cleaned_data["variants"])[1]:
            self.warn(refusal)
        return self.suite.get_absolute_url()


class FactorsField(forms.CharField):
    def clean(self, value: Any) -> Any:
        try:
            return parse_factors(super().clean(value))
        except InputError as error:
            raise forms.ValidationError(str(error)) from error


class FactorsForm(StaleCheck, InProjectForm):
    """For variants made elsewhere. One that was trained here has the factors of its recipe."""

    def __init__(self, project: Project, user: User, *args: Any, then: str) -> None:
        super().__init__(project, user, *args)
        self.then = then
        variants = project.variants.filter(checkpoint__training=None).exclude(
            generator__in=BASELINES
        )
        for variant in variants.order_by("name"):
            self.fields[str(variant.pk)] = FactorsField(
                label=variant.name,
                max_length=500,
                required=False,
                initial=", ".join(f"{factor}={level}" for factor, level in variant.factors.items()),
            )

    def save(self) -> str:
        for pk, factors in self.cleaned_data.items():
            if pk in self.data:  # else the variant is newer than the page
                self.project.variants.filter(pk=int(pk)).update(factors=factors)
        return self.then
