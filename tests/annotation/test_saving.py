import json

import pytest

from annotation import annotators
from annotation.criteria import BUILT_IN, DEFAULT
from annotation.models import Study
from annotation.quality import survey, tally
from annotation.results import study_board
from annotation.schemas import Options
from annotation.studies import set_closed
from tests.annotation.raters import (
    FLUENCY,
    Rater,
    add_runs,
    add_study,
    by_system,
    counted_ratings,
    stored_ratings,
)

WITH_CORRECTNESS = (*FLUENCY, BUILT_IN["correctness"])


@pytest.fixture
def runs(project):
    return add_runs(project)


def test_values_off_the_scale_and_malformed_requests_are_refused(runs):
    rater = Rater(add_study(runs))
    good = rater.answer(0)
    bad = [{"values": {"fluency": value}} for value in (99, 0, -1, 2.5, "3", True, None, 10**30)]
    bad += [{"values": {}}, {"values": {"fluency": 3, "other": 3}}, {"sheet": 2}, {"sheet": -1}]
    bad += [{"comment": "x" * 2001}, {"comment": "\ud800"}]
    for change in bad:
        response = rater.post("save", task=1, answers=[rater.answer(1), good | change])
        assert response.status_code == 400, change
    assert rater.post("save", task=2, answers=[good]).status_code == 400
    assert rater.post("save", task=1, answers=[good], seconds=-1).status_code == 400
    assert rater.post("save", task=1, answers=[good], pad="x" * 2**20).status_code == 413
    assert rater.post("skip", task=1, reason=" ").status_code == 400
    assert not stored_ratings()


def test_a_rating_submitted_twice_is_stored_once(runs):
    rater = Rater(add_study(runs))
    request = {"task": 1, "answers": [rater.answer(0), rater.answer(1)], "seconds": 8}
    assert rater.send("save", **request) == rater.send("save", **request)
    assert rater.reply["done"] == 1
    assert [rating.seconds for rating in counted_ratings(Study.objects.get())] == [4, 4]


def test_going_back_changes_the_rating_in_place(runs):
    study = add_study(runs)
    rater = Rater(study)
    rater.rate_example()
    assert rater.send("open", task=1)["task"]["sheets"][0]["values"] == {"fluency": 3}
    rater.send("save", task=1, answers=[rater.answer(0, value=5, comment="on reflection\0")])
    assert rater.task["number"] == 2
    assert sorted(rating.answers["fluency"] for rating in counted_ratings(study)) == [3, 5]


def test_a_stale_tab_cannot_replace_newer_answers(runs):
    study = add_study(runs)
    rater = Rater(study)
    blank = rater.task
    rater.rate_one(value=4, comment="first")
    seen = rater.task
    rater.send("save", task=1, answers=[rater.answer(0, value=5, comment="second")])

    for stale in [
        rater.answer(0, blank, 1),
        rater.answer(0, seen, 4, comment="first"),  # unchanged, so it would undo the edit
        rater.answer(0, seen, 5, comment="third"),
    ]:
        refused = rater.post("save", task=1, answers=[rater.answer(1), stale])
        assert (refused.status_code, refused.json()["stale"]) == (409, True)
    assert rater.post("skip", task=1, reason="unsure", answered=0).status_code == 409
    # The same answers are no conflict, and a comment that the tab never saw stays.
    rater.send("save", task=1, answers=[rater.answer(0, blank, 5)])
    stored = [(sheet["values"], sheet["comment"]) for sheet in rater.task["sheets"]]
    assert stored == [({"fluency": 5}, "second"), ({}, "")]


def test_a_delayed_repeat_does_not_undo_an_edit(runs):
    rater = Rater(add_study(runs))
    first = [rater.answer(0, value=2)]
    rater.send("save", task=1, answers=first)
    rater.send("save", task=1, answers=[rater.answer(0, value=4)])
    assert rater.post("save", task=1, answers=first).status_code == 409
    assert rater.send("resume")["task"]["sheets"][0]["values"] == {"fluency": 4}


def test_a_rating_that_arrives_after_closing_is_kept_and_counts_on_reopening(runs, editor):
    study = add_study(runs)
    rater = Rater(study)
    rater.rate_one()
    set_closed(study, True)
    edit = rater.post("save", task=1, answers=[rater.answer(0, value=1)])
    assert "has closed" in edit.json()["error"]
    assert rater.rate_one()["late"]

    assert counted_ratings(study) == []
    assert "worked on after the study closed: 2" in editor.get(study.get_absolute_url()).text
    set_closed(study, False)
    assert len(counted_ratings(study)) == 2


