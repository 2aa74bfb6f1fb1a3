"""The forms with which editors set up and run a study of dialogues."""

from typing import Any

from django import forms
from django.contrib.auth.models import User

from annotation import designing
from annotation.criteria import SCALES
from annotation.dialogues import freezing, studies
from annotation.dialogues.design import (
    BUILT_IN,
    DEFAULT_CRITERIA,
    MOST_TASKS,
    RANGES,
    WHOLE_SCALES,
    Design,
    Kind,
)
from annotation.dialogues.models import DialogueStudy
from annotation.dialogues.topics import parse_topics, topics_in
from annotation.forms.annotators import CrowdForm
from annotation.forms.studies import consent_field
from evalsite.conversations.talking import able_to_reply
from evalsite.projects.forms import InProjectForm, SplitField, seed_field
from evalsite.projects.models import Project, Split
from evalsite.runs.models import Variant
from evalsite.web.forms import StaleCheck

DESIGN = Design()  # It holds the defaults.
OWN_QUESTIONS = 3
TOPICS_SAMPLE = """# Arsenal
Goal: Find out who the coach is.
Arsenal | coach | Unai Emery
Arsenal was founded in 1886."""

_COLLECTION = ["topics", "topics_from", "dialogues", "turns", "raters"]
_OWN_FIELDS = {
    Kind.RELAY: [*_COLLECTION, "one_turn_each"],
    Kind.PAIRS: _COLLECTION,
    Kind.LIVE: [
        *["variants", "side_by_side", "topics", "topics_from", "dialogues", "turns"],
        *["least_wait", "board", "built_in"],
    ],
    Kind.STORED: ["splits", "dialogues", "raters", "built_in"],
}
FIELDS = {kind: ["name", *own, "instructions", "consent"] for kind, own in _OWN_FIELDS.items()}


def _number(name: str, **kwargs: Any) -> forms.IntegerField:
    low, high = RANGES[name]
    return forms.IntegerField(
        min_value=low, max_value=high, initial=getattr(DESIGN, name), **kwargs
    )


def _instructions() -> forms.CharField:
    return forms.CharField(
        required=False,
        max_length=10_000,
        widget=forms.Textarea({"rows": 3}),
        help_text="Shown to everybody, beside what each task says of itself.",
    )


