from typing import Any

from django import forms
from django.urls import reverse
from msgspec import structs

from evalsite.metrics.base import Options
from evalsite.metrics.registry import METRICS
from evalsite.metrics.tokenizers import TOKENIZERS
from evalsite.projects.forms import InProjectForm
from evalsite.projects.models import Split
from evalsite.runs.models import ScoringPlan
from evalsite.runs.scoring import change_plan


def metric_choices() -> list[tuple[str, str]]:
    metrics = {name: METRICS.load(name) for name in METRICS.names()}
    slow = " (downloads and runs a model)"
    return [(name, metric.title + slow * metric.runs_model) for name, metric in metrics.items()]


class ScoringForm(InProjectForm):
    metrics = forms.MultipleChoiceField(choices=metric_choices, widget=forms.CheckboxSelectMultiple)
    tokenizer = forms.ChoiceField(
        required=False,
        label="BLEU's tokeniser",
        choices=[("", "Chosen from the references"), *((name, name) for name in TOKENIZERS)],
    )
    lowercase = forms.BooleanField(required=False, label="Ignore case in BLEU and chrF")
    stem = forms.BooleanField(required=False, label="Stem English words in ROUGE")

    def __init__(self, *args: Any, split: Split) -> None:
        plan = ScoringPlan.of(split)
        super().__init__(*args, initial={"metrics": plan.metrics, **structs.asdict(plan.options)})
        self.split = split

    def save(self) -> str:
        options = dict(self.cleaned_data)
        change_plan(self.split, options.pop("metrics"), Options(**options))
        return reverse("leaderboard", args=[self.project.pk], query={"split": self.split.pk})
