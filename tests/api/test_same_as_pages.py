"""What a page can set, the API can too, within the same limits and with the same result."""

import pytest

from annotation.forms import annotators, design, studies
from annotation.models import Study
from evalsite.api.app import api as described
from evalsite.projects.forms import DatasetForm, DatasetNameForm, HubDatasetForm, ProjectForm
from evalsite.runs.forms import scoring, served, training, understanding, variants
from evalsite.runs.models import Training, Variant
from generators.applicability import not_offered
from tests.annotation.raters import add_runs

BODIES = {
    "NewProject": ProjectForm,
    "ProjectChange": ProjectForm,
    "NewDataset": DatasetForm,
    "DatasetChange": DatasetNameForm,
    "NewHubDataset": HubDatasetForm,
    "NewCheckpoint": variants.CheckpointForm,
    "NewHubModel": variants.HubForm,
    "NewServedModel": served.ServedForm,
    "VariantCopy": variants.CopyForm,
    "VariantChange": variants.RenameForm,
    "NewTraining": training.TrainingForm,
    "NewNluModel": understanding.NluTrainingForm,
    "UploadedNluModel": understanding.NluUploadForm,
    "NewOutputs": variants.OutputsForm,
    "NewBaselines": variants.BaselinesForm,
    "NewRuns": variants.RunsForm,
    "ScoringChange": scoring.ScoringForm,
    "NewStudy": design.DesignForm,
    "StudyChange": studies.SettingsForm,
    "NewRatings": studies.ImportForm,
    "NewRatedTable": studies.RatedTableForm,
    "NewCrowdLink": annotators.CrowdForm,
}
# These have another name or type in the body, or the form drops them once it is built.
DIFFERENT = {
    "NewStudy": {"chosen_runs"},
    "NewTraining": {"seeds"},
    "NewServedModel": set(not_offered("endpoint")),
}
LIMITS = {"min_value": "minimum", "max_value": "maximum", "max_length": "maxLength"}


def test_each_field_of_a_form_is_in_its_body_with_the_same_limits():
    shapes = described.get_openapi_schema()["components"]["schemas"]
    for body, form in BODIES.items():
        for name in form.base_fields.keys() - DIFFERENT.get(body, set()):
            assert name in shapes[body]["properties"], f"Add {name} to {body}."
            shape = shapes[body]["properties"][name]
            stated = shape.get("anyOf", [{}])[0] | shape
            for attribute, word in LIMITS.items():
                if (limit := getattr(form.base_fields[name], attribute, None)) is not None:
                    assert stated.get(word) == limit, (body, name, word)


def as_it_starts(form):
    return {field.name: field.value() for field in form if field.value() is not None}


def test_a_study_has_the_defaults_of_the_page(project, api, editor):
    split = add_runs(project, size=4)[0].split_id
    address = f"{api.project}/studies/new/"
    own = {"title": "Polite", "question": "Is it?", "points": "Rude\n\n Civil \nKind"}
    form = as_it_starts(editor.get(address).context["form"])
    editor.post(address, form | {f"own2_{name}": text for name, text in own.items()})
    api.post("studies", name="By script", split=split, own_criteria=[own])

    by_page, by_script = Study.objects.order_by("pk")
    assert by_script.design.criteria[-1].points == ("Rude", "Civil", "Kind")
    assert (by_page.design, by_page.options) == (by_script.design, by_script.options)
    assert list(by_page.runs()) == list(by_script.runs())


def test_a_training_has_the_defaults_of_the_page(api, editor, split):
    address, chosen = f"{api.project}/variants/new/train/", {"preset": "quick"}
    chosen["dataset"] = split.dataset_id
    editor.post(address, as_it_starts(editor.get(address).context["form"]) | chosen)
    api.post("variants/trained", **chosen)

    by_page, by_script = (
        (one.checkpoint.training.recipe, one.settings, one.runs.get().size)
        for one in Variant.objects.order_by("pk")
    )
    assert by_page == by_script


def test_patience_reaches_the_recipe_from_the_page_and_the_api(api, editor, split):
    address = f"{api.project}/variants/new/train/"
    form = as_it_starts(editor.get(address).context["form"])
    chosen = {"preset": "quick", "dataset": split.dataset_id}
    assert "patience" in str(
        editor.post(address, form | chosen | {"patience": 0}).context["form"].errors
    )
    assert "patience" in api.post("variants/trained", 422, **chosen, patience=0)["error"]
    editor.post(address, form | chosen | {"patience": 2})
    api.post("variants/trained", **chosen, patience=3)
    api.post("nlu-models", dataset=split.dataset_id, patience=4)
    assert [one.recipe["patience"] for one in Training.objects.order_by("pk")] == [2, 3, 4]


@pytest.mark.parametrize("wrong", [{"split": 999}, {"limit": 0}, {"history_turns": 2**70}])
def test_a_wrong_value_is_named_and_nothing_is_left_behind(api, project, wrong):
    refusal = api.post("variants/hub", 422, hub_name="a/b", **wrong)
    assert refusal["fields"].keys() == wrong.keys()
    assert not project.jobs.exists()


def test_null_stands_for_an_empty_field(api):
    empty = dict.fromkeys(["name", "split", "limit", "instruction", "layout", "max_new_tokens"])
    made = api.post("variants/hub", hub_name=" https://huggingface.co/a/b ", **empty)
    assert (made["name"], made["settings"]["prompt"]["instruction"]) == ("b", "")
