"""The questions about a whole dialogue, as a form, and its answers as rows of judgements."""

from typing import Any

import msgspec
from django import forms
from django.utils import timezone

from annotation.batches import BatchRows, decode_rows
from annotation.criteria import Criterion
from annotation.dialogues.models import DialogueStudy, Item, Task
from annotation.protocol import LONGEST_COMMENT
from evalsite.web.forms import Form

COHERENT = Criterion(
    "coherent",
    "Coherent",
    "Is this a coherent conversation, in which each message follows from those before?",
    "yes_no",
)
PREFERENCE = "preference"
SIDE_BY_SIDE = Criterion(PREFERENCE, "Preference", "Which assistant was better?", "preference")
SIDES = "AB"
SHARES = {"A": 1.0, "B": 0.0, "tie": 0.5}  # of the win, for the side that was shown first


def criteria_of(study: DialogueStudy) -> tuple[Criterion, ...]:
    return (COHERENT,) if study.collects else study.design.criteria


def _field(criterion: Criterion, about: str) -> forms.Field:
    label, answers = about + criterion.question, criterion.answers
    if criterion.scale == "percent":
        label = f"{label} From {' to '.join(answers.lines)}."
        return forms.IntegerField(label=label, min_value=criterion.low, max_value=criterion.high)
    choices = list(zip(answers.options, answers.lines, strict=True))
    if criterion.scale == "labels":
        widget = forms.CheckboxSelectMultiple
        return forms.MultipleChoiceField(
            label=label, choices=choices, required=False, widget=widget
        )
    coerce = int if answers.is_numeric else str
    return forms.TypedChoiceField(
        label=label, choices=choices, coerce=coerce, widget=forms.RadioSelect
    )


class AnswersForm(Form):
    def __init__(self, task: Task, data: Any = None) -> None:
        super().__init__(data)
        self.task, self.criteria = task, criteria_of(task.person.study)
        self.sides = range(max(len(task.item.systems), 1))
        for side in self.sides:
            about = f"Assistant {SIDES[side]}: " if len(self.sides) > 1 else ""
            for criterion in self.criteria:
                self.fields[f"{criterion.key}-{side}"] = _field(criterion, about)
        if len(self.sides) > 1:
            self.fields[PREFERENCE] = forms.ChoiceField(
                label=SIDE_BY_SIDE.question,
                choices=[("A", "Assistant A"), ("B", "Assistant B"), ("tie", "Neither")],
                widget=forms.RadioSelect,
            )
        self.fields["comment"] = forms.CharField(
            label="Comment, if you have one",
            required=False,
            max_length=LONGEST_COMMENT,
            widget=forms.Textarea({"rows": 2}),
        )

    def _answers(self) -> dict[str, list[Any]]:
        """A row for each side. The first row also holds the preference, against the second."""
        given = self.cleaned_data
        answers = {
            one.key: [one.answers.checked(given[f"{one.key}-{side}"], ()) for side in self.sides]
            for one in self.criteria
        }
        if PREFERENCE in given:
            answers[PREFERENCE] = [SHARES[given[PREFERENCE]], None]
        return answers

    def is_saved(self) -> bool:
        """Whether the task holds just these answers, as it does when a form is sent again."""
        if not (self.task.rows and self.is_valid()):
            return False
        rows = decode_rows(self.task.rows)
        given = msgspec.json.encode([self._answers(), self.cleaned_data["comment"]])
        return given == msgspec.json.encode([rows.answers, rows.comment[0]])

    def save(self) -> None:
        task, given, size = self.task, self.cleaned_data, len(self.sides)
        rows = BatchRows(
            item=[task.item.number] * size,
            system=task.item.systems or [0],
            rater=[task.person.number] * size,
            answers=self._answers(),
            comment=[given["comment"]] * size,
            seconds=[(timezone.now() - task.created_at).total_seconds()] * size,
        )
        task.rows = msgspec.json.encode(rows).decode()
        task.end(Task.State.DONE)
        Item.objects.filter(pk=task.item_id).update(state=Item.State.FINISHED)