def test_an_example_counts_only_once_it_is_finished(runs, editor):
    study = add_study(runs, Options(check_every=1000), overlap=2)
    Rater(study, judge=lambda text: 4).rate_all()
    leaver = Rater(study, judge=lambda text: 1)
    while not tally(study)["unfinished"]:  # A check may come first.
        leaver.rate_one()
    assert {study_board(study).cell(name, "fluency").value for name in ("alpha", "beta")} == {4}
    assert "which count once they are: 1" in editor.get(study.get_absolute_url()).text
    leaver.rate_example()
    assert (tally(study)["rated"], tally(study)["unfinished"]) == (14, 0)


def test_a_late_second_pass_changes_no_result_until_the_study_reopens(runs):
    study = add_study(runs, criteria=WITH_CORRECTNESS, with_reference=True)
    rater = Rater(study)
    for _ in range(4):
        rater.rate_one()
    set_closed(study, True)
    assert counted_ratings(study) == []
    assert rater.rate_one()["late"]
    assert (tally(study)["rated"], tally(study)["late"]) == (0, 3)
    set_closed(study, False)
    assert sorted(len(rating.answers) for rating in counted_ratings(study)) == [1, 2, 2]


def test_both_passes_are_kept_if_they_come_after_the_close(project):
    runs = add_runs(project, 1, (), parrot=["gold 0"])
    study = add_study(runs, criteria=WITH_CORRECTNESS, with_reference=True)
    rater = Rater(study)
    rater.send("resume")
    set_closed(study, True)
    assert rater.rate_one()["late"]
    assert rater.send("save", task=1, answers=[{"sheet": 1, "values": {"correctness": 3}}])["late"]
    assert counted_ratings(study) == []
    set_closed(study, False)
    assert sorted(len(rating.answers) for rating in counted_ratings(study)) == [1, 2]


def test_nothing_sent_gives_a_system_away(project):
    texts = {"secret-one": ["first"] * 40, "secret-two": ["second"] * 40}
    study = add_study(add_runs(project, 40, (), **texts), name="secret-one against secret-two")
    rater = Rater(study)
    sent, leads = rater.client.get(rater.address).text, []
    while rater.task:
        sent += json.dumps(rater.reply)
        one, other = rater.task["sheets"]
        assert one | {"text": ""} == other | {"text": ""}
        leads.append(one["text"])
        rater.rate_example()
    assert "secret" not in sent
    assert 4 <= leads.count("first") <= 36  # a fair order fails this once in 50 million


def test_links_need_no_cookie_and_leave_no_trace(runs):
    rater = Rater(add_study(runs))
    for response in (rater.client.get(rater.address), rater.post("resume")):
        assert response.status_code == 200
        assert not response.cookies
        assert response["Cache-Control"] == "no-store"
        assert response["Referrer-Policy"] == "no-referrer"


def test_a_revoked_link_stops_working_and_its_ratings_stay(runs):
    study = add_study(runs)
    rater = Rater(study)
    rater.rate_example()
    annotators.revoke(rater.annotator)
    assert rater.client.get(rater.address).status_code == 404
    assert rater.post("save", task=2, answers=[rater.answer(0)]).status_code == 404
    assert Rater(study).rate_all().reply["done"] == 5
    assert len(counted_ratings(study)) == 12


def test_a_hidden_reference_is_not_sent_until_the_blind_questions_are_answered(runs):
    study = add_study(runs, criteria=WITH_CORRECTNESS, with_reference=True)
    rater = Rater(study, judge=by_system(alpha=4, beta=2, gold=5))
    for _ in range(3):
        assert rater.task["references"] == []
        assert [sheet["criteria"] for sheet in rater.task["sheets"]] == [["fluency"]] * 3
        rater.rate_one()
    assert rater.task["references"][0].startswith("gold")
    second = [sheet["text"].split()[0] for sheet in rater.task["sheets"] if sheet["second"]]
    assert sorted(second) == ["alpha", "beta"]
    assert rater.post("save", task=1, answers=[rater.answer(2)]).status_code == 200  # a repeat
    assert rater.post("save", task=1, answers=[rater.answer(2, value=1)]).status_code == 400

    rater.rate_all()
    board = study_board(study)
    assert board.cell("Reference", "fluency").value == 5
    assert board.cell("Reference", "correctness").value is None
    assert board.cell("alpha", "correctness").value == 4


