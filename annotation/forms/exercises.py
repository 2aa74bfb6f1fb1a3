import re
from typing import Any

from django import forms
from django.urls import reverse

from annotation.criteria import Criterion
from annotation.exercises import add_exercise
from annotation.forms.studies import InStudyForm


class RangeField(forms.CharField):
    def __init__(self, criterion: Criterion) -> None:
        self.criterion = criterion
        low, high = map(criterion.name_of, (criterion.low, criterion.high))
        self.hint = f"{low} or {high}" if criterion.scale == "yes_no" else f"Within {low}-{high}"
        widget = forms.TextInput({"placeholder": self.hint})
        super().__init__(max_length=20, required=False, label=criterion.title, widget=widget)

    def clean(self, value: Any) -> Any:
        text = super().clean(value).lower().replace("yes", "1").replace("no", "0")
        if not text:
            return None
        if found := re.fullmatch(r"([0-9]+)(?:\s*(?:-|–|to)\s*([0-9]+))?", text):
            low, high = sorted([int(found[1]), int(found[2] or found[1])])
            if self.criterion.low <= low and high <= self.criterion.high:
                return low, high
        raise forms.ValidationError(f"Give one answer or a range. {self.hint}.")


class ExerciseForm(InStudyForm):
    example = forms.IntegerField(
        min_value=1,
        required=False,
        label="Example number",
        help_text="For a lesson: the example that it answers, as numbered on the dataset's page. "
        "Leave it empty for an attention check, which hides among any example's responses.",
    )
    text = forms.CharField(max_length=2000, label="Response", widget=forms.Textarea({"rows": 2}))
    explanation = forms.CharField(
        max_length=2000,
        required=False,
        widget=forms.Textarea({"rows": 2}),
        help_text="Shown after a lesson is answered.",
    )

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.answers = {f"right_{n}": one for n, one in enumerate(self.study.design.criteria)}
        self.fields |= {name: RangeField(one) for name, one in self.answers.items()}
        self.groups = {"about": ["example", "text", "explanation"], "right": list(self.answers)}

    def save(self) -> str:
        data = self.cleaned_data
        expected = {one.key: data[name] for name, one in self.answers.items() if data[name]}
        position = data["example"] and data["example"] - 1
        add_exercise(self.study, data["text"], expected, position, data["explanation"])
        return reverse("study-exercises", args=[self.project.pk, self.study.pk])
