import pytest
from django.urls import reverse

from annotation.models import Rating, Study
from annotation.results import ratings_version, study_columns
from annotation.studies import set_closed
from tests.annotation.raters import Rater, add_runs, add_study, by_system


@pytest.fixture
def runs(project):
    return add_runs(project)


def form(runs, **changes):
    plain = {"name": "Pilot", "examples": 4, "overlap": 1, "seed": 0, "built_in": ["fluency"]}
    return plain | {"chosen_runs": [run.pk for run in runs]} | changes


def address(name, study, *more):
    return reverse(name, args=[study.project_id, study.pk, *more])


def test_a_study_goes_from_its_form_to_the_leaderboard(project, runs, editor):
    new = reverse("study-new", args=[project.pk])
    assert "alpha" in editor.get(new).text
    assert "No ratings yet" in editor.post(new, form(runs), follow=True).text
    study = Study.objects.get()
    Rater(study, judge=by_system(alpha=5, beta=2)).rate_all()

    for page in (project.get_absolute_url(), study.get_absolute_url()):
        text = editor.get(page).text
        assert all(part in text for part in ["Fluency", "5.00", "2.00"])
    assert "4 of 4" in editor.get(reverse("studies", args=[project.pk])).text
