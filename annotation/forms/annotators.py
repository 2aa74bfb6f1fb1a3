from typing import Any

from django import forms

from annotation import annotators, studies
from annotation.base_models import BaseStudy
from evalsite.projects.forms import InProjectForm
from evalsite.web.forms import Form, StaleCheck


class AnyStudyForm(InProjectForm):
    """About a study of either kind."""

    def __init__(self, *args: Any, study: BaseStudy) -> None:
        super().__init__(*args)
        self.study = study


class NamesForm(AnyStudyForm):
    names = forms.CharField(
        max_length=100_000,
        required=False,
        widget=forms.Textarea({"rows": 3}),
        help_text="One a line; only editors see them. Leave it empty for one unnamed link.",
    )

    def save(self) -> str:
        names = filter(None, map(str.strip, self.cleaned_data["names"].splitlines()))
        annotators.add_annotators(self.study, list(names) or [""])
        return self.study.annotators_url


class CrowdForm(StaleCheck, AnyStudyForm):
    usual_quota = 20
    quota = forms.IntegerField(
        min_value=1, max_value=studies.MOST_EXAMPLES, label="Examples per worker"
    )
    completion_code = forms.CharField(
        max_length=100, required=False, help_text="Prolific's, or leave it empty to have one made."
    )

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        options = self.study.options
        self.initial = {
            "quota": options.crowd_quota or self.usual_quota,
            "completion_code": options.completion_code,
        }

    def stored_state(self) -> object:
        return self.study.crowd_token, self.initial

    def save(self) -> str:
        annotators.open_to_crowd(self.study, **self.cleaned_data)
        return self.study.annotators_url


class WorkerForm(Form):
    worker = forms.CharField(
        max_length=annotators.LONGEST_NAME,
        label="Your participant or worker id",
        help_text="Come back with the same id and browser, and you go on where you stopped.",
    )