class NewStudyForm(InProjectForm):
    name = forms.CharField(max_length=100, help_text="Those who take part don't see it.")
    variants = forms.ModelMultipleChoiceField(
        Variant.objects.none(), widget=forms.CheckboxSelectMultiple
    )
    splits = forms.ModelMultipleChoiceField(
        Split.objects.none(),
        widget=forms.CheckboxSelectMultiple,
        help_text="Each split counts as one system. Import each system's logs as a dataset.",
    )
    side_by_side = forms.BooleanField(
        required=False, label="Show two variants side by side, and ask which was better"
    )
    topics = forms.CharField(
        required=False,
        widget=forms.Textarea({"rows": 7, "placeholder": TOPICS_SAMPLE, "spellcheck": "false"}),
        help_text="A line with # begins a topic. Under it go any goal, and a line for each fact or "
        "passage. Without titles, each line is a topic.",
    )
    topics_from = SplitField(
        required=False,
        empty_label="No dataset",
        label="More topics from",
        help_text="One for each distinct graph or set of passages.",
    )
    dialogues = _number("dialogues")
    turns = _number("turns", help_text="A turn is a message of the user's and its reply.")
    raters = _number("raters", label="Raters of each dialogue")
    one_turn_each = forms.BooleanField(
        required=False, label="Give every message of a dialogue to a new worker"
    )
    least_wait = forms.FloatField(
        initial=DESIGN.least_wait,
        label="Least seconds before a reply",
        help_text="Replies are also held back to the pace of the slowest variant.",
    )
    board = SplitField(required=False, empty_label="None", label="Join the leaderboard of")
    built_in = forms.MultipleChoiceField(
        label="Questions",
        required=False,
        initial=DEFAULT_CRITERIA,
        choices=[(key, f"{one.title}: {one.question}") for key, one in BUILT_IN.items()],
        widget=forms.CheckboxSelectMultiple,
    )
    instructions = _instructions()
    consent = consent_field()

    def __init__(self, project: Project, user: User, *args: Any, kind: Kind) -> None:
        super().__init__(project, user, *args)
        self.kind, fields = kind, self.fields
        fields["variants"].queryset = able_to_reply(project)  # type: ignore[attr-defined]
        fields["splits"].queryset = project.splits()  # type: ignore[attr-defined]
        fields["topics_from"].initial = None
        each = {Kind.LIVE: "variant", Kind.STORED: "split"}.get(kind, "topic")
        fields["dialogues"].label = f"Dialogues for each {each}"
        if each == "topic":
            fields["raters"].label = "Judges of each dialogue's coherence"
        self.fields = {name: fields[name] for name in FIELDS[kind]}
        self.groups = {"main": list(self.fields)}
        for n in range(OWN_QUESTIONS * ("built_in" in self.fields)):
            own = {
                f"title_{n}": forms.CharField(label="Name", max_length=40),
                f"question_{n}": forms.CharField(label="Question", max_length=200),
                f"scale_{n}": forms.ChoiceField(
                    label="Scale", choices=[(one, SCALES[one]) for one in WHOLE_SCALES]
                ),
                f"points_{n}": forms.CharField(
                    label="Points or labels",
                    help_text="One a line. On a scale, the worst goes first.",
                    max_length=1000,
                    widget=forms.Textarea({"rows": 2}),
                ),
            }
            for field in own.values():
                field.required = False
            self.fields |= own
            self.groups[f"own {n}"] = list(own)

    def save(self) -> str:
        data = self.cleaned_data
        own = (
            designing.own_criterion(*(data[name] for name in names), False)  # type: ignore[call-arg]
            for group, names in self.groups.items()
            if group != "main"
        )
        criteria = (*(BUILT_IN[key] for key in data.get("built_in", ())), *filter(None, own))
        settings = {name: data[name] for name in Design.__struct_fields__ if name in data}
        topics = parse_topics(data.get("topics", ""))
        if source := data.get("topics_from"):
            topics += topics_in(source)
        study = studies.create_study(
            self.project,
            data["name"],
            self.kind,
            Design(**settings, criteria=criteria),
            instructions=data["instructions"],
            consent=data["consent"],
            topics=topics,
            variants=list(data.get("variants", ())),
            splits=list(data.get("splits", ())),
            board=data.get("board"),
        )
        return study.get_absolute_url()


class SettingsForm(StaleCheck, InProjectForm):
    name = forms.CharField(max_length=100)
    dialogues = _number("dialogues", label="Dialogues for each topic or system")
    instructions = _instructions()
    consent = consent_field()

    def __init__(self, *args: Any, study: DialogueStudy) -> None:
        super().__init__(*args, initial=studies.settings_of(study))
        self.study = study
        self.fields["dialogues"].disabled = study.kind == Kind.STORED

    def save(self) -> str:
        studies.update_study(self.study, **self.cleaned_data)
        return self.study.get_absolute_url()


class DialogueCrowdForm(CrowdForm):
    usual_quota = 10
    quota = forms.IntegerField(min_value=1, max_value=MOST_TASKS, label="Tasks per worker")


class FreezeForm(InProjectForm):
    seed = seed_field(required=False, initial=0, label="Seed for splitting")

    def __init__(self, *args: Any, study: DialogueStudy) -> None:
        super().__init__(*args)
        self.study = study

    def save(self) -> str:
        freezing.start_freezing(self.study, seed=self.cleaned_data["seed"] or 0)
        return self.study.get_absolute_url()
