from typing import Any

from django import forms
from msgspec.structs import asdict, replace

from annotation import importing, studies
from annotation.models import Study
from annotation.schemas import Options
from annotation.unpacking import start_unpacking
from evalsite.projects.forms import InProjectForm, SplitField
from evalsite.projects.upload_field import UploadsField
from evalsite.web.forms import StaleCheck


def consent_field() -> forms.CharField:
    return forms.CharField(
        max_length=10_000,
        required=False,
        widget=forms.Textarea({"rows": 3}),
        label="Consent text",
        help_text="Optional. Nobody gets any work until they agree to it, and all are asked again "
        "if it changes.",
    )


class InStudyForm(InProjectForm):
    def __init__(self, *args: Any, study: Study, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.study = study


class OptionsForm(StaleCheck, InProjectForm):
    """What can change at any time."""

    name = forms.CharField(max_length=100, help_text="Annotators don't see it.")
    instructions = forms.CharField(
        max_length=10_000,
        required=False,
        widget=forms.Textarea({"rows": 3}),
        help_text="Shown before the first example, with the questions and their scales.",
    )
    consent = consent_field()
    side_by_side = forms.BooleanField(
        required=False, label="Show an example's responses side by side, not one at a time"
    )
    check_every = forms.IntegerField(
        min_value=0,
        max_value=1000,
        required=False,
        label="Examples per attention check",
        help_text="With 10, one example in ten hides a check among its responses. Empty for none.",
    )
    z_scores = forms.BooleanField(
        required=False, label="Report z-scores: each rating against its annotator's own mean"
    )

    def start_from(self, study: Study) -> None:
        chosen = {name: value for name, value in asdict(study.options).items() if value}
        self.initial = {"name": study.name, "instructions": study.instructions, **chosen}

    def changed(self, options: Options) -> Options:
        defaults = asdict(Options())
        given = defaults.keys() & self.cleaned_data.keys()
        return replace(options, **{key: self.cleaned_data[key] or defaults[key] for key in given})


class SettingsForm(OptionsForm, InStudyForm):
    quota = forms.IntegerField(
        min_value=0,
        max_value=studies.MOST_EXAMPLES,
        required=False,
        label="Most examples per personal link",
        help_text="Empty for no limit.",
    )

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.start_from(self.study)
        if self.study.is_imported:
            self.fields = {name: self.fields[name] for name in ("name", "z_scores")}

    def save(self) -> str:
        name, instructions = self.cleaned_data["name"], self.cleaned_data.get("instructions", "")
        studies.update_study(self.study, name, instructions, self.changed(self.study.options))
        return self.study.get_absolute_url()


def _direction_fields() -> tuple[forms.CharField, forms.CharField]:
    lower = forms.CharField(
        max_length=1000, required=False, label="Criteria on which less is better"
    )
    higher = forms.CharField(
        max_length=1000,
        required=False,
        label="Criteria on which more is better",
        help_text="Only for those whose names suggest otherwise, such as rank.",
    )
    return lower, higher


class ImportForm(InProjectForm):
    files = UploadsField(  # type: ignore[assignment]
        label="File",
        help_text="A table with id, system, a column for each criterion and perhaps annotator; a "
        "wide table; or an export of Mechanical Turk, Label Studio, Qualtrics or CrowdFlower.",
    )
    split = SplitField(label="Examples")
    name = forms.CharField(max_length=100, required=False, help_text="By default, the file's name.")
    low = forms.FloatField(required=False, label="Lowest point of the scale")
    high = forms.FloatField(
        required=False,
        label="Highest point of the scale",
        help_text="Optional. With both ends given, a rating outside them is refused.",
    )
    criteria = forms.CharField(
        max_length=1000,
        required=False,
        help_text="Column names, between commas. By default, every column that holds ratings.",
    )
    lower_is_better, higher_is_better = _direction_fields()

    def save(self) -> str:
        return importing.import_file(**self.cleaned_data, confirm=True).get_absolute_url()


class RatedTableForm(InProjectForm):
    files = UploadsField(  # type: ignore[assignment]
        label="Table",
        help_text="Each row has a context, a system, its response and the ratings. It may also "
        "have knowledge, a reference, an id and an annotator. Or each has two systems, their "
        "responses and the winner.",
    )
    name = forms.CharField(max_length=100, required=False, help_text="By default, the file's name.")
    lower_is_better, higher_is_better = _direction_fields()

    def save(self) -> str:
        dataset = start_unpacking(self.project, **self.cleaned_data, confirm=True)
        return dataset.get_absolute_url()
