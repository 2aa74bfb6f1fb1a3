"""Crowd workers' checks, ids and endings, and the example that is held ready."""

from itertools import count

import pytest
from django.test import Client

from annotation import annotators
from annotation.criteria import BUILT_IN
from annotation.quality import progress, survey
from annotation.schemas import Options
from tests.annotation.raters import FLUENCY, Rater, add_runs, add_study
from tests.annotation.test_assignment import a_night_passes


@pytest.fixture
def study(project):
    study = add_study(add_runs(project, 29), Options(check_every=10))
    annotators.open_to_crowd(study, quota=3, completion_code="C0DE42")
    return study


def worker(study, name):
    rater = Rater(study)
    rater.address = rater.client.post(f"/rate/crowd/{study.crowd_token}/", {"worker": name}).url
    rater.send("resume")
    return rater


def has_check(task):
    return any("To show" in sheet["text"] for sheet in task["sheets"])


def test_everybody_who_gets_the_code_has_met_a_check(study):
    assert [worker(study, f"w{n}").rate_all().reply["code"] for n in range(10)] == ["C0DE42"] * 10
    assert [one.checks for one in survey(study) if one.annotator.from_crowd] == [1] * 10


def test_the_first_check_has_no_fixed_place(project, settings):
    settings.SECRET_KEY = "fixed, so that the places are the same each time"
    study = add_study(add_runs(project, 20), Options(check_every=10, quota=3), overlap=20)
    places = []
    for _ in range(20):
        rater, checked = Rater(study), []
        while rater.task:
            checked += [rater.task["number"]] * has_check(rater.task)
            rater.rate_example()
        (place,) = checked
        places.append(place)
    assert len(set(places)) > 1 and set(places) <= {1, 2, 3}


@pytest.mark.parametrize("two_passes", [False, True])
def test_a_worker_whose_work_runs_out_meets_a_check_before_the_code(project, two_passes):
    criteria = (*FLUENCY, BUILT_IN["correctness"])
    runs, options = add_runs(project, 12), Options(check_every=10)
    study = add_study(runs, options, criteria=criteria, with_reference=two_passes)
    annotators.open_to_crowd(study, quota=12, completion_code="C0DE42")
    for number in count():
        if not has_check((slow := worker(study, f"w{number}")).task):
            break
        annotators.set_excluded(study.annotators.get(name=f"w{number}"), True)
    Rater(study).rate_all()
    while not has_check(slow.task):
        slow.rate_one()
    *rated, check = slow.send("resume")["task"]["sheets"]
    assert all(sheet["values"] for sheet in rated) and "To show" in check["text"]
    assert slow.rate_one()["code"] == "C0DE42"
    assert [one.checks for one in survey(study) if one.annotator.name == f"w{number}"] == [1]
    assert progress(study) == (12, 12)


def test_a_skipped_check_comes_again(project):
    rater = Rater(add_study(add_runs(project, 12), Options(check_every=4)))
    rater.rate_example()
    while not has_check(rater.task):
        rater.rate_example()
    assert has_check(rater.send("skip", task=rater.task["number"], reason="odd")["task"])


def test_a_check_is_only_in_the_pass_that_asks_about_it(project):
    criteria = (*FLUENCY, BUILT_IN["correctness"])
    study = add_study(
        add_runs(project), Options(check_every=1), criteria=criteria, with_reference=True
    )
    rater = Rater(study)
    for _ in range(4):
        rater.rate_one()
    assert [s["text"].split()[0] for s in rater.task["sheets"] if s["second"]] in (
        ["alpha", "beta"],
        ["beta", "alpha"],
    )


def test_a_withdrawn_link_lets_in_only_those_who_have_begun(study, client):
    link, halfway = f"/rate/crowd/{study.crowd_token}/", worker(study, "kim")
    annotators.close_to_crowd(study)
    annotators.open_to_crowd(study, quota=3)
    assert halfway.client.post(link, {"worker": "kim"}).url == halfway.address
    assert "has been withdrawn" in client.post(link, {"worker": "lee"}).text


def test_two_people_cannot_share_a_typed_id(study):
    link, first = f"/rate/crowd/{study.crowd_token}/", worker(study, "1")
    for address in (link, f"{link}?worker=1"):
        assert "in another browser" in Client().post(address, {"worker": "1"}).text
    assert first.client.post(link, {"worker": "1"}).url == first.address
    assert len({Client().post(f"{link}?PROLIFIC_PID=P1").url for _ in range(2)}) == 1
    assert Client().post(link, {"worker": "P1"}).status_code == 409


def test_a_worker_without_a_code_is_told_why(study):
    skipper = worker(study, "kim")
    while skipper.task:
        skipper.send("skip", task=skipper.task["number"], reason="no")
    assert (skipper.reply["end"], skipper.reply["code"]) == ("unearned", "")
    skipper.send("open", task=1)
    skipper.rate_example()
    assert skipper.reply["code"] == "C0DE42"
    annotators.set_excluded(study.annotators.get(name="kim"), True)
    assert skipper.send("resume")["end"] == "excluded"


def test_the_next_example_is_held_ready_within_the_quota(project):
    study = add_study(add_runs(project, 20), Options(quota=3))
    rater = Rater(study)

    def save(index):
        answers = [rater.answer(index)]
        return rater.send("save", task=rater.task["number"], answers=answers, ahead=True)

    assert "next" not in rater.send("resume", ahead=True)
    upcoming = save(0)["next"]
    assert (upcoming["number"], rater.reply["latest"], rater.reply["most"]) == (2, 1, 3)
    a_night_passes()
    assert rater.send("resume", ahead=True)["next"] == upcoming and rater.task["number"] == 1
    assert save(1)["task"] == upcoming
    assert [save(0)["next"]["number"], save(1)["task"]["number"]] == [3, 3]
    assert "next" not in save(0) and save(1)["end"] == "finished"
    assert progress(study) == (3, 20)


def test_only_mturk_may_frame_the_crowd_link_or_get_its_form(study, client):
    address = f"/rate/crowd/{study.crowd_token}/"
    given = {"assignmentId": "A1", "workerId": "W1", "turkSubmitTo": "https://other.example"}
    framed = client.get(address, given, headers={"Sec-Fetch-Dest": "iframe"})
    assert framed["Content-Security-Policy"].endswith("frame-ancestors https://*.mturk.com")
    assert 'action="https://www.mturk.com/mturk/externalSubmit"' in framed.text
    assert not framed.cookies and study.name not in framed.text
    assert client.get(address, given)["X-Frame-Options"] == "DENY"