def test_a_system_that_repeats_the_reference_is_still_asked_everything(project):
    runs = add_runs(project, 2, (), parrot=["gold 0", "gold 1"])
    study = add_study(runs, criteria=WITH_CORRECTNESS, with_reference=True)
    Rater(study).rate_all()
    asked = {rating.system: list(rating.answers) for rating in counted_ratings(study)}
    assert asked == {"parrot": ["fluency", "correctness"], "Reference": ["fluency"]}


def test_slot_consistency_is_not_asked_without_slots(runs):
    asked = Rater(add_study(runs, criteria=DEFAULT)).task["sheets"][0]["criteria"]
    assert asked == ["fluency", "adequacy", "intent_relevance", "correctness"]


def test_the_tutorial_gives_feedback_and_stays_out_of_the_results(runs):
    study = add_study(runs, tutorial=True)
    rater = Rater(study)
    assert rater.task["lesson"] == 1
    wrong = rater.send("practise", lesson=1, values={"fluency": 1})["feedback"]
    assert wrong["missed"] == {"fluency": "3 to 5"}
    assert rater.send("resume")["task"]["lesson"] == 1
    assert rater.send("practise", lesson=1, values={"fluency": 5})["feedback"]["missed"] == {}
    assert rater.send("resume")["task"]["number"] == 1
    assert not stored_ratings()
    assert survey(study)[0].annotator.mistakes == 1


def test_attention_checks_look_like_responses_and_stay_out_of_the_results(project):
    def attentive(text):
        return int(text.split("answer ")[1][0]) if text.startswith("To show") else 3

    study = add_study(add_runs(project, 12), Options(check_every=4), overlap=2)
    careful = Rater(study, judge=attentive)
    while careful.task:
        assert len({json.dumps(s | {"text": ""}) for s in careful.task["sheets"]}) == 1
        careful.rate_example()
    Rater(study, judge=lambda text: attentive(text) % 5 + 1).rate_all()

    assert [(work.checks, work.failed) for work in survey(study)] == [(3, 0), (3, 3)]
    assert len(counted_ratings(study)) == 12 * 2 * 2
    assert study_board(study).cell("alpha", "fluency").value == 3.5


def test_a_crowd_worker_joins_by_id_and_ends_with_the_code(runs, client, monkeypatch):
    study = add_study(runs)
    annotators.open_to_crowd(study, quota=2, completion_code="C0DE42")
    link = f"/rate/crowd/{study.crowd_token}/"
    assert 'value="P123"' in client.get(f"{link}?PROLIFIC_PID=P123&STUDY_ID=1").text
    assert 'value="W9"' in client.get(f"{link}?workerId=W9&assignmentId=A").text
    assert "PROLIFIC_PID%" not in client.get(link, {"PROLIFIC_PID": "{{%PROLIFIC_PID%}}"}).text
    assert "preview" in client.get(f"{link}?assignmentId=ASSIGNMENT_ID_NOT_AVAILABLE").text
    assert not study.annotators.exists()

    rater = Rater(study)
    rater.address = client.post(link, {"worker": "P123"}).url
    assert client.post(link, {"worker": " p123"}).url == rater.address
    assert "C0DE42" not in client.get(rater.address).text + json.dumps(rater.send("resume"))
    reply = rater.rate_all().reply
    assert (reply["done"], reply["code"]) == (2, "C0DE42")

    monkeypatch.setattr(annotators, "MOST_JOINS_A_MINUTE", 2)
    assert [client.post(link, {"worker": id}).status_code for id in "ab"] == [302, 429]
    assert client.get("/rate/crowd/unknown/").status_code == 404


def test_a_crowd_worker_is_not_let_in_for_nothing_and_cannot_change_the_platform_s_id(runs, client):
    study = add_study(runs)
    annotators.open_to_crowd(study, quota=100, completion_code="C0DE42")
    link = f"/rate/crowd/{study.crowd_token}/"
    unlucky, raters = Rater(study), [Rater(study) for _ in range(study.design.overlap)]
    unlucky.address = client.post(f"{link}?PROLIFIC_PID=P1", {"worker": "another"}).url
    assert study.annotators.get(from_crowd=True).name == "P1"
    for rater in raters:
        rater.rate_all()

    late = client.post(link, {"worker": "P2"})
    assert (late.status_code, "no work left" in late.text) == (409, True)
    assert unlucky.send("resume")["code"] == "C0DE42"
    annotators.set_excluded(study.annotators.get(name="P1"), True)
    assert unlucky.send("resume")["code"] == ""
