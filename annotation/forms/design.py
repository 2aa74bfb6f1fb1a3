"""The one form that sets a study up."""

from typing import Any

from django import forms

from annotation import comparisons, criteria, designing, exercises, studies
from annotation.base_models import check_name
from annotation.criteria import BUILT_IN, READY_MADE
from annotation.forms.studies import OptionsForm
from annotation.models import Study
from annotation.schemas import Design, Options
from evalsite.errors import InputError
from evalsite.projects.forms import seed_field
from evalsite.projects.models import Split
from evalsite.runs.models import Run

OWN = [f"own{number}" for number in range(1, designing.MOST_OWN_CRITERIA + 1)]
PLAIN = ["examples", "seed", "balanced", "overlap", "with_reference", "pairs", "adaptive_pairs"]


class RunsField(forms.ModelMultipleChoiceField):
    widget = forms.CheckboxSelectMultiple

    def label_from_instance(self, obj: Any) -> str:
        return obj.variant.name + (f" (first {obj.size:,} examples)" if obj.is_capped else "")


def own_fields() -> dict[str, forms.Field]:
    return {
        "title": forms.CharField(max_length=40, required=False, label="Title"),
        "question": forms.CharField(max_length=200, required=False),
        "scale": forms.ChoiceField(choices=criteria.SCALES, required=False),
        "points": forms.CharField(
            max_length=1000,
            required=False,
            widget=forms.Textarea({"rows": 3}),
            label="Points, labels or categories",
            help_text=designing.POINTS_HELP,
        ),
        "shows_reference": forms.BooleanField(required=False, label="It needs the reference"),
    }


class DesignForm(OptionsForm):
    chosen_runs = RunsField(
        Run.objects.none(), label="Runs", error_messages={"required": "Choose at least one run."}
    )
    with_reference = forms.BooleanField(
        required=False, label="Rate the dataset's reference too, as a hidden system"
    )
    examples = forms.IntegerField(min_value=1, max_value=studies.MOST_EXAMPLES, initial=100)
    overlap = forms.IntegerField(
        min_value=1, max_value=studies.MOST_OVERLAP, initial=1, label="Ratings per response"
    )
    seed = seed_field(initial=0, label="Seed of the sample")
    balanced = forms.BooleanField(required=False, label="Draw equally from each domain")
    built_in = forms.MultipleChoiceField(
        choices={key: f"{one.title}: {one.question}" for key, one in READY_MADE.items()},
        initial=[one.key for one in criteria.DEFAULT],
        widget=forms.CheckboxSelectMultiple,
        required=False,
        label="Built in",
        help_text="The first six are from 1 to 5. Preference and Ranking need their own study.",
    )
    tutorial = forms.BooleanField(
        required=False,
        label="Begin with a tutorial that gives feedback",
        help_text="Adds two ready-made lessons. Lessons that you write are shown either way.",
    )
    adaptive_on = forms.ChoiceField(
        choices={"": "No: rate every response"}
        | {key: f"Yes, by {one.title.lower()}" for key, one in BUILT_IN.items()}
        | {designing.FIRST_OWN: "Yes, by the first criterion of your own"},
        required=False,
        label="Adaptive",
        help_text="An adaptive study stops rating a system once it is shown to be worse than the "
        "best. That saves ratings where some systems are clearly worse, but says less about them.",
    )

    pairs = forms.IntegerField(
        min_value=0,
        max_value=comparisons.MOST_PAIRS,
        required=False,
        label="Pairs of systems per example",
        help_text=f"For preferences. Empty for {comparisons.USUAL_PAIRS}, or all if fewer.",
    )
    adaptive_pairs = forms.BooleanField(
        required=False,
        label="Choose the pairs by the preferences so far",
        help_text="Systems whose order is in doubt then meet more often.",
    )

    groups = {
        "Systems": ["name", "chosen_runs", "with_reference"],
        "Sample": ["examples", "overlap", "seed", "balanced"],
        "Criteria": ["built_in"],
        "For annotators": ["instructions", "consent", "side_by_side", "tutorial", "check_every"],
        "Analysis": ["adaptive_on", "z_scores"],
        "Preferences": ["pairs", "adaptive_pairs"],
    }

    runs: list[Run]
    design: Design
    options: Options

    def __init__(self, *args: Any, split: Split, study: Study | None, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.study = study
        self.fields["chosen_runs"].queryset = designing.finished_runs(split)  # type: ignore[attr-defined]
        for own in OWN:
            self.fields |= {f"{own}_{name}": field for name, field in own_fields().items()}
        if study is None:
            name = f"Study {self.project.studies.count() + 1}"
            self.initial = {"name": name, "chosen_runs": designing.usual_runs(split)}
            return
        self.start_from(study)
        design = study.design
        added = dict(zip(OWN, (c for c in design.criteria if not c.is_built_in), strict=False))
        values = {name: getattr(design, name) for name in PLAIN} | {
            "chosen_runs": study.runs(),
            "built_in": [one.key for one in design.criteria if one.is_built_in],
            "tutorial": exercises.default_lessons(study).exists(),
            "adaptive_on": next(
                (own for own, one in added.items() if one.key == design.adaptive_on),
                design.adaptive_on,
            ),
        }
        for own, criterion in added.items():
            values |= {f"{own}_{name}": getattr(criterion, name) for name in own_fields()}
            values[f"{own}_points"] = "\n".join(criterion.points)
        self.initial = {**self.initial, **values}

    def stored_state(self) -> object:
        return self.study and super().stored_state()

    def own_criteria(self) -> list[list[forms.BoundField]]:
        return [[self[f"{own}_{name}"] for name in own_fields()] for own in OWN]

    def clean_pairs(self) -> int:
        return self.cleaned_data["pairs"] or 0

    def clean(self) -> None:
        if self.errors:
            return
        data = self.cleaned_data
        try:
            own = [
                designing.own_criterion(**{name: data[f"{prefix}_{name}"] for name in own_fields()})
                for prefix in OWN
            ]
            design = Design(
                criteria=designing.all_criteria(data["built_in"], own),
                adaptive_on=designing.adaptive_key(data["adaptive_on"], own),
                **{name: data[name] for name in PLAIN},
            )
            self.runs = list(data["chosen_runs"])
            self.design = studies.checked(self.runs, design)
            self.options = self.changed(self.study.options if self.study else Options())
            studies.check_options(self.design, self.options)
            check_name(self.project, data["name"], self.study)
        except InputError as error:
            raise forms.ValidationError(str(error)) from error

    def submit(self) -> str | None:
        """Outside a transaction: on SQLite, drawing a large sample in one would hold up ratings."""
        try:
            return self.save() if self.is_valid() else None
        except InputError as error:
            self.add_error(None, str(error))
            return None

    def save(self) -> str:
        name, text, tutorial = (self.cleaned_data[k] for k in ("name", "instructions", "tutorial"))
        if self.study is None:
            study = studies.create_study(
                name, self.runs, self.design, self.options, instructions=text, tutorial=tutorial
            )
            return study.get_absolute_url()
        studies.redesign(self.study, self.runs, self.design, tutorial=tutorial)
        studies.update_study(self.study, name, text, self.options)
        return self.study.get_absolute_url()
