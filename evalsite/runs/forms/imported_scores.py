from typing import Any

from django import forms
from django.urls import reverse

from evalsite.projects.forms import InProjectForm
from evalsite.projects.models import Split
from evalsite.projects.upload_field import UploadsField
from evalsite.runs import imported_scores
from evalsite.web.forms import StaleCheck

CHOICES = [
    ("higher", "Higher is better"),
    ("lower", "Lower is better"),
    ("neither", "Show it, and do not rank it"),
    ("delete", "Delete it"),
]


class ImportedScoresForm(StaleCheck, InProjectForm):
    files = UploadsField(  # type: ignore[assignment]
        label="Scores",
        required=False,
        help_text="A table with id, system and a column for each score. It replaces earlier scores "
        "of the same name and system.",
    )

    def __init__(self, *args: Any, split: Split) -> None:
        super().__init__(*args)
        self.split, self.directions = split, imported_scores.directions(split)
        for name, direction in self.directions.items():
            field = forms.ChoiceField(
                label=name, choices=CHOICES, initial=direction, required=False
            )
            self.fields[_field_name(name)] = field

    def save(self) -> str:
        chosen = {name: self.cleaned_data[_field_name(name)] for name in self.directions}
        better = {name: one for name, one in chosen.items() if one not in ("", "delete")}
        delete = [name for name, one in chosen.items() if one == "delete"]
        imported_scores.change_scores(self.split, better, delete)
        if files := self.cleaned_data["files"]:
            return imported_scores.start_import(self.split, files).get_absolute_url()
        return reverse("leaderboard", args=[self.project.pk], query={"split": self.split.pk})


def _field_name(score: str) -> str:
    """A score's own name may hold characters that an element's id can't."""
    return f"score_{score.encode().hex()}"
